import json
import sys
import time

import numpy as np
import pytest
from mcap.reader import make_reader
from mcap_ros2.decoder import DecoderFactory
from ruamel.yaml import YAML
from support.bags import STUDY, Rig, by_topic, rerecord, without_trace
from support.ros import COMMAND, bo_tuner
from support.stand_ins import NAVIGATION_STUDY, Navigator

from bo_tuner.protocol import wire
from bo_tuner.recording.bags import Message
from bo_tuner.study.study import Study

pytest.importorskip("rclpy", reason="needs ROS 2 or the rclpy wheels")

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.serialization import serialize_message
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from bo_tuner.ros.channels import describe_channel
from bo_tuner.ros.messages import diagnostic_array
from bo_tuner.ros.runtime import LATCHED, LOSSLESS

# What `convert<rclcpp::QoS>::decode` reads, in rosbag2_storage/qos.cpp on the jazzy branch.
JAZZY_QOS_KEYS = {"history", "depth", "reliability", "durability", "liveliness", "avoid_ros_namespace_conventions"}
JAZZY_QOS_KEYS |= {"deadline", "lifespan", "liveliness_lease_duration"}


def test_a_killed_recorder_leaves_every_message_that_it_flushed_without_being_asked(lab):
    out = lab.folder / "out"
    with Study.open(out, STUDY) as study:
        status = diagnostic_array(wire.encode_status(wire.ManagerStatus(study.uuid, "running", "", 1)))
        proposal = diagnostic_array(wire.encode_proposal(study.uuid, study.ask()))
        description = String(data=wire.encode_study(study.uuid, study.config))
    lab.node.create_publisher(String, "/bo_tuner/study", LATCHED).publish(description)
    lab.node.create_publisher(DiagnosticArray, "/bo_tuner/status", LATCHED).publish(status)
    lab.node.create_publisher(DiagnosticArray, "/bo_tuner/proposal", LATCHED).publish(proposal)
    states = lab.node.create_publisher(JointState, "/joint_states", LOSSLESS)
    recorder = lab.spawn(sys.executable, "-m", "bo_tuner.ros", "recorder", "--ros-args", "-p", f"out:={out}")
    lab.until(lambda: states.publish(JointState()) or lab.node.count_subscribers("/bo_tuner/trace"))
    lab.until(lambda: (out / "bags").exists())
    for number in range(1000):
        states.publish(JointState(position=[float(number)]))
        time.sleep(0.001)

    def numbers():
        return [number for message in by_topic(out).get("/joint_states", ()) for number in message.decode().position]

    lab.until(lambda: 999 in numbers())
    recorder.kill_all()
    assert not list(out.rglob("metadata.yaml"))
    assert numbers() == list(range(1000))
    assert json.loads(bo_tuner("replay", out, "--format", "json").stdout)[0]["state"] == "unknown"


def test_a_users_robot_on_simulated_time_is_recorded_whole_with_any_listed_topic(lab):
    from test_msgs.msg import MultiNested

    navigator, out = lab.add(Navigator(lab.context)), lab.folder / "out"
    lab.node.create_publisher(MultiNested, "/own", LATCHED).publish(MultiNested())
    trial = NAVIGATION_STUDY["trial"] | {"silence": 20, "timeout": 20}
    study = NAVIGATION_STUDY | {
        "trial": trial,
        "record": {"topics": ["/own", "/absent"]},
        "dashboard": {"enabled": False},
    }
    run = lab.run(lab.write_study(study), "--trials", 1)
    lab.start()
    lab.until(lambda: lab.status.seconds > 1.0)
    navigator.ending = "succeed"
    assert run.wait() == 0
    assert "record.topics: nothing publishes /absent" in run.log

    (file,) = out.rglob("*.mcap")
    with file.open("rb") as stream:
        reader = make_reader(stream, validate_crcs=True, decoder_factories=[DecoderFactory()])
        channels = {each.channel.topic: each.channel for each in reader.iter_decoded_messages()}
    ours = {f"/bo_tuner/{name}" for name in ("study", "proposal", "status", "trace", "result")}
    assert set(channels) == ours | {"/odom", "/clock", "/cmd_vel", "/own"}
    (profile,) = YAML(typ="safe").load(channels["/own"].metadata["offered_qos_profiles"])
    assert (set(profile), profile["durability"]) == (JAZZY_QOS_KEYS, "transient_local")
    computed = describe_channel("/bo_tuner/status", DiagnosticArray, []).type_hash
    assert channels["/bo_tuner/status"].metadata["topic_type_hash"] == computed

    (live,) = lab.trials
    assert json.loads(bo_tuner("replay", out, "--format", "json").stdout) == [live.as_dict()]
    raw = rerecord(out, lab.folder / "raw", keep=lambda each: without_trace(each) and each.channel.topic != "/own")
    assert json.loads(bo_tuner("replay", raw, "--format", "json").stdout)[0]["cost"] == pytest.approx(live.cost)


@pytest.mark.parametrize("name", ["Empty", "Strings", "Arrays", "BoundedSequences", "UnboundedSequences", "Builtins"])
def test_a_users_own_type_is_described_well_enough_to_decode_it(name):
    from test_msgs import msg

    sent = getattr(msg, name)()
    data = serialize_message(sent)
    if hasattr(sent, "alignment_check"):
        sent.alignment_check = int.from_bytes(b"last", "little")
        data = b"".join(serialize_message(sent).partition(b"last")[:2])  # rclpy pads its buffer; the wire does not
    decoded = Message(describe_channel("/own", type(sent), []), data, 0, 0).decode()
    for field in sent.get_fields_and_field_types():
        if isinstance(getattr(sent, field), int | str):
            assert getattr(decoded, field) == getattr(sent, field)
    assert type(decoded).__name__.endswith(name)


def test_play_publishes_a_trial_in_order_under_its_prefix_and_nowhere_else(lab):
    with Rig(lab.folder / "out") as rig:
        rig.run(np.sin)
    states, signals = [], []
    for name, heard in (("joint_states", states), ("signals", signals)):
        lab.node.create_subscription(JointState, f"/bo_tuner_replay/{name}", heard.append, LOSSLESS)
    player = lab.spawn(*COMMAND, "replay", lab.folder / "out", "--play", "--rate", 4, "--loop")
    recorded = [message.decode().position[1] for message in by_topic(lab.folder / "out")["/joint_states"]]

    def whole_pass():
        played = [message.position[1] for message in states]
        return recorded[0] in played and played[played.index(recorded[0]) :][: len(recorded)] == recorded

    lab.until(lambda: whole_pass() and signals)
    published = [name for name, _ in lab.node.get_publisher_names_and_types_by_node("player", "/bo_tuner_replay")]
    assert [name for name in published if not name.startswith("/bo_tuner_replay/")] == ["/parameter_events"]
    assert signals[0].name == ["angle"]
    player.process.terminate()
    assert player.wait() == 0
