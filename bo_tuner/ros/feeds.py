"""Subscribes to whatever a study measures, and feeds its `Signals`."""

import time
from collections import deque

import numpy as np
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy
from rosgraph_msgs.msg import Clock
from sensor_msgs.msg import JointState

from bo_tuner.config import StudyConfig
from bo_tuner.core import SECOND, InputError
from bo_tuner.measure.joint_order import JointOrder
from bo_tuner.measure.messages import AbsentError, Reader, header_stamp
from bo_tuner.robots.registry import load_robot
from bo_tuner.ros.deliveries import node_of
from bo_tuner.ros.interfaces import import_type
from bo_tuner.ros.joints import TICK
from bo_tuner.ros.link import nearest
from bo_tuner.ros.messages import nanoseconds
from bo_tuner.ros.runtime import ANY_PUBLISHER, LOSSLESS
from bo_tuner.ros.spinner import Inbox, Received
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.timeline import JUMP
from bo_tuner.supervise.topics import Sample, Topic, measured_topics

LOOK_UP_PERIOD = 0.2  # s


class Feeds:
    """Call `poll` often. It looks for topics that have not appeared yet."""

    def __init__(self, node: Node, config: StudyConfig, namespace: str) -> None:
        self._node, rules = node, config.trial
        self._readers: dict[str, dict[Topic, dict[str, Reader]]] = {}
        for topic, readers in measured_topics(config).items():
            self._readers.setdefault(topic.name, {})[topic] = readers
        topics = [topic for of_one_name in self._readers.values() for topic in of_one_name]
        self._joints = JointFeed(node, config, namespace) if config.backend.runs_policy else None
        self.sim_clock = SimClock(node, rules.silence) if config.backend.follows_clock_topic else None
        if joints := self._joints:
            topics = [joints.topic, *topics]
        if joints and config.backend.lock_step:
            self.signals = Signals(topics, rules, joints.now, from_wall=lambda _: joints.now(), lock_step=True)
        elif self.sim_clock:
            self.signals = Signals(topics, rules, self.sim_clock.now, from_wall=self.sim_clock.at)
        else:
            self.signals = Signals(topics, rules)
        self.signals.explain_silence, self.signals.name_publishers = self._explain_silence, self._name_publishers
        self._kinds_heard: dict[str, set[tuple[object, ...]]] = {}  # by topic, where messages are not numbered
        self._inboxes: dict[str, tuple[Inbox, tuple[str, QoSProfile]]] = {}
        self._look_up_at, self._wall_lead = 0.0, time.time_ns() - time.monotonic_ns()

    def poll(self) -> None:
        if time.monotonic() >= self._look_up_at:
            self._look_up_at = time.monotonic() + LOOK_UP_PERIOD
            for of_one_name in self._readers.values():
                self._subscribe(next(iter(of_one_name)))
        lead, self._wall_lead = self._wall_lead, time.time_ns() - time.monotonic_ns()
        if self.signals.by_wall and abs(self._wall_lead - lead) > JUMP:
            self.signals.fail(f"this computer's clock jumped by {(self._wall_lead - lead) / SECOND:.2f} s")
        if self.sim_clock and (fault := self.sim_clock.poll()):
            self.signals.fail(fault)
        if self._joints:
            self._joints.poll(self.signals)
        for name, (inbox, _) in self._inboxes.items():
            for received in inbox.drain():
                self._add(name, received)

    def unready(self) -> str:
        if self._joints:
            return self._second_driver(self._joints.topic.name)
        for name, kinds in self._kinds_heard.items():
            if self._node.count_publishers(name) > len(kinds) and next(iter(self._readers[name])).streams:
                return f"{name} has two publishers of one signal{self._name_publishers(name)}. End one"
        return self.sim_clock.problem() if self.sim_clock else ""

    def _second_driver(self, topic: str) -> str:
        """Such as the stand-in beside the real robot, which a rehearsal would move."""
        drivers = sorted(set(map(node_of, self._node.get_publishers_info_by_topic(topic))))
        return f"{' and '.join(drivers)} both publish {topic}. End one" if len(drivers) > 1 else ""

    def _add(self, name: str, received: Received) -> None:
        message, sent, arrived, sequence = received
        stamp, carried = header_stamp(message), []
        for topic, readers in self._readers[name].items():
            try:
                values = [read(message) for read in readers.values()]
                self.signals.add(topic, Sample(values, arrived, stamp, sent, sequence))
            except AbsentError as error:
                topic.absence = str(error)
            except InputError as error:
                topic.problem = str(error)
            carried.append(bool(topic.recent) and topic.recent[-1].sample.sent == sent)
        if sequence is None:  # then only the graph tells that two publishers carry the same signals
            self._kinds_heard.setdefault(name, set()).add((*carried, *getattr(message, "name", ())))

    def _subscribe(self, topic: Topic) -> None:
        """With the type and the best QoS that the publishers offer, anew if a restart has changed them."""
        ends = self._node.get_publishers_info_by_topic(topic.name)
        ends = ends or (
            self._node.get_subscriptions_info_by_topic(topic.name) if topic.name not in self._inboxes else []
        )
        if not ends or (topic.name in self._inboxes and self.signals.origin is not None):
            return
        reliable = all(end.qos_profile.reliability == ReliabilityPolicy.RELIABLE for end in ends)
        latched = reliable and all(end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for end in ends)
        # One lost sample holds up a reliable stream for seconds, in which no limit would be watched.
        # And the guard's stop on a topic of ours must not await our acknowledgement.
        qos = LOSSLESS if reliable and topic.held and not topic.ours else ANY_PUBLISHER
        if latched and topic.held and not topic.ours:
            qos = QoSProfile(depth=LOSSLESS.depth, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        wanted = (ends[0].topic_type, qos)
        if topic.name in self._inboxes:
            if self._inboxes[topic.name][1] == wanted:
                return
            self._inboxes.pop(topic.name)[0].close()
        try:
            self._inboxes[topic.name] = (Inbox(self._node, import_type(wanted[0], "msg"), topic.name, qos), wanted)
        except InputError as error:
            topic.problem = str(error)

    def _name_publishers(self, name: str) -> str:
        return f" ({', '.join(sorted(map(node_of, self._node.get_publishers_info_by_topic(name))))})"

    def _explain_silence(self, name: str) -> str:
        ends = self._node.get_publishers_info_by_topic(name)
        if not ends:
            topics = [found for found, _ in self._node.get_topic_names_and_types()]
            return f": nothing publishes it. {nearest(name, topics)}".rstrip(" .")
        if len({end.topic_type for end in ends}) > 1:
            return f": its publishers disagree on its type ({', '.join(sorted({end.topic_type for end in ends}))})"
        heard = any(topic.recent for topic in self.signals.topics if topic.name == name)
        hint = "" if heard else ". If that is right between trials, give its signal `flows: in_trials`"
        return f", though {ends[0].node_name} advertises it{hint}"


class JointFeed:
    """A shipped robot's signals, from its joint states."""

    def __init__(self, node: Node, config: StudyConfig, namespace: str) -> None:
        self._robot, self._lock_step = load_robot(config), config.backend.lock_step
        self.topic = Topic(config.backend.state_topic(namespace), self._robot.signal_names)
        self._inbox = Inbox(node, JointState, self.topic.name, LOSSLESS if self._lock_step else ANY_PUBLISHER)
        self._order = JointOrder(self._robot.joints)
        self._stamp = 0
        self._robot.observe(*np.zeros((3, 1, len(self._robot.joints))))  # compiles before any trial waits

    def now(self) -> int:
        return self._stamp

    def poll(self, signals: Signals) -> None:
        rows, moments = [], []
        for message, _, arrived, sequence in self._inbox.drain():
            stamp = nanoseconds(message.header.stamp)
            if stamp and stamp == self._stamp:
                self.topic.heard_at = time.monotonic() if self._lock_step else self.topic.heard_at
                continue
            if self._lock_step and stamp != self._stamp + TICK:
                signals.fail(f"{self.topic.name} skipped from {self._stamp} to {stamp} ns")
            self._stamp = stamp
            try:
                rows.append(self._order.read(message))
                moments.append((arrived, stamp or None, 0, None if self._lock_step else sequence))
            except InputError as error:
                self.topic.problem = str(error)
                signals.fail(f"{self.topic.name}: {error}")
        if rows:
            states = np.stack(rows, axis=1)
            values = np.column_stack(list(self._robot.observe(*states).values()))
            if not self._lock_step:
                values[~np.isfinite(states).all(axis=(0, 2))] = np.nan
            for moment, row in zip(moments, values.tolist(), strict=True):
                signals.add(self.topic, Sample(row, *moment))


class SimClock:
    """`/clock`, from the user's own simulator."""

    def __init__(self, node: Node, silence: float) -> None:
        self._inbox, self._silence = Inbox(node, Clock, "/clock", ANY_PUBLISHER), silence
        self._readings: deque[tuple[int, int]] = deque([(0, 0)], maxlen=10_000)  # arrival by the wall clock, and value
        self._moved_at: float | None = None

    def now(self) -> int:
        return self._readings[-1][1]

    def at(self, arrived: int) -> int:
        """Its value when something arrived."""
        return next((value for when, value in reversed(self._readings) if when <= arrived), self._readings[0][1])

    def poll(self) -> str:
        """Returns what is wrong with the clock, if anything is."""
        fault = ""
        for message, _, arrived, _ in self._inbox.drain():
            value, usual = nanoseconds(message.clock), self.now() - self._readings[max(-2, -len(self._readings))][1]
            step = value - self.now()
            if step < 0 or step > max(SECOND, 10 * usual):
                fault = f"/clock jumped by {step / SECOND:+.2f} s"
            if step:
                self._moved_at = time.monotonic() if self._readings[-1][0] else None
                self._readings.append((arrived, value))
        return fault or self.problem()

    def problem(self) -> str:
        if self._moved_at is None or time.monotonic() - self._moved_at > self._silence:
            return f"/clock stands at {self.now() / SECOND:g} s: is the simulator running, and its clock bridged?"
        return ""
