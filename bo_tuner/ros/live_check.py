"""`check --live`: tests a study against the running robot. It reads and listens, and never sets or sends."""

import statistics
import time
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping
from functools import cached_property
from itertools import pairwise
from typing import Any, NamedTuple, TypeVar

import numpy as np
from rcl_interfaces.srv import DescribeParameters, ListParameters
from rclpy.node import Node

from bo_tuner.config import STEP_LISTS, Place, Step, StudyConfig, assign, assignments, users_nodes
from bo_tuner.core import SECOND, InputError, RigError, suggest
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.robots.registry import load_robot
from bo_tuner.ros.deliveries import OUR_LISTENERS, is_best_effort, node_of
from bo_tuner.ros.feeds import Feeds
from bo_tuner.ros.joints import CommandFormat
from bo_tuner.ros.link import SPEED_TYPES, RosLink, nearest
from bo_tuner.ros.spinner import Spinner
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.signals import outside
from bo_tuner.supervise.tasks import Task
from bo_tuner.supervise.topics import Topic

T = TypeVar("T")

DISCOVERY = 6.0  # s to wait for what is missing
LISTENING = 1.0  # s over which rates are measured
FEWEST_SAMPLES = 5  # in a trial
LOWEST_DRIVER_RATE = 800.0  # Hz
WALL_STAMPS_BEGIN = 1e9 * SECOND  # 2001; simulated time starts at 0


class Finding(NamedTuple):
    """One line of the check, about one key of the study."""

    level: str  # ok, note or error
    key: str
    text: str


def complete(spinner: Spinner, task: Task[T]) -> T:
    """Run a task to its end."""
    while True:
        try:
            next(task)
        except StopIteration as end:
            return end.value
        spinner.spin(0.01)


def ask(spinner: Spinner, link: RosLink, node: str, kind: Any, **fields: Any) -> Any:
    """The response of one of a node's parameter services, such as `ListParameters`."""
    service = f"{node}/{kind.__name__.removesuffix('Parameters').lower()}_parameters"
    return complete(spinner, link.ask(service, kind, kind.Request(**fields), DISCOVERY))


def running_nodes(node: Node) -> list[str]:
    names = [f"{space.rstrip('/')}/{name}" for name, space in node.get_node_names_and_namespaces()]
    return [name for name in names if name != node.get_fully_qualified_name()]


def absent_node(node: Node, wanted: str) -> str:
    names = running_nodes(node)
    if wanted in names:
        return f"{wanted} has no parameter services"
    hint = suggest(wanted, names) if names else "No node is visible: is it running, with the same ROS_DOMAIN_ID?"
    return f"{wanted} is not running. {hint}"


class LiveCheck:
    """It needs a node of its own."""

    def __init__(self, node: Node, config: StudyConfig, namespace: str) -> None:
        self._node, self._config, self._namespace, self._rules = node, config, namespace, config.trial
        self._spinner, self._link, self._feeds = Spinner(node), RosLink(node), Feeds(node, config, namespace)
        self._steps: dict[str, Step] = {}
        for condition, variant in config.variants.items():
            for key in STEP_LISTS:
                steps = getattr(variant.trial, key)
                under = f" under {condition}" * (steps != getattr(self._rules, key))
                self._steps |= {f"trial.{key}[{index}]{under}": step for index, step in enumerate(steps)}
        if self._rules.target:
            self._steps["trial.target"] = Step(publish=self._rules.target)
        if config.backend.runs_policy:
            self._steps["hardware.commands"] = CommandFormat(config, load_robot(config).motors, namespace).zero_step()
        self._nodes = users_nodes(config, namespace)
        self._gaps: defaultdict[Topic, list[int]] = defaultdict(list)  # ns between arrivals

    def findings(self) -> Iterator[Finding]:
        self._listen()
        if self._other_study():
            text = (
                f"a study is running in {self._namespace}, and one start would reach both. End it, or use --namespace"
            )
            yield Finding("error", "namespace", text)
        # Topics come first: nothing listens while the nodes are asked, so afterwards they would seem silent.
        yield from map(self._check_topic, self._feeds.signals.topics)
        if not self._config.backend.runs_policy and not self._feeds.sim_clock and (problem := self._feeds.unready()):
            yield Finding("error", "trial.signals", problem)
        if self._feeds.sim_clock:
            problem = self._feeds.unready()
            yield Finding("error" if problem else "ok", "trial.clock", problem or "/clock is running")
        if self._config.backend.runs_policy:
            yield from self._check_driver()
        yield from self._check_values()
        for key, step in self._steps.items():
            if step.wait is None:
                yield (
                    self._check_set(key, step) if step.set and self._link.reaches(step) else self._check_step(key, step)
                )
        for node in self._nodes:
            yield from self._check_node(node)

    @cached_property
    def _sweep(self) -> list[dict[str, dict[Place, Any]]]:
        """What would be set at both bounds, and at enough between them to meet every choice and a fraction."""
        space = self._config.space
        points = space.pull_in(space.snap(np.linspace(np.zeros(len(space)), 1.0, 98)))
        return [assignments(self._config, space.decode(point), self._namespace) for point in points]

    def _other_study(self) -> bool:
        return f"{self._namespace}/trial_manager" in running_nodes(self._node)

    def _listen(self) -> None:
        give_up_at, done_at = time.monotonic() + DISCOVERY, np.inf
        while time.monotonic() < min(give_up_at + LISTENING, done_at):
            self._spinner.spin(0.02)
            self._feeds.poll()
            # A topic remembers only 10 ms at 1 kHz, and one busy moment must not pass for a slow driver.
            for topic in self._feeds.signals.topics:
                self._gaps[topic] += [later.arrival - earlier.arrival for earlier, later in pairwise(topic.recent)]
            missing = self._link.unreachable(self._nodes) or self._feeds.signals.unready() or self._feeds.unready()
            if (
                not missing
                and not self._other_study()
                and all(self._check_step(*entry).level == "ok" for entry in self._steps.items())
            ):
                done_at = min(done_at, time.monotonic() + LISTENING)

    def _check_set(self, key: str, step: Step) -> Finding:
        for finding in self._check_places(step.node or "", [step.places], lambda name: key):
            if finding.level == "error":
                return finding
        return Finding("ok", key, str(step))

    def _check_node(self, node: str) -> Iterator[Finding]:
        if self._link.unreachable([node]):
            yield Finding("error", "controller.node", absent_node(self._node, node))
        else:
            yield from self._check_places(node, [each[node] for each in self._sweep], "parameters.{}".format)

    def _check_places(
        self, node: str, sweep: list[dict[Place, Any]], key_of: Callable[[str], str]
    ) -> Iterator[Finding]:
        try:
            declared = ask(self._spinner, self._link, node, ListParameters).result.names
            for name in dict.fromkeys(place.name for place in sweep[0]):
                if name in declared:
                    yield self._check_parameter(node, name, sweep, key_of(name))
                else:
                    yield Finding("error", key_of(name), f"{node} has no parameter {name}. {suggest(name, declared)}")
        except RigError as error:
            yield Finding("error", "controller.node", str(error))

    def _check_parameter(self, node: str, name: str, sweep: list[dict[Place, Any]], key: str) -> Finding:
        (descriptor,) = ask(self._spinner, self._link, node, DescribeParameters, names=[name]).descriptors
        if descriptor.read_only:
            return Finding("error", key, f"it is read-only in {node}, so it cannot be tuned while that runs")
        current = complete(self._spinner, Requests(self._link).read(node, [name], DISCOVERY))
        for assigned in sweep:
            places = {place: value for place, value in assigned.items() if place.name == name}
            try:
                value = assign(node, current, places)[name]
            except InputError as error:
                return Finding("error", key, str(error))
            for allowed in (*descriptor.floating_point_range, *descriptor.integer_range):
                if isinstance(value, int | float) and (cause := _breach(value, allowed)):
                    return Finding("error", key, f"{node} would refuse {value:g}: {cause}")
        return Finding("ok", key, f"{node} has it, at {current[name]!r}")

    def _check_driver(self) -> Iterator[Finding]:
        if problem := self._feeds.unready():
            yield Finding("error", "hardware.joint_states", problem)
        hardware, key = self._config.hardware, "hardware.command_joints"
        if not self._config.backend.commands_are_arrays:
            return
        listeners = self._node.get_subscriptions_info_by_topic(self._config.backend.command_topic(self._namespace))
        for driver in sorted(set(map(node_of, listeners))):
            try:
                joints = complete(self._spinner, Requests(self._link).read(driver, ["joints"], LISTENING))["joints"]
            except RigError:
                yield Finding("note", key, f"{driver} names no `joints`, so compare the order yourself")
                continue
            level = "ok" if joints == hardware.command_joints else "error"
            yield Finding(level, key, f"{driver} takes its torques in the order {joints}")

    def _check_step(self, key: str, step: Step) -> Finding:
        try:
            content, reached = self._link.content(step), self._link.reaches(step)
        except InputError as error:
            return Finding("error", key, f"{step}: {error}")
        if key == "trial.target" and content and type(content).__name__ not in SPEED_TYPES:
            return Finding("error", key, f"{step.publish} takes {type(content).__name__}, not Twist or TwistStamped")
        listeners = self._node.get_subscriptions_info_by_topic(step.publish) if step.publish else []
        unsure = [node_of(end) for end in listeners if is_best_effort(end) and end.node_name not in OUR_LISTENERS]
        if reached and unsure and key.startswith("trial.on_start"):
            return Finding("ok", key, f"{step}. {unsure[0]} listens best effort, so a bad network can lose it")
        if reached:
            return Finding("ok", key, str(step))
        if other := [end.topic_type for end in listeners if not end.topic_type.endswith(f"/{type(content).__name__}")]:
            return Finding("error", key, f"{step.publish} takes {other[0]}, not {type(content).__name__}")
        # With its type given, a step may be for something that an earlier step brings up.
        later = step.type and key.startswith("trial.")
        return Finding("note" if later else "error", key, self._link.absence(step))

    def _check_topic(self, topic: Topic) -> Finding:
        signals, rules = self._feeds.signals, self._rules
        key = self._key_of(topic)
        problem = signals.unready([topic])
        if problem or len(topic.recent) < 2:
            published = self._node.count_publishers(topic.name) or topic.ours
            if not problem and not published and topic.held:
                hint = nearest(topic.name, dict(self._node.get_topic_names_and_types()))
                problem = f"nothing publishes {topic.name}. {hint}"
            return Finding("error" if problem else "ok", key, problem or f"{topic.name} is quiet now, as it may be")
        rate = 1 / max(statistics.median(self._gaps[topic]) / SECOND, 1e-6)
        if (
            rules.clock == "wall"
            and topic.recent[-1].stamp < WALL_STAMPS_BEGIN
            and self._node.count_publishers("/clock")
        ):
            return Finding("error", "trial.clock", f"{topic.name} is stamped with simulated time: set trial.clock: sim")
        if key == "hardware.joint_states" and rate < LOWEST_DRIVER_RATE:
            return Finding("error", key, f"{topic.name} comes at {rate:.0f} Hz, and the controller needs 1000")
        if rate * rules.measured_seconds < FEWEST_SAMPLES and not topic.held:
            return Finding("note", key, f"{topic.name} comes at {rate:.2g} Hz, which is few samples in a trial")
        return Finding("ok", key, f"{topic.name} comes at {rate:.3g} Hz")

    def _key_of(self, topic: Topic) -> str:
        named = {self._rules.odometry: "trial.odometry", self._rules.imu: "trial.imu"}
        if topic.signals[0] in self._rules.signals:
            return f"trial.signals.{topic.signals[0]}"
        return named.get(topic.name, "hardware.joint_states")

    def _check_values(self) -> Iterator[Finding]:
        latest: Mapping[str, float] = self._feeds.signals.latest()
        for name, cause in outside(latest, signal_limits(self._rules)).items():
            if name == "height" and self._rules.odometry and latest[name] == 0.0:
                text = f"{self._rules.odometry} has z = 0, so every trial would fall. Make it 3-D, or drop this rule"
                yield Finding("error", "trial.fall.min_height", text)
            else:
                yield Finding("note", "trial.fall", f"{cause}: reset the robot before a start")
        for cause in outside(latest, self._rules.start_when).values():
            yield Finding("note", "trial.start_when", f"{cause}: no trial starts until that changes")


def _breach(value: float, allowed: Any) -> str:
    if not allowed.from_value <= value <= allowed.to_value:
        return f"it allows {allowed.from_value:g} to {allowed.to_value:g}. Narrow the bounds"
    steps = (value - allowed.from_value) / allowed.step if allowed.step else 0.0
    if abs(steps - round(steps)) > 1e-6 and value != allowed.to_value:
        return f"it takes steps of {allowed.step:g} from {allowed.from_value:g}. Give it that `step`"
    return ""
