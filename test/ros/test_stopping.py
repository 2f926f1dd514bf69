"""A stop over real DDS, whoever else listens and whatever becomes of our output."""

import json
import os
import pty
import subprocess
import sys
import termios
from pathlib import Path

import pytest
from support.ros import COMMAND, CORE_NODES_ONLY, rclpy

pytest.importorskip("test_msgs", reason="the stand-in's action type comes from test_msgs")

from rclpy.qos import qos_profile_sensor_data
from sensor_msgs.msg import JointState
from std_msgs.msg import Bool
from support.bad_link import can_enter_own_network
from support.stand_ins import JOINT_STUDY, Joint

from bo_tuner.ros.messages import stamp

ROOT = Path(__file__).parents[2]


def enable(value):
    return [{"publish": "/enable", "message": {"data": value}}]


def in_mid_trial(lab, joint):
    trial_id = lab.start()
    lab.until(lambda: joint.active and lab.status.seconds > 0.1)
    return trial_id


def test_a_best_effort_listener_is_stopped_beside_one_of_another_type_and_a_second_joint_publisher_is_refused(lab):
    joint = lab.add(Joint(lab.context))
    joint.create_subscription(Bool, "/enable", lambda on: setattr(joint, "active", on.data), qos_profile_sensor_data)
    signals = {name: JOINT_STUDY["trial"]["signals"][name] for name in ("angle", "volts")}
    changes = {"on_start": enable(True), "on_stop": enable(False), "cost": "external", "signals": signals}
    trial = JOINT_STUDY["trial"] | changes
    lab.run(lab.write_study(JOINT_STUDY | {"trial": trial}), *CORE_NODES_ONLY)
    trial_id = in_mid_trial(lab, joint)
    # One participant cannot have two types on a topic.
    listen = "import rclpy, geometry_msgs.msg as m; rclpy.init(); n = rclpy.create_node('bystander')"
    lab.spawn(sys.executable, "-c", f"{listen}; n.create_subscription(m.Twist, '/enable', id, 1); rclpy.spin(n)")
    lab.until(lambda: len(lab.node.get_subscriptions_info_by_topic("/enable")) == 2)
    assert lab.trigger("stop").success
    assert lab.await_end(trial_id).reason == "stopped by the operator"
    assert joint.at_rest

    other = rclpy.node.Node("other", context=lab.context)
    states, state = other.create_publisher(JointState, "/joint_states", 1), JointState(name=["toe"], position=[0.0])

    def publish():
        state.header.stamp = stamp(other.get_clock().now().nanoseconds)
        states.publish(state)

    other.create_timer(0.05, publish)
    lab.add(other)
    trial_id = in_mid_trial(lab, joint)
    state.name = ["knee"]
    assert "came from two publishers" in lab.await_end(trial_id).reason
    lab.until(lambda: lab.status.problem and "(/other, /pid)" in lab.status.awaiting)


def test_a_guard_whose_output_is_paused_or_closed_still_stops_the_robot(lab):
    joint = lab.add(Joint(lab.context))
    tuner = lab.run(lab.write_study(JOINT_STUDY), "--remote-guard", *CORE_NODES_ONLY)
    screen, terminal = pty.openpty()
    with subprocess.Popen([*COMMAND, "guard"], stdout=terminal, stderr=terminal) as guard:
        try:
            for spoil in (lambda: termios.tcflow(terminal, termios.TCOOFF), lambda: os.close(screen)):
                trial_id = in_mid_trial(lab, joint)
                spoil()
                tuner.nodes()["trial_manager"].suspend()
                lab.until(lambda: joint.at_rest)
                tuner.nodes()["trial_manager"].resume()
                assert lab.await_end(trial_id).state == "void"
            assert guard.poll() is None
        finally:
            guard.kill()
            os.close(terminal)


@pytest.mark.xdist_group("live")
def test_over_a_link_that_drops_out_every_stop_arrives_and_no_cost_is_wrong():
    if not can_enter_own_network():
        pytest.skip("needs nftables, iproute2, and the right to make a network namespace")
    options = ["--trials", "4", "--loss", "0", "--drop-outs", "1", "--start", "message", "--seed", "5"]
    printed = subprocess.run(
        [sys.executable, ROOT / "benchmarks/bad_network.py", *options],
        env=os.environ | {"PYTHONPATH": str(ROOT / "test")},
        capture_output=True,
        text=True,
        timeout=300,
    )
    assert printed.returncode == 0, printed.stderr
    figures = json.loads(printed.stdout)
    assert figures["stops_held_up"] > 0
    assert figures["worst_cost_error"] < 0.1
