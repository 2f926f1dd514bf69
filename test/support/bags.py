"""Bags of a made-up rig, recorded by the product's own `Recording` with no ROS, and copies as rosbag2 makes them."""

from dataclasses import replace

import numpy as np
from rosbags.rosbag2 import CompressionFormat, CompressionMode, StoragePlugin, Writer

from bo_tuner.core import Fall, Termination, Trace
from bo_tuner.measure.scorer import Scorer
from bo_tuner.protocol import wire
from bo_tuner.recording.bags import Channel, Message, find_bags
from bo_tuner.recording.bags.messages import standard_types
from bo_tuner.recording.topics import Topics
from bo_tuner.recording.trial_bags import Recording
from bo_tuner.study.study import Study

SECOND, PERIOD = 10**9, 10**7  # ns
STOPPED = Fall(Termination.STOPPED, "stopped by the operator")
STUDY = {
    "parameters": {"kp": {"min": 1, "max": 10}},
    "optimizer": {"strategy": "random"},
    "controller": {"node": "/pid"},
    "trial": {
        "settle": 0.1,
        "duration": 2.2,  # their sum is no whole number of nanoseconds
        "signals": {"angle": {"topic": "/joint_states", "field": "position[knee]"}},
        "fall": {"limits": {"angle": [-2, 2]}},
        "cost": {"rms_error": ["angle", 0]},
    },
}


def build(kind, *fields):
    return standard_types().types[kind.replace("/", "/msg/")](*fields)


def header(stamp):
    return build("std_msgs/Header", build("builtin_interfaces/Time", *divmod(stamp, SECOND)), "")


def serialised(topic, content, now):
    types, kind = standard_types(), content.__msgtype__
    channel = Channel(topic, kind, types.generate_msgdef(kind, ros_version=2)[0], types.hash_rihs01(kind))
    return Message(channel, bytes(types.serialize_cdr(content, kind)), now, now)


class Rig:
    """A study that runs on a clock of its own. `knee` and `hip` are functions of the seconds into a trial."""

    def __init__(self, folder, study=STUDY):
        self.study, self.now = Study.open(folder, study), 1_800_000_000 * SECOND
        self.recording = Recording(folder, self.study.uuid, Topics(self.study.config, "/bo_tuner"))
        self.send("/bo_tuner/study", build("std_msgs/String", wire.encode_study(self.study.uuid, self.study.config)))

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.recording.close()
        self.study.close()

    def send(self, topic, content):
        self.now += 1000
        self.recording.add([serialised(topic, content, self.now)], self.now)

    def wait(self, seconds):
        self.now += int(seconds * SECOND)
        self.recording.add([], self.now)

    def tell(self, name, statuses):
        pairs = [[build("diagnostic_msgs/KeyValue", *pair) for pair in status.pairs()] for status in statuses]
        built = [
            build(
                "diagnostic_msgs/DiagnosticStatus", status.level, status.name, status.message, status.hardware_id, each
            )
            for status, each in zip(statuses, pairs, strict=True)
        ]
        self.send(f"/bo_tuner/{name}", build("diagnostic_msgs/DiagnosticArray", header(self.now), built))

    def status(self, state, trial_id=None):
        self.tell("status", wire.encode_status(wire.ManagerStatus(self.study.uuid, state, "", trial_id)))

    def sense(self, knee=0.0, hip=0.0):
        positions, none = np.array([hip, knee]), np.array([])
        self.send(
            "/joint_states", build("sensor_msgs/JointState", header(self.now), ["hip", "knee"], positions, none, none)
        )

    def trace(self, trial_id, chunk):
        layout, data = wire.encode_trace(chunk)
        sizes = [build("std_msgs/MultiArrayDimension", label, size, 0) for label, size in layout]
        array = build("std_msgs/Float64MultiArray", build("std_msgs/MultiArrayLayout", sizes, trial_id), data)
        self.send("/bo_tuner/trace", array)

    def report(self, result):
        self.tell("result", wire.encode_result(result))
        self.study.record(result)

    def run(self, knee, hip=np.cos, stop_at=None, fall=STOPPED, cost=None):
        trial, scorer = self.study.ask(), Scorer(self.study.config)
        self.tell("proposal", wire.encode_proposal(self.study.uuid, trial))
        self.wait(5)
        self.sense()
        self.status("applying", trial.id)
        first, monitor, chunks, seconds = self.now, scorer.monitor(["angle"]), [], 0.0
        while not monitor.ended and (stop_at is None or seconds < stop_at):
            self.now = first + (len(chunks) + 1) * PERIOD
            seconds = (self.now - first) / SECOND
            self.sense(knee(seconds), hip(seconds))
            chunks.append(Trace({"angle": ([seconds], [knee(seconds)])}))
            self.trace(trial.id, chunks[-1])
            monitor.feed(chunks[-1], seconds)
        end = monitor.end if monitor.ended else seconds
        outcome = scorer.measure(Trace.join(chunks), end=end, fall=None if monitor.ended else fall)
        outcome = outcome if cost is None else replace(outcome, cost=cost)
        result = wire.Result(self.study.uuid, trial.id, outcome, "", True, False, first, first + round(end * SECOND))
        self.report(result)
        self.status("reporting")
        return result


def rerecord(source, target, storage="MCAP", compression="NONE", keep=lambda message: True):
    """One bag of all the trials in `source`, by another writer than ours."""
    found = (message for bag in find_bags(source) for message in bag.messages(lambda topic: True))
    # A message that several bags repeat was sent once.
    messages = {(message.channel.topic, message.sent, message.data): message for message in found if keep(message)}
    writer, connections = Writer(target, version=9, storage_plugin=StoragePlugin[storage]), {}
    writer.set_compression(CompressionMode[compression], CompressionFormat.ZSTD)
    with writer:
        for channel, data, _, sent in sorted(messages.values(), key=lambda message: message.sent):
            if channel.topic not in connections:
                connections[channel.topic] = writer.add_connection(
                    channel.topic, channel.type, typestore=standard_types()
                )
            writer.write(connections[channel.topic], sent, data)
    return target


def without_trace(message):
    return not message.channel.topic.endswith("/trace")


def by_topic(path):
    found = {}
    for bag in find_bags(path):
        for message in bag.messages(lambda topic: True):
            found.setdefault(message.channel.topic, []).append(message)
    return found
