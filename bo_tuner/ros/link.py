"""The way to the user's nodes: parameters, services, topics and actions."""

import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any

from action_msgs.srv import CancelGoal
from rcl_interfaces.msg import ParameterType
from rcl_interfaces.srv import GetParameters, SetParametersAtomically
from rclpy.node import Node
from rclpy.parameter import parameter_value_to_python

from bo_tuner.config import Step
from bo_tuner.core import InputError, RigError, suggest
from bo_tuner.measure.monitor import Twist
from bo_tuner.ros.deliveries import OUR_LISTENERS, Call, Goals, GoalWatch, Message, Outlet
from bo_tuner.ros.interfaces import build, import_type
from bo_tuner.ros.messages import nanoseconds, parameter_messages, stamp
from bo_tuner.ros.spinner import Caller
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.tasks import Task

SPEED_TYPES = ("Twist", "TwistStamped")
NO_REASON = "it gave no reason"


class RosLink:
    """An action is spoken to through its services, so that a goal can be cancelled by its id alone."""

    def __init__(self, node: Node, clock: Callable[[], int] = time.time_ns) -> None:
        """`clock` stamps headers that a step leaves empty."""
        self._node, self.clock = node, clock
        self._callers: dict[str, Caller] = {}
        self._outlets: dict[str, Outlet] = {}
        self._action_types: dict[str, Any] = {}
        self._goals: dict[str, Goals] = {}

    def now(self) -> float:
        return time.monotonic()

    def types(self) -> dict[str, str]:
        return {topic: outlet.type_name for topic, outlet in self._outlets.items()}

    def get_parameters(self, node: str, names: Sequence[str]) -> Call | None:
        def read(response: Any) -> tuple[Any, str]:
            # One unknown name makes a node answer with no values at all.
            unset = [name for name, value in zip(names, response.values, strict=False) if not value.type]
            if unset or len(response.values) != len(names):
                return None, f"{node} has no value for {' or '.join(unset or names)}"
            return {name: parameter_value(value) for name, value in zip(names, response.values, strict=True)}, ""

        return self.call(f"{node}/get_parameters", GetParameters, GetParameters.Request(names=list(names)), read)

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> Call | None:
        def read(response: Any) -> tuple[Any, str]:
            result = response.result
            return None, "" if result.successful else f"{node} refused the parameters: {result.reason or NO_REASON}"

        request = SetParametersAtomically.Request(parameters=parameter_messages(values))
        return self.call(f"{node}/set_parameters_atomically", SetParametersAtomically, request, read)

    def send(self, step: Step, goal_id: str, insist: bool) -> Call | Message | None:
        def read(response: Any) -> tuple[Any, str]:
            if getattr(response, "success", getattr(response, "ok", True)):
                return None, ""
            return None, f"{step.call} refused: {getattr(response, 'message', '') or NO_REASON}"

        if step.node:
            return self.set_parameters(step.node, step.set or {})
        with _as_fault_of_the_rig():
            content = self.content(step)
        if content is None:
            return None
        if step.publish:
            return self._publish(self._outlets[step.publish], content, insist)
        if step.call:
            return self.call(step.call, self._callers[step.call].kind, content, read)
        service = self._action_types[step.goal or ""].Impl.SendGoalService
        request = service.Request(goal=content)
        request.goal_id.uuid = list(bytes.fromhex(goal_id))
        rejection = f"{step.goal} rejected the goal"
        return self.call(
            f"{step.goal}/_action/send_goal",
            service,
            request,
            lambda reply: (None, "" if reply.accepted else rejection),
        )

    def send_speed(self, topic: str, target: Twist, insist: bool) -> Message | None:
        with _as_fault_of_the_rig():
            outlet = self._outlet(Step(publish=topic))
        if outlet is None or outlet.kind.__name__ not in SPEED_TYPES:
            return None
        message = outlet.kind()
        twist = getattr(message, "twist", message)
        twist.linear.x, twist.linear.y, twist.angular.z = map(float, target)
        return self._publish(outlet, message, insist)

    def get_result(self, action: str, goal_id: str) -> GoalWatch:
        return GoalWatch(self._goals[action], action, goal_id)

    def cancel(self, action: str, goal_id: str) -> Call | None:
        def read(response: Any) -> tuple[Any, str]:
            # A server on rclpy refuses with no error code and an empty list.
            is_over = response.return_code in (response.ERROR_UNKNOWN_GOAL_ID, response.ERROR_GOAL_TERMINATED)
            return None, "" if is_over or response.goals_canceling else f"{action} refused to cancel the goal"

        request = CancelGoal.Request()
        request.goal_info.goal_id.uuid = list(bytes.fromhex(goal_id))
        return self.call(f"{action}/_action/cancel_goal", CancelGoal, request, read)

    def publish_now(self, step: Step) -> None:
        """To whoever listens, for a step whose `content` is known."""
        self._stamp_and_publish(self._outlets[step.publish or ""], self.content(step))

    def call(
        self, name: str, kind: Any, request: Any, read: Callable[[Any], tuple[Any, str]] = lambda reply: (reply, "")
    ) -> Call | None:
        caller = self._caller(name, kind)
        return Call(caller, request, read) if caller.is_ready() else None

    def ask(self, name: str, kind: Any, request: Any, timeout: float) -> Task[Any]:
        """A service's response."""
        exchange = yield from Requests(self).exchange(lambda: self.call(name, kind, request), name, timeout)
        return exchange.answer.value

    def content(self, step: Step) -> Any:
        """The step's request, message or goal. None while its type cannot be looked up."""
        if step.set:
            return step.set
        if step.publish:
            outlet = self._outlet(step)
            return outlet and build(outlet.kind, step.message, "message")
        if step.call:
            if step.call not in self._callers and (name := step.type or self._service_type(step.call)):
                self._caller(step.call, import_type(name, "srv"))
            caller = self._callers.get(step.call)
            return caller and build(caller.kind.Request, step.request, "request")
        action = step.goal or ""
        if action not in self._action_types and (
            name := step.type or self._service_type(f"{action}/_action/send_goal")
        ):
            kind = self._action_types[action] = import_type(name.removesuffix("_SendGoal"), "action")
            server = self._caller(f"{action}/_action/send_goal", kind.Impl.SendGoalService)
            self._goals[action] = Goals(self._node, action, server)
        return build(self._action_types[action].Goal, step.request, "request") if action in self._action_types else None

    def reaches(self, step: Step) -> bool:
        """Asking also starts the discovery that the step needs."""
        if step.wait is not None:
            return True
        if step.node:
            return not self.unreachable([step.node])
        with suppress(InputError):
            if self.content(step) is not None and step.publish:
                listeners = self._outlets[step.publish].listeners()
                self._outlets[step.publish].probes(listeners)
                return bool(listeners)
            caller = None if step.publish else self._callers.get(step.call or f"{step.goal}/_action/send_goal")
            return caller is not None and caller.is_ready()
        return False

    def unreachable(self, nodes: Iterable[str], actions: Iterable[str] = (), steps: Iterable[Step] = ()) -> str:
        """The first of these that does not answer, in a sentence."""
        callers = [self._caller(f"{action}/_action/cancel_goal", CancelGoal) for action in actions]
        for node in nodes:
            callers.append(self._caller(f"{node}/get_parameters", GetParameters))
            callers.append(self._caller(f"{node}/set_parameters_atomically", SetParametersAtomically))
        # With its type given, a step may be for something that an earlier step brings up.
        lost = [step for step in steps if not self.reaches(step) and not step.type]
        if absent := [caller.name for caller in callers if not caller.is_ready()]:
            return f"{absent[0].rpartition('/')[0].removesuffix('/_action')} is not running"
        return self.absence(lost[0]) if lost else ""

    def absence(self, step: Step) -> str:
        if step.node:
            return f"{step.node} is not running"
        try:
            self.content(step)
        except InputError as error:
            return f"{step}: {error}"
        if step.publish:
            topics = [name for name, _ in self._node.get_topic_names_and_types() if name != step.publish]
            return f"nothing listens on {step.publish}. {nearest(step.publish, topics)}".strip()
        services = [name for name, _ in self._node.get_service_names_and_types()]
        if step.goal:
            actions = [name.partition("/_action/")[0] for name in services if name.endswith("/_action/send_goal")]
            return f"there is no action {step.goal}. {nearest(step.goal, actions)}".strip()
        return f"there is no service {step.call}. {nearest(step.call or '', services)}".strip()

    def _caller(self, name: str, kind: Any) -> Caller:
        if name not in self._callers:
            self._callers[name] = Caller(self._node, kind, name)
        return self._callers[name]

    def _service_type(self, name: str) -> str | None:
        return next((types[0] for found, types in self._node.get_service_names_and_types() if found == name), None)

    def _outlet(self, step: Step) -> Outlet | None:
        topic = step.publish or ""
        if topic not in self._outlets and (name := step.type or self._listeners_type(step)):
            self._outlets[topic] = Outlet(self._node, import_type(name, "msg"), topic, self._caller)
        return self._outlets.get(topic)

    def _listeners_type(self, step: Step) -> str | None:
        """Where listeners differ, the type that the message fits. A guess could leave the robot deaf to its stop."""
        ends = self._node.get_subscriptions_info_by_topic(step.publish)
        names = sorted({end.topic_type for end in ends if end.node_name not in OUR_LISTENERS})
        fitting = [name for name in names if _fits(name, step)] if len(names) > 1 else names
        if len(names) > 1 and len(fitting) != 1:
            raise InputError(f"its listeners take {' and '.join(names)}. End one, or give the step its `type`")
        return next(iter(fitting), None)

    def _publish(self, outlet: Outlet, message: Any, insist: bool) -> Message | None:
        listeners = outlet.listeners()
        return (
            Message(outlet, listeners, lambda: self._stamp_and_publish(outlet, message), insist) if listeners else None
        )

    def _stamp_and_publish(self, outlet: Outlet, message: Any) -> None:
        header = getattr(message, "header", None)
        if header is not None and not nanoseconds(header.stamp):
            header.stamp = stamp(self.clock())
        outlet.publisher.publish(message)


@contextmanager
def _as_fault_of_the_rig() -> Iterator[None]:
    try:
        yield
    except InputError as error:
        raise RigError(str(error)) from None


def _fits(type_name: str, step: Step) -> bool:
    try:
        return build(import_type(type_name, "msg"), step.message, "message") is not None
    except InputError:
        return False


def parameter_value(value: Any) -> Any:
    if value.type == ParameterType.PARAMETER_BYTE_ARRAY:
        raise RigError("a parameter that is an array of bytes cannot be tuned")
    return parameter_value_to_python(value)


def nearest(wrong: str, names: Iterable[str]) -> str:
    """Only a near miss is worth naming, as a robot has hundreds of topics."""
    hint = suggest(wrong, [name for name in names if name != wrong])
    return hint if hint.startswith("Did") else ""
