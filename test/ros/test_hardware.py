"""Our controller on the wall clock: each fault in mid-stride ends with the right command on the driver."""

import time

import numpy as np
import psutil
import pytest
from support.hardware import ENDLESS_WALK, in_mid_stride, tapped_stand_in
from support.ros import COMMAND, JointState, bo_tuner, rclpy

from bo_tuner.core import InputError
from bo_tuner.robots.registry import load_robot
from bo_tuner.ros.joints import CommandFormat
from bo_tuner.study.preflight import load_study

MOTORS = list(load_robot(load_study("atrias_5d")).motors)
AS_ARRAY = ["robot.backend=hardware", "simulation=null", "hardware.command_type=Float64MultiArray"]


@pytest.fixture
def tap(lab):
    with tapped_stand_in(lab) as tapped:
        yield tapped


def counted_trial(lab, tap, disturb, reason=""):
    def disturbed():
        trial_id = in_mid_stride(lab, tap)
        disturb(trial_id)
        trial = lab.await_end(trial_id)
        assert (trial.state, reason in trial.reason) == ("done", True), lab.describe()
        return trial

    return lab.despite_stalls(disturbed)


def uses_shared_memory(process):
    """To listen, or to publish to those who do."""
    return any("fastrtps_port" in mapped.path for mapped in process.memory_maps())


def test_no_node_beside_a_robot_can_block_or_be_blocked_through_shared_memory(lab, tap):
    if not uses_shared_memory(psutil.Process()):
        pytest.skip("this ROS 2 installation does not use Fast DDS over shared memory")
    tuner = lab.run("atrias_5d", *ENDLESS_WALK)
    in_mid_stride(lab, tap)
    nodes = tuner.nodes() | {"stand_in": psutil.Process(lab.runs[0].process.pid)}
    assert {"controller", "guard", "trial_manager"} < set(nodes)
    assert [name for name, node in nodes.items() if uses_shared_memory(node)] == []


def test_no_trial_starts_once_no_driver_takes_the_commands(lab):
    unheard = ["--set", "hardware.commands=/unheard"]
    lab.spawn(*COMMAND, "stand-in", "atrias_5d")
    listener = rclpy.node.Node("forward", context=lab.context)
    listener.create_subscription(JointState, "/unheard", lambda message: None, 1, raw=True)
    lab.add(listener)
    lab.run("atrias_5d", *ENDLESS_WALK, *unheard)
    lab.await_state("awaiting the operator")
    lab.remove(listener)
    lab.until(lambda: lab.status.problem and "/unheard" in lab.status.awaiting)
    assert not lab.trigger("start").success


def test_bad_state_gets_zero_and_a_stop_or_a_fall_gets_damping(lab, tap):
    lab.run("atrias_5d", *ENDLESS_WALK)
    lab.await_state("awaiting the operator")
    assert tap.holds != "policy"

    for fault in ("silent", "nan"):
        trial_id = in_mid_stride(lab, tap)
        tap.fault = fault
        assert lab.await_end(trial_id).state == "void"
        lab.until(lambda: tap.holds == "zero")
        tap.fault = None
        lab.until(lambda: tap.holds == "damping")

    def reorder_and_stop(trial_id):
        tap.fault, seconds = "reordered", lab.status.seconds
        lab.until(lambda: lab.status.trial_id != trial_id or lab.status.seconds > seconds + 0.3)
        assert lab.trigger("stop").success

    stopped = counted_trial(lab, tap, reorder_and_stop, "stopped by the operator")
    assert "late_ticks" in stopped.metrics
    lab.until(lambda: tap.holds == "damping")

    assert counted_trial(lab, tap, lambda _: setattr(tap, "fault", "fall")).fell
    lab.until(lambda: tap.holds == "damping")
    assert "cannot start" in lab.until(lambda: lab.status.problem and lab.trigger("start").message)


def test_a_silent_manager_gets_damping_and_any_killed_node_leaves_zero(lab, tap):
    for victim in ("trial_manager", "controller", "optimizer", "guard"):
        tuner = lab.run("atrias_5d", *ENDLESS_WALK)
        trial_id = in_mid_stride(lab, tap)
        node = tuner.nodes()[victim]
        if victim == "trial_manager":
            node.suspend()
            lab.until(lambda: tap.holds == "damping")
        node.kill()
        assert tuner.wait() == 1
        time.sleep(0.1)
        assert tap.holds == "zero", victim
        assert lab.trials[trial_id - 1].cost is None


def test_an_array_of_torques_needs_the_drivers_order_and_follows_it():
    with pytest.raises(InputError, match="hardware.command_joints: list .* in the driver's order"):
        load_study("atrias_5d", AS_ARRAY)
    config = load_study("atrias_5d", [*AS_ARRAY, f"hardware.command_joints={MOTORS[1:] + MOTORS[:1]}"])
    commands, torques = CommandFormat(config, MOTORS, "/bo_tuner"), np.arange(6.0)
    message = commands.message(torques, None)
    assert list(message.data) == [1, 2, 3, 4, 5, 0]
    assert list(commands.torques(message)) == list(torques)


def test_the_live_check_refuses_another_order_than_the_drivers_and_a_second_driver(lab):
    settings = [*AS_ARRAY, f"hardware.command_joints={MOTORS}"]
    commands = CommandFormat(load_study("atrias_5d", settings), MOTORS, "/bo_tuner")
    driver = rclpy.node.Node("forward", context=lab.context)
    driver.declare_parameter("joints", MOTORS[::-1])
    driver.create_subscription(commands.kind, commands.topic, lambda message: None, 1)
    for node in (lab.add(driver), lab.node):
        node.create_publisher(JointState, "/bo_tuner/joint_states", 1)
    checked = bo_tuner("check", "atrias_5d", "--live", *(f"--set={setting}" for setting in settings))
    assert checked.returncode == 2
    assert f"hardware.command_joints: /forward takes its torques in the order {MOTORS[::-1]}" in checked.stderr
    assert "/forward and /operator both publish /bo_tuner/joint_states" in checked.stderr
