"""Publishes a recorded trial, for RViz or PlotJuggler, where no robot listens."""

import itertools
import time
from typing import Any

from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile
from sensor_msgs.msg import JointState

from bo_tuner.core import SECOND, InputError
from bo_tuner.recording.bags import Message
from bo_tuner.recording.playback import PREFIX, timeline
from bo_tuner.recording.recorded_trials import RecordedTrial, Records
from bo_tuner.recording.topics import trace_chunk
from bo_tuner.ros.interfaces import import_type
from bo_tuner.ros.messages import stamp
from bo_tuner.ros.runtime import ros_node
from bo_tuner.system import Lifetime, log

DISCOVERY = 3.0  # s for viewers to find the topics
LINGER = 0.5  # s for the last messages to arrive
NAP = 0.05  # s
SIGNAL_PERIOD = 0.01  # s
SIGNALS_TOPIC = f"{PREFIX}/signals"
FOR_ANY_SUBSCRIBER = QoSProfile(depth=100, durability=DurabilityPolicy.TRANSIENT_LOCAL)


class Player:
    """A publisher for each recorded topic, under the replay's prefix."""

    def __init__(self, node: Node, trial: RecordedTrial, types: dict[str, str]) -> None:
        self._trial, self._signals_at = trial, -SIGNAL_PERIOD
        self._signals = node.create_publisher(JointState, SIGNALS_TOPIC, FOR_ANY_SUBSCRIBER)
        self._publishers: dict[str, Any] = {}
        for topic, type_name in types.items():
            try:
                kind = import_type(type_name, "msg")
            except InputError as error:
                log.warning("%s is left out: %s", topic, error)
                continue
            self._publishers[topic] = node.create_publisher(kind, f"{PREFIX}/{topic.lstrip('/')}", FOR_ANY_SUBSCRIBER)

    def publish(self, message: Message) -> None:
        if publisher := self._publishers.get(message.channel.topic):
            publisher.publish(message.data)
        if message.channel.topic == f"{self._trial.namespace}/trace":
            self._publish_signals(message)

    def _publish_signals(self, message: Message) -> None:
        """As a `JointState`, whose values plotters list by name."""
        trial_id, chunk = trace_chunk(message.decode())
        first_stamp = self._trial.result.first_stamp if self._trial.result else 0
        for seconds in max((signal.time for signal in chunk.values()), key=len, default=()):
            if trial_id == self._trial.id and abs(seconds - self._signals_at) >= SIGNAL_PERIOD:
                self._signals_at = seconds
                state = JointState(name=list(chunk), position=[float(each.at(seconds)) for each in chunk.values()])
                state.header.stamp = stamp(first_stamp + round(seconds * SECOND))
                self._signals.publish(state)


def play(records: Records, trial: RecordedTrial, rate: float, loop: bool) -> None:
    """`rate` is 1 for the robot's own pace. Returns early on Ctrl-C."""
    types = {message.channel.topic: message.channel.type for _, message in timeline(records, trial)}
    lifetime = Lifetime()
    with ros_node("player", PREFIX) as node:
        player = Player(node, trial, types)
        log.info("Playing trial %d at %g times its pace, under %s.", trial.id, rate, PREFIX)
        for _ in itertools.count() if loop else range(1):
            start = time.monotonic() + DISCOVERY
            for seconds, message in timeline(records, trial):
                while not lifetime.over and (wait := start + seconds / rate - time.monotonic()) > 0:
                    time.sleep(min(wait, NAP))
                if lifetime.over:
                    return
                player.publish(message)
        time.sleep(LINGER)
