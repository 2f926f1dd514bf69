"""The way to the user's nodes: parameters, services, topics and actions, each with a deadline."""

import time
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any, TypeVar

from action_msgs.msg import GoalStatus
from action_msgs.srv import CancelGoal
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.duration import Duration
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python
from rclpy.qos import DurabilityPolicy, QoSProfile

from bo_tuner.ros.interfaces import build, import_type
from bo_tuner.ros.messages import nanoseconds, parameter_messages, stamp
from bo_tuner.spec.errors import InputError, suggest
from bo_tuner.spec.step_section import Step
from bo_tuner.spec.trial import Parameters
from bo_tuner.supervise.rig import GoalEnd, RefusedError, RigError, Task

T = TypeVar("T")

GOAL_ENDS: dict[int, GoalEnd] = {GoalStatus.STATUS_SUCCEEDED: "succeeded", GoalStatus.STATUS_ABORTED: "aborted"}
OUR_LISTENERS = ("trial_manager", "recorder", "dashboard", "check")
SPEED_TYPES = ("Twist", "TwistStamped")
# A latched command must not set a node going when it restarts.
COMMAND_LIFESPAN = Duration(seconds=0.5)


class RosLink:
    """An action is spoken to through its three services, so that a goal can be cancelled by its id alone."""

    def __init__(self, node: Node, clock: Callable[[], int] = time.time_ns) -> None:
        """`clock` stamps headers that a step leaves empty."""
        self._node, self.clock = node, clock
        self._clients: dict[str, Any] = {}
        self._publishers: dict[str, Any] = {}
        self._action_types: dict[str, Any] = {}

    def now(self) -> float:
        return time.monotonic()

    def read(self, node: str, names: Sequence[str], timeout: float) -> Task[Parameters]:
        request = GetParameters.Request(names=list(names))
        response = yield from self.call(f"{node}/get_parameters", GetParameters, request, timeout)
        # One unknown name makes a node answer with no values at all.
        unset = [name for name, value in zip(names, response.values, strict=False) if not value.type]
        if unset or len(response.values) != len(names):
            raise RigError(f"{node} has no value for {' or '.join(unset or names)}")
        return {name: parameter_value(value) for name, value in zip(names, response.values, strict=True)}

    def write(self, node: str, values: Mapping[str, Any], timeout: float) -> Task[None]:
        request = SetParametersAtomically.Request(parameters=parameter_messages(values))
        response = yield from self.call(f"{node}/set_parameters_atomically", SetParametersAtomically, request, timeout)
        if not response.result.successful:
            raise RefusedError(f"{node} refused the parameters: {response.result.reason or 'it gave no reason'}")

    def perform(self, step: Step, timeout: float) -> Task[None]:
        deadline = self.now() + timeout
        content = yield from self._until(lambda: self.content(step), deadline, lambda: self.absence(step))
        if step.publish:
            yield from self._until(lambda: self.reaches(step), deadline, lambda: self.absence(step))
            return self.publish_now(step)
        name = step.call or ""
        response = yield from self.call(name, self._clients[name].srv_type, content, deadline - self.now())
        if not getattr(response, "success", getattr(response, "ok", True)):
            raise RefusedError(f"{name} refused: {getattr(response, 'message', '') or 'it gave no reason'}")
        return None

    def send_goal(self, step: Step, goal_id: str, timeout: float) -> Task[None]:
        goal = yield from self._until(lambda: self.content(step), self.now() + timeout, lambda: self.absence(step))
        service = self._action_types[step.goal or ""].Impl.SendGoalService
        request = service.Request(goal=goal)
        request.goal_id.uuid = list(bytes.fromhex(goal_id))
        response = yield from self.call(f"{step.goal}/_action/send_goal", service, request, timeout)
        if not response.accepted:
            raise RefusedError(f"{step.goal} rejected the goal")

    def await_goal(self, action: str, goal_id: str, timeout: float) -> Task[GoalEnd]:
        service = self._action_types[action].Impl.GetResultService
        request = service.Request()
        request.goal_id.uuid = list(bytes.fromhex(goal_id))
        response = yield from self.call(f"{action}/_action/get_result", service, request, timeout)
        return GOAL_ENDS.get(response.status, "cancelled")

    def cancel_goal(self, action: str, goal_id: str, timeout: float) -> Task[None]:
        request = CancelGoal.Request()
        request.goal_info.goal_id.uuid = list(bytes.fromhex(goal_id))
        response = yield from self.call(f"{action}/_action/cancel_goal", CancelGoal, request, timeout)
        if response.return_code == CancelGoal.Response.ERROR_REJECTED:
            raise RefusedError(f"{action} refused to cancel the goal")

    def publish_now(self, step: Step) -> None:
        """For a step whose `content` is known."""
        self._publish(self._publishers[step.publish or ""], self.content(step))

    def publish_speed(self, topic: str, speed: float) -> None:
        publisher = self._publishers.get(topic) or self._publisher(Step(publish=topic))
        if publisher and publisher.msg_type.__name__ in SPEED_TYPES:
            message = publisher.msg_type()
            getattr(message, "twist", message).linear.x = float(speed)
            self._publish(publisher, message)

    def call(self, name: str, kind: Any, request: Any, timeout: float) -> Task[Any]:
        client, deadline = self.client(name, kind), self.now() + timeout
        yield from self._until(client.service_is_ready, deadline, lambda: f"there is no service {name}")
        future = client.call_async(request)
        try:
            while not future.done():
                if self.now() > deadline:
                    raise RigError(f"{name} did not answer within {timeout:.2g} s")
                if not client.service_is_ready():
                    raise RigError(f"{name} went away before it answered")
                yield
        finally:
            client.remove_pending_request(future)
        return future.result()

    def client(self, name: str, kind: Any) -> Any:
        if name not in self._clients:
            self._clients[name] = self._node.create_client(kind, name)
        return self._clients[name]

    def content(self, step: Step) -> Any:
        """The step's request, message or goal. None while its type cannot be looked up."""
        if step.publish:
            publisher = self._publisher(step)
            return publisher and build(publisher.msg_type, step.message, "message")
        if step.call:
            if step.call not in self._clients and (name := step.type or self._service_type(step.call)):
                self.client(step.call, import_type(name, "srv"))
            client = self._clients.get(step.call)
            return client and build(client.srv_type.Request, step.request, "request")
        action = step.goal or ""
        if action not in self._action_types and (
            name := step.type or self._service_type(f"{action}/_action/send_goal")
        ):
            kind = self._action_types[action] = import_type(name.removesuffix("_SendGoal"), "action")
            self.client(f"{action}/_action/send_goal", kind.Impl.SendGoalService)
            self.client(f"{action}/_action/get_result", kind.Impl.GetResultService)
        return build(self._action_types[action].Goal, step.request, "request") if action in self._action_types else None

    def reaches(self, step: Step) -> bool:
        """Whether the step could be carried out now. Asking also starts the discovery that it needs."""
        if step.wait is not None:
            return True
        if self.content(step) is None:
            return False
        if step.publish:
            listeners = self._node.get_subscriptions_info_by_topic(step.publish)
            matched = self._publishers[step.publish].get_subscription_count()
            return matched >= len(listeners) and any(end.node_name not in OUR_LISTENERS for end in listeners)
        return bool(self._clients[step.call or f"{step.goal}/_action/send_goal"].service_is_ready())

    def unreachable(self, nodes: Iterable[str], actions: Iterable[str] = ()) -> str:
        """The first of these nodes or actions that does not answer, in a sentence."""
        clients = [self.client(f"{action}/_action/cancel_goal", CancelGoal) for action in actions]
        for node in nodes:
            clients.append(self.client(f"{node}/get_parameters", GetParameters))
            clients.append(self.client(f"{node}/set_parameters_atomically", SetParametersAtomically))
        absent = [client.srv_name for client in clients if not client.service_is_ready()]
        return f"{absent[0].rpartition('/')[0].removesuffix('/_action')} is not running" if absent else ""

    def absence(self, step: Step) -> str:
        if step.publish:
            topics = [name for name, _ in self._node.get_topic_names_and_types() if name != step.publish]
            return f"nothing listens on {step.publish}. {nearest(step.publish, topics)}".strip()
        services = [name for name, _ in self._node.get_service_names_and_types()]
        if step.goal:
            actions = [name.partition("/_action/")[0] for name in services if name.endswith("/_action/send_goal")]
            return f"there is no action {step.goal}. {nearest(step.goal, actions)}".strip()
        return f"there is no service {step.call}. {nearest(step.call or '', services)}".strip()

    def _service_type(self, name: str) -> str | None:
        return next((types[0] for found, types in self._node.get_service_names_and_types() if found == name), None)

    def _publisher(self, step: Step) -> Any:
        topic = step.publish or ""
        if topic not in self._publishers:
            listeners = self._node.get_subscriptions_info_by_topic(topic)
            name = step.type or next((end.topic_type for end in listeners), None)
            if name is None:
                return None
            qos = QoSProfile(depth=10, lifespan=COMMAND_LIFESPAN)
            if any(end.qos_profile.durability == DurabilityPolicy.TRANSIENT_LOCAL for end in listeners):
                qos.durability = DurabilityPolicy.TRANSIENT_LOCAL
            self._publishers[topic] = self._node.create_publisher(import_type(name, "msg"), topic, qos)
        return self._publishers[topic]

    def _publish(self, publisher: Any, message: Any) -> None:
        header = getattr(message, "header", None)
        if header is not None and not nanoseconds(header.stamp):
            header.stamp = stamp(self.clock())
        publisher.publish(message)

    def _until(self, ready: Callable[[], T | None], deadline: float, why_not: Callable[[], str]) -> Task[T]:
        try:
            while not (found := ready()):
                if self.now() > deadline:
                    raise RigError(why_not())
                yield
        except InputError as error:
            raise RigError(str(error)) from None
        return found


def parameter_value(value: Any) -> Any:
    if value.type == ParameterType.PARAMETER_BYTE_ARRAY:
        raise RigError("a parameter that is an array of bytes cannot be tuned")
    return parameter_value_to_python(value)


def nearest(wrong: str, names: Iterable[str]) -> str:
    """Only a near miss is worth naming, as a robot has hundreds of topics."""
    hint = suggest(wrong, [name for name in names if name != wrong])
    return hint if hint.startswith("Did") else ""


def node_of(end: Any) -> str:
    """The full name of the node that has this end of a topic."""
    return f"{end.node_namespace.rstrip('/')}/{end.node_name}"
