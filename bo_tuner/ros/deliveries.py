"""What was sent to a user's node, and its answer: a service's reply, or the acknowledgement of a message."""

import time
from collections.abc import Callable, Sequence
from typing import Any

from action_msgs.msg import GoalStatus, GoalStatusArray
from rcl_interfaces.srv import GetParameters
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.qos import DurabilityPolicy, QoSProfile, ReliabilityPolicy

from bo_tuner.core import RigError
from bo_tuner.ros.spinner import Caller, Inbox
from bo_tuner.supervise.link import Answer, GoalEnd

OUR_LISTENERS = ("trial_manager", "recorder", "dashboard", "check")
LATCHED_FOR = 0.5  # s; a latched command must not set a node going when it restarts
SEND_AGAIN = 0.2  # s without an acknowledgement, in case the middleware is slower to
COPY_PERIOD = 0.02  # s, for a best-effort listener
FEWEST_COPIES = 10
PROBES = 3  # round trips to a best-effort listener's node, between which it is sent copies
PROBE_AGAIN = 0.5  # s
AT_ONCE = Duration()
GOAL_ENDS: dict[int, GoalEnd] = {
    GoalStatus.STATUS_SUCCEEDED: "succeeded",
    GoalStatus.STATUS_ABORTED: "aborted",
    GoalStatus.STATUS_CANCELED: "cancelled",
}


class Call:
    """A request to a service. `read` turns its response into an answer's value and refusal."""

    def __init__(self, caller: Caller, request: Any, read: Callable[[Any], tuple[Any, str]]) -> None:
        self.sent = time.time_ns()
        self._caller, self._read, self._reply = caller, read, caller.send(request)
        self._answer: Answer | None = None

    def answer(self) -> Answer | None:
        if self._answer is None and (received := self._reply.result()):
            self._answer = Answer(*self._read(received.message), received.sent, received.arrived)
        if self._answer is None and not self._caller.is_ready():
            raise RigError(f"{self._caller.name} went away before it answered")
        return self._answer

    def withdraw(self) -> None:
        self._caller.withdraw(self._reply)


class Goals:
    """An action's status topic. Unlike the reply to a request for the result, it tells when a goal ended."""

    def __init__(self, node: Node, action: str, server: Caller) -> None:
        latched = QoSProfile(depth=10, durability=DurabilityPolicy.TRANSIENT_LOCAL)
        self._inbox, self.server = Inbox(node, GoalStatusArray, f"{action}/_action/status", latched), server
        self._ends: dict[str, Answer] = {}

    def end_of(self, goal_id: str) -> Answer | None:
        for message, sent, arrived, _ in self._inbox.drain():
            listed = {bytes(goal.goal_info.goal_id.uuid).hex(): goal.status for goal in message.status_list}
            self._ends = {
                identity: self._ends.get(identity) or Answer(GOAL_ENDS[status], "", sent, arrived)
                for identity, status in listed.items()
                if status in GOAL_ENDS
            }
        return self._ends.get(goal_id)


class GoalWatch:
    """Follows one goal to its end."""

    def __init__(self, goals: Goals, action: str, goal_id: str) -> None:
        self._goals, self._action, self._goal_id, self.sent = goals, action, goal_id, time.time_ns()

    def answer(self) -> Answer | None:
        end = self._goals.end_of(self._goal_id)
        if end is None and not self._goals.server.is_ready():
            raise RigError(f"{self._action} went away before its goal ended")
        return end

    def withdraw(self) -> None:
        """Nothing was sent."""


class Outlet:
    """Our publisher on a topic of the robot's."""

    def __init__(self, node: Node, kind: type, topic: str, caller: Callable[[str, Any], Caller]) -> None:
        self._node, self.kind, self.topic, self._caller = node, kind, topic, caller
        self.type_name = f"{kind.__module__.partition('.')[0]}/msg/{kind.__name__}"
        self.is_latched = any(end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for end in self._ends())
        # A stop then replaces a start that is still undelivered, and Fast DDS asks at once for each acknowledgement.
        self._qos = QoSProfile(depth=1)
        if self.is_latched:
            self._qos.durability, self._qos.lifespan = DurabilityPolicy.TRANSIENT_LOCAL, Duration(seconds=LATCHED_FOR)
        self.publisher = node.create_publisher(kind, topic, self._qos)
        self.latest: Message | None = None

    def listeners(self) -> list[Any]:
        """Those that are not ours, if any of them is matched. One of another type is no listener."""
        ends = self._ends()
        theirs = [end for end in ends if end.node_name not in OUR_LISTENERS]
        return theirs if self.publisher.get_subscription_count() > len(ends) - len(theirs) else []

    def probes(self, listeners: Sequence[Any]) -> list[Caller]:
        """A best-effort listener acknowledges nothing, but an answer from its node shows that the way is open."""
        nodes = {node_of(end) for end in listeners if is_best_effort(end)}
        return [self._caller(f"{node}/get_parameters", GetParameters) for node in sorted(nodes)]

    def renew(self) -> None:
        """Drop whatever has not been delivered."""
        self._node.destroy_publisher(self.publisher)
        self.publisher, self.latest = self._node.create_publisher(self.kind, self.topic, self._qos), None

    def _ends(self) -> list[Any]:
        return [
            end for end in self._node.get_subscriptions_info_by_topic(self.topic) if end.topic_type == self.type_name
        ]


class Message:
    """A published message, which is acknowledged once every reliable listener has it."""

    def __init__(self, outlet: Outlet, listeners: Sequence[Any], publish: Callable[[], None], insist: bool) -> None:
        self._outlet, self._publish, self._insists = outlet, publish, insist
        self._certain = not any(map(is_best_effort, listeners))
        self._repeats = insist and not self._certain
        self._probes = (
            {probe: PROBES for probe in outlet.probes(listeners) if probe.is_ready()} if self._repeats else {}
        )
        self._asked: dict[Caller, tuple[float, list[Any]]] = {}
        self._copies, self._sent_at = 0, 0.0
        self._answer: Answer | None = None
        outlet.latest, self.sent = self, time.time_ns()
        self._send()

    def answer(self) -> Answer | None:
        if self._answer:
            return self._answer
        outlet = self._outlet
        if self._repeats and outlet.latest is self and not self._has_insisted():
            return None
        if not outlet.publisher.wait_for_all_acked(AT_ONCE):
            if self._insists and outlet.latest is self and time.monotonic() > self._sent_at + SEND_AGAIN:
                self._send()
            return None
        expired = outlet.is_latched and time.monotonic() - self._sent_at > LATCHED_FOR
        if expired or not outlet.listeners():
            raise RigError(f"the message on {outlet.topic} was not acknowledged")
        self._answer = Answer(arrived=time.time_ns(), certain=self._certain)
        return self._answer

    def withdraw(self) -> None:
        if self._outlet.latest is self and not self._answer:
            self._outlet.renew()

    def _send(self) -> None:
        self._copies, self._sent_at = self._copies + 1, time.monotonic()
        self._publish()

    def _has_insisted(self) -> bool:
        if self._copies >= FEWEST_COPIES and not self._probes:
            return True
        if (now := time.monotonic()) >= self._sent_at + COPY_PERIOD:
            self._send()
            for probe in list(self._probes):
                asked_at, replies = self._asked.get(probe, (-PROBE_AGAIN, []))
                if any(reply.result() for reply in replies):
                    self._probes[probe], asked_at, replies = self._probes[probe] - 1, -PROBE_AGAIN, []
                if not self._probes[probe] or not probe.is_ready():
                    del self._probes[probe]
                elif now - asked_at >= PROBE_AGAIN:
                    self._asked[probe] = (now, [*replies, probe.send(GetParameters.Request())])
        return False


def is_best_effort(end: Any) -> bool:
    return bool(end.qos_profile.reliability == ReliabilityPolicy.BEST_EFFORT)


def node_of(end: Any) -> str:
    """The full name of the node that has this end of a topic."""
    return f"{end.node_namespace.rstrip('/')}/{end.node_name}"
