"""The trial manager's hold on our other nodes: the guard, and a shipped robot's controller and simulator."""

import math
import time

from geometry_msgs.msg import TwistStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from bo_tuner.config import Step, StudyConfig, assignments, users_nodes
from bo_tuner.config.backend import LOCK_STEP_TIMEOUT
from bo_tuner.core import RigError, Trial
from bo_tuner.measure.monitor_state import TICKS_PER_TARGET
from bo_tuner.protocol.health import Health
from bo_tuner.robots.registry import load_robot
from bo_tuner.ros.feeds import Feeds
from bo_tuner.ros.joints import TICK, CommandFormat
from bo_tuner.ros.link import RosLink
from bo_tuner.ros.messages import stamp
from bo_tuner.ros.runtime import LATEST, Process
from bo_tuner.ros.spinner import Inbox
from bo_tuner.supervise.guard import GuardLine, GuardReport, Heartbeat
from bo_tuner.supervise.orders import Orders
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.start import TARGET_PERIOD
from bo_tuner.supervise.tasks import Task

CONTROLLER_SILENCE = 0.2  # s
IN_FLIGHT = 0.01  # s; a message that is taken sooner may have been sent before the trial ended
RECORDER_PATIENCE = 10.0  # s


def _guards_stop(config: StudyConfig, steps: list[Step]) -> list[Step]:
    """Less the step that stops our controller, which damps by itself."""
    return steps[1:] if config.backend.runs_policy else steps


class RosOwnNodes:
    """The supervisor's `OwnNodes`, over topics and services. `steps` are those of trials under any condition."""

    def __init__(
        self, process: Process, config: StudyConfig, link: RosLink, feeds: Feeds, namespace: str, steps: list[Step]
    ) -> None:
        self._steps, self._actions = steps, list(dict.fromkeys(step.goal for step in steps if step.goal))
        self._config, self._link, self._feeds, self._namespace = config, link, feeds, namespace
        self._nodes = list(assignments(config, dict.fromkeys(config.parameters), namespace))
        self._guard = (
            _guard_line(process, config, namespace, steps, self._actions) if "guard" in config.backend.nodes else None
        )
        self._reports = Inbox(process.node, String, "guard/report", LATEST) if self._guard else None
        self._controller = ControllerLine(process, config, feeds) if config.backend.runs_policy else None
        self._node, self._recorder_due = process.node, time.monotonic() + RECORDER_PATIENCE * config.record.enabled

    def poll(self) -> None:
        if self._guard and self._reports and (received := self._reports.take()):
            self._guard.hear(GuardReport.model_validate_json(received.message.data))
        for line in (self._guard, self._controller):
            if line:
                line.poll()

    def unready(self) -> str:
        # `check --live` may end before it has discovered the other study, and a launch file runs no check.
        if self._node.count_publishers(f"{self._namespace}/status") > 1:
            return f"another study is running in {self._namespace}, and one start would reach both"
        nodes = [*self._nodes, *([f"{self._namespace}/simulator"] if self._config.backend.lock_step else [])]
        causes = [self._link.unreachable(nodes, self._actions, self._steps), self._feeds.unready()]
        causes += [line.unready() for line in (self._guard, self._controller) if line]
        return next(filter(None, causes), "") or self._recorder_unready()

    def _recorder_unready(self) -> str:
        """The first trial waits for its bag, but not for long: a study can do without."""
        if time.monotonic() > self._recorder_due:
            return ""
        listeners = self._node.get_subscriptions_info_by_topic(f"{self._namespace}/trace")
        return "" if any(end.node_name == "recorder" for end in listeners) else "the recorder is starting"

    def arm(self, orders: Orders) -> Task[None]:
        if self._controller:
            self._controller.expect_a_run()
        if self._guard:
            yield from self._guard.arm(self._for_the_guard(orders))

    def amend(self, orders: Orders | None) -> None:
        if self._guard:
            self._guard.tell(orders and self._for_the_guard(orders))

    def _for_the_guard(self, orders: Orders) -> Orders:
        return orders.model_copy(update={"on_stop": _guards_stop(self._config, orders.on_stop)})

    def reset(self, trial: Trial) -> Task[None]:
        if self._config.backend.lock_step:
            simulator, deadline = f"{self._namespace}/simulator", self._link.now() + LOCK_STEP_TIMEOUT
            yield from Requests(self._link).write(
                simulator, {"seed": trial.seed, "condition": trial.condition or ""}, LOCK_STEP_TIMEOUT
            )
            reset = yield from self._link.ask(f"{simulator}/reset", Trigger, Trigger.Request(), LOCK_STEP_TIMEOUT)
            while self._feeds.signals.clock() != int(reset.message):
                if self._link.now() > deadline:
                    raise RigError("the simulator sent no state after its reset")
                yield

    def drive(self, speed: float) -> None:
        if self._controller:
            self._controller.drive(speed)

    def check(self) -> None:
        for line in (self._guard, self._controller):
            if line:
                line.check()

    def audit(self) -> Task[dict[str, float]]:
        """A robot falls soon after its controller dies, and maybe before that silence is noticed."""
        ended_at = time.monotonic()
        if self._controller:
            self._controller.told_to_stop = True
        if self._guard:
            yield from self._guard.hear_once_more()
        if not self._controller or self._config.backend.lock_step:
            return {}
        while self._controller.heard_at < ended_at + IN_FLIGHT:
            self._controller.check()
            yield
        self._controller.check()
        return self._controller.timing()


def _guard_line(
    process: Process, config: StudyConfig, namespace: str, steps: list[Step], actions: list[str]
) -> GuardLine:
    rules, publisher = config.trial, process.node.create_publisher(String, "heartbeat", LATEST)
    needs = Heartbeat(
        manager="",
        nodes=list(dict.fromkeys([*users_nodes(config, namespace), *(step.node for step in steps if step.node)])),
        actions=actions,
        steps=rules.replace(
            on_reset=[], on_start=[], on_fall=[], on_stop=_guards_stop(config, rules.on_stop)
        ).all_steps,
        zero_torque=CommandFormat(config, load_robot(config).motors, namespace).zero_step()
        if config.backend.runs_policy
        else None,
    )
    return GuardLine(needs, lambda beat: publisher.publish(String(data=beat.model_dump_json())), time.monotonic)


class ControllerLine:
    """Sends our controller its target, m/s, and follows its health."""

    def __init__(self, process: Process, config: StudyConfig, feeds: Feeds) -> None:
        self._config, self._signals, self._lock_step = config, feeds.signals, config.backend.lock_step
        self._inbox = Inbox(process.node, String, "controller/health", LATEST)
        self._publisher = process.node.create_publisher(TwistStamped, "target", 10)
        self._silence = LOCK_STEP_TIMEOUT if self._lock_step else CONTROLLER_SILENCE
        self._health, self.heard_at, self._earlier_run = Health(mode="zero"), -math.inf, ""
        self._target, self._sent, self._due = TwistStamped(), -1, 0.0
        self.told_to_stop = False

    def poll(self) -> None:
        if received := self._inbox.take():
            self._health, self.heard_at = Health.model_validate_json(received.message.data), time.monotonic()

    def unready(self) -> str:
        if time.monotonic() - self.heard_at > self._silence:
            return "the controller is not heard"
        blind = self._health.mode == "zero" and not self._lock_step
        return f"the controller has no usable joint state ({self._health.fault})" if blind else ""

    def expect_a_run(self) -> None:
        self._earlier_run, self.told_to_stop = self._health.run, False

    def check(self) -> None:
        if time.monotonic() - self.heard_at > self._silence:
            raise RigError("the controller fell silent")
        health = self._health
        if health.run != self._earlier_run and health.mode != "running" and (health.fault or not self.told_to_stop):
            raise RigError(f"the controller gave up: {health.fault or 'it was stopped or restarted'}")

    def drive(self, speed: float) -> None:
        """In lock-step a target lets the simulation go on from the stamp that it bears."""
        now = self._signals.clock()
        if self._lock_step and now % (TICKS_PER_TARGET * TICK):
            return
        if time.monotonic() >= self._due or (self._lock_step and now != self._sent):
            self._due, self._sent = time.monotonic() + TARGET_PERIOD, now
            self._target.header.stamp, self._target.twist.linear.x = stamp(now), speed
            self._publisher.publish(self._target)

    def timing(self) -> dict[str, float]:
        health, limit = self._health, self._config.hardware.max_late_share
        if health.run == self._earlier_run or not health.ticks_due:
            return {}
        late = max(health.ticks_due - health.ticks_on_time, 0)
        if late > max(limit * health.ticks_due, 2):
            raise RigError(f"{late} of {health.ticks_due} ticks were late, over hardware.max_late_share ({limit:g})")
        return {"late_ticks": late, "late_share": late / health.ticks_due}
