"""The `recorder` node: takes a study's topics as raw bytes, a batch at a time, and hands them to a `Recording`."""

import os
import time
from collections.abc import Iterator
from contextlib import closing

from diagnostic_msgs.msg import DiagnosticArray
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray, String

from bo_tuner.core import InputError
from bo_tuner.recording.bags import Channel, Message
from bo_tuner.recording.bags.messages import standard_types
from bo_tuner.recording.topics import Topics
from bo_tuner.recording.trial_bags import Recording
from bo_tuner.ros.channels import describe_channel
from bo_tuner.ros.interfaces import import_type
from bo_tuner.ros.runtime import ANY_PUBLISHER, LOSSLESS, Priority, Process, ask_for_real_time
from bo_tuner.ros.spinner import Inbox
from bo_tuner.study.store import read_study
from bo_tuner.system import log

DRAIN_PERIOD = 0.04  # s
LOOK_UP_PERIOD = 0.25  # s
DISCOVERY = 1.0  # s for the robot's topics to be found before the first trial may start
LONGEST_DISCOVERY = 7.0  # s; nodes that start together can take some 3 s to find each other
LAST_WORDS = 0.1  # s for messages that are still under way at the end
ALL_LATCHED = QoSProfile(depth=LOSSLESS.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Tap:
    """A subscription that leaves its messages serialised."""

    def __init__(self, node: Node, kind: type, topic: str, qos: QoSProfile) -> None:
        self._node, self._topic, self.kind, self.qos = node, topic, kind, qos
        self.inbox = Inbox(node, kind, topic, qos, raw=True)
        self._channel: Channel | None = None

    def drain(self) -> Iterator[Message]:
        for data, sent, arrived, _ in self.inbox.drain():
            if self._channel is None:
                publishers = self._node.get_publishers_info_by_topic(self._topic)
                self._channel = describe_channel(self._topic, self.kind, publishers)
            yield Message(self._channel, data, arrived, sent)


class Recorder:
    """A `Tap` for each of the study's topics, as they appear."""

    def __init__(self, node: Node, topics: Topics, recording: Recording) -> None:
        self._node, self._topics, self._recording = node, topics, recording
        known: dict[str, tuple[type, QoSProfile]] = {
            topics.own("study"): (String, ALL_LATCHED),
            topics.own("proposal"): (DiagnosticArray, ALL_LATCHED),
            topics.own("result"): (DiagnosticArray, LOSSLESS),
            topics.own("status"): (DiagnosticArray, ALL_LATCHED),
        }
        if topics.config.backend.lock_step:
            for topic in (topics.joint_states, topics.config.backend.command_topic(topics.namespace)):
                known[topic] = (JointState, LOSSLESS)
        self._taps = {topic: Tap(node, kind, topic, qos) for topic, (kind, qos) in known.items()}
        self._sought = [topic for topic in topics.of_the_robot if topic not in (*known, topics.own("trace"))]
        self._unheard = set(topics.config.record.topics) & set(self._sought)
        self._awaited = set(topics.always_there)
        self._look_up_at, self._began_at = 0.0, time.monotonic()

    def step(self) -> None:
        # Ours last, so that word of a trial's start is never a batch behind its first samples.
        messages = [message for tap in reversed(self._taps.values()) for message in tap.drain()]
        if time.monotonic() >= self._look_up_at:
            self._look_up_at = time.monotonic() + LOOK_UP_PERIOD
            for topic in list(self._sought):
                self._follow(topic)
        self._announce_if_ready(messages)
        self._recording.add(messages, time.time_ns())
        if self._unheard and any(message.channel.topic == self._topics.own("trace") for message in messages):
            log.warning("recorder: record.topics: nothing publishes %s yet", ", ".join(sorted(self._unheard)))
            self._unheard.clear()

    def _announce_if_ready(self, messages: list[Message]) -> None:
        """The trial manager holds the first trial back until we have subscribed to `trace`."""
        trace = self._topics.own("trace")
        if trace not in self._taps:
            self._awaited -= {message.channel.topic for message in messages}
            if time.monotonic() - self._began_at > (LONGEST_DISCOVERY if self._awaited else DISCOVERY):
                self._taps[trace] = Tap(self._node, Float64MultiArray, trace, LOSSLESS)

    def _follow(self, topic: str) -> None:
        """With the best QoS that all its publishers offer, anew if that has changed."""
        publishers = self._node.get_publishers_info_by_topic(topic)
        if not publishers:
            return
        self._unheard.discard(topic)
        offers = [end.qos_profile for end in publishers]
        # A command counts as delivered once its reliable listeners have it, and must not wait for us.
        is_command = topic in self._topics.commanded
        reliable = not is_command and all(offer.reliability == ReliabilityPolicy.RELIABLE for offer in offers)
        latched = reliable and all(offer.durability == DurabilityPolicy.TRANSIENT_LOCAL for offer in offers)
        qos = ALL_LATCHED if latched else LOSSLESS if reliable else ANY_PUBLISHER
        self._recording.keep_last(topic, len(offers) if latched else 1)
        tap = self._taps.get(topic)
        if tap and tap.qos is qos:
            return
        try:
            kind = tap.kind if tap else _describable(publishers[0].topic_type, topic)
        except InputError as error:
            log.warning("recorder: %s is not recorded: %s", topic, error)
            self._sought.remove(topic)
            return
        if tap:
            tap.inbox.close()
        self._taps[topic] = Tap(self._node, kind, topic, qos)


def _describable(type_name: str, topic: str) -> type:
    kind: type = import_type(type_name, "msg")
    try:
        describe_channel(topic, kind, [])
    except Exception as error:  # whatever a user's type holds, it must not end the study
        raise InputError(f"a bag cannot describe {type_name} ({type(error).__name__}: {error})") from None
    return kind


def serve(process: Process) -> None:
    folder = process.study_folder()
    stored = read_study(folder)
    standard_types()  # loads before a trial waits for it
    topics = Topics(stored.config, process.node.get_namespace())
    with closing(Recording(folder, stored.uuid, topics)) as recording:
        recorder = Recorder(process.node, topics, recording)
        # DDS drops what its threads do not fetch within some 0.3 s, and sends it again only seconds later.
        if ask_for_real_time(Priority.RECORDING) and not stored.config.backend.lock_step:
            # This thread has seconds to spare, and must not hold up a controller that has no such priority.
            os.sched_setscheduler(0, os.SCHED_OTHER, os.sched_param(0))
        while not process.lifetime.over:
            process.spin(DRAIN_PERIOD)
            recorder.step()
        time.sleep(LAST_WORDS)
        recorder.step()
