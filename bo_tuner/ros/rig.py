"""The trial manager's hold on our other nodes: the guard, and a shipped robot's controller and simulator."""

import math
import time
import uuid

from geometry_msgs.msg import TwistStamped
from std_msgs.msg import String
from std_srvs.srv import Trigger

from bo_tuner.measure.watch import TICKS_PER_TARGET
from bo_tuner.robots.registry import load_robot
from bo_tuner.ros.feeds import Feeds
from bo_tuner.ros.health import Health
from bo_tuner.ros.joints import TICK, CommandFormat
from bo_tuner.ros.link import RosLink
from bo_tuner.ros.messages import stamp
from bo_tuner.ros.runtime import LATEST, Process
from bo_tuner.ros.spinner import Inbox
from bo_tuner.spec.assignment import assignments, users_nodes
from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.errors import InputError
from bo_tuner.spec.step_section import Step
from bo_tuner.spec.trial_section import STEP_LISTS
from bo_tuner.supervise.guarding import HEARTBEAT_PERIOD, GuardReport, Heartbeat
from bo_tuner.supervise.rig import Orders, RigError, Task

GUARD_SILENCE = 0.5  # s
CONTROLLER_SILENCE = 0.2  # s
IN_FLIGHT = 0.01  # s; a message that is taken sooner may have been sent before the trial ended
STOP_TIMEOUT = 1.0  # s; by then our controller has stopped by itself
TARGET_PERIOD = 0.02  # s
RECORDER_PATIENCE = 10.0  # s
LOCK_STEP_TIMEOUT = 60.0  # s; on a busy machine a simulated trial is slow, and no less valid


def with_controller_steps(config: StudyConfig, namespace: str) -> StudyConfig:
    """Our controller is started and stopped as a user's is: by steps."""
    if config.robot is None:
        return config
    start, stop = (Step(call=f"{namespace}/controller/{name}", type="std_srvs/Trigger") for name in ("start", "stop"))
    quick_stop = stop.replace(timeout=STOP_TIMEOUT)
    trial = config.trial.replace(on_start=[*config.trial.on_start, start], on_stop=[quick_stop, *config.trial.on_stop])
    if config.simulated:
        # Steps and targets name the real robot's topics, which a simulated study must never reach.
        trial = trial.replace(**{key: [] for key in STEP_LISTS}, target=None, timeout=LOCK_STEP_TIMEOUT)
        trial = trial.replace(on_start=[start], on_stop=[stop])
    return config.replace(trial=trial)


def _actions(config: StudyConfig) -> list[str]:
    return [step.goal for key in STEP_LISTS for step in getattr(config.trial, key) if step.goal]


class RosRig:
    def __init__(self, process: Process, config: StudyConfig, link: RosLink, feeds: Feeds, namespace: str) -> None:
        self._config, self._link, self._feeds, self._namespace = config, link, feeds, namespace
        self._nodes = list(assignments(config, dict.fromkeys(config.parameters), namespace))
        self._guard = None if config.simulated else GuardLine(process, config, namespace)
        self._controller = ControllerLine(process, config, feeds) if config.robot else None
        self._target_due = 0.0
        self._node, self._recorder_due = process.node, time.monotonic() + RECORDER_PATIENCE * config.record.enabled

    def poll(self) -> None:
        for line in (self._guard, self._controller):
            if line:
                line.poll()

    def unready(self) -> str:
        # `check --live` may end before it has discovered the other study, and a launch file runs no check.
        if self._node.count_publishers(f"{self._namespace}/status") > 1:
            return f"another study is running in {self._namespace}, and one start would reach both"
        rules, link = self._config.trial, self._link
        nodes = [*self._nodes, *([f"{self._namespace}/simulator"] if self._config.simulated else [])]
        steps = [step for key in STEP_LISTS for step in getattr(rules, key)]
        try:
            # A step's other end may appear only once an earlier step has run, so this just starts discovery.
            for step in [*steps, *([Step(publish=rules.target)] if rules.target else [])]:
                link.reaches(step)
        except InputError as error:
            return str(error)
        causes = [link.unreachable(nodes, _actions(self._config)), self._feeds.unready()]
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
            orders = orders.model_copy(update={"on_stop": orders.on_stop[1:]})  # ours damps by itself
        if self._guard:
            yield from self._guard.arm(orders)

    def disarm(self) -> None:
        if self._guard:
            self._guard.tell(None)

    def reset(self, seed: int) -> Task[None]:
        if self._config.simulated:
            simulator, deadline = f"{self._namespace}/simulator", self._link.now() + LOCK_STEP_TIMEOUT
            yield from self._link.write(simulator, {"seed": seed}, LOCK_STEP_TIMEOUT)
            answer = yield from self._link.call(f"{simulator}/reset", Trigger, Trigger.Request(), LOCK_STEP_TIMEOUT)
            while self._feeds.signals.clock() != int(answer.message):
                if self._link.now() > deadline:
                    raise RigError("the simulator sent no state after its reset")
                yield

    def drive(self, speed: float) -> None:
        if self._controller:
            self._controller.drive(speed)
        if self._config.trial.target and self._link.now() >= self._target_due:
            self._target_due = self._link.now() + TARGET_PERIOD
            self._link.publish_speed(self._config.trial.target, speed)

    def check(self) -> None:
        for line in (self._guard, self._controller):
            if line:
                line.check()

    def audit(self) -> Task[dict[str, float]]:
        """A robot falls soon after its controller dies, and maybe before that silence is noticed."""
        ended_at = time.monotonic()
        if self._controller:
            self._controller.told_to_stop = True
        lines = [line for line in (self._guard, self._controller) if line and not self._config.simulated]
        while any(line.heard_at < ended_at + IN_FLIGHT for line in lines):
            for line in lines:
                line.check()
            yield
        for line in lines:
            line.check()
        return self._controller.timing() if self._controller else {}


class GuardLine:
    def __init__(self, process: Process, config: StudyConfig, namespace: str) -> None:
        zero = CommandFormat(config, load_robot(config).motors, namespace).zero_step() if config.robot else None
        nodes = users_nodes(config, namespace)
        self._heartbeat = Heartbeat(manager=uuid.uuid4().hex, nodes=nodes, actions=_actions(config), zero_torque=zero)
        self._publisher = process.node.create_publisher(String, "heartbeat", LATEST)
        self._inbox = Inbox(process.node, String, "guard/report", LATEST)
        self._report, self.heard_at, self._due = GuardReport(), -math.inf, 0.0
        self._last_token = ""

    def poll(self) -> None:
        if received := self._inbox.take():
            self._report, self.heard_at = GuardReport.model_validate_json(received.message.data), time.monotonic()
        if time.monotonic() >= self._due:
            self._due = time.monotonic() + HEARTBEAT_PERIOD
            self._publisher.publish(String(data=self._heartbeat.model_dump_json()))

    def tell(self, orders: Orders | None) -> None:
        self._heartbeat, self._due = self._heartbeat.model_copy(update={"orders": orders}), 0.0
        self.poll()

    def arm(self, orders: Orders) -> Task[None]:
        self.tell(orders)
        self._last_token = orders.token
        deadline = time.monotonic() + orders.timeout
        while self._report.holding != orders.token:
            self.check()
            if time.monotonic() > deadline:
                raise RigError(f"the guard could not stop this trial: {self._report.lacks or 'it does not answer'}")
            yield

    def unready(self) -> str:
        if time.monotonic() - self.heard_at > GUARD_SILENCE:
            return "the guard is not heard"
        report = self._report
        if report.busy:
            return report.busy
        # Just after a trial it may not yet have said that it let ours go, which must not look like a fault.
        if report.holding not in ("", self._last_token):
            return "the guard still holds an earlier trial's orders"
        if report.manager != self._heartbeat.manager:
            return "the guard does not hear the trial manager"
        return report.lacks and f"as far as the guard can see, {report.lacks}"

    def check(self) -> None:
        if time.monotonic() - self.heard_at > GUARD_SILENCE:
            raise RigError("the guard fell silent")
        if self._heartbeat.orders and self._report.acted_on == self._heartbeat.orders.token:
            raise RigError("the guard stopped the robot, as it could not hear the trial manager")


class ControllerLine:
    def __init__(self, process: Process, config: StudyConfig, feeds: Feeds) -> None:
        self._config, self._signals = config, feeds.signals
        self._inbox = Inbox(process.node, String, "controller/health", LATEST)
        self._publisher = process.node.create_publisher(TwistStamped, "target", 10)
        self._silence = LOCK_STEP_TIMEOUT if config.simulated else CONTROLLER_SILENCE
        self._health, self.heard_at, self._earlier_run = Health(mode="zero"), -math.inf, ""
        self._target, self._sent, self._due = TwistStamped(), -1, 0.0
        self.told_to_stop = False

    def poll(self) -> None:
        if received := self._inbox.take():
            self._health, self.heard_at = Health.model_validate_json(received.message.data), time.monotonic()

    def unready(self) -> str:
        if time.monotonic() - self.heard_at > self._silence:
            return "the controller is not heard"
        blind = self._health.mode == "zero" and not self._config.simulated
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
        if self._config.simulated and now % (TICKS_PER_TARGET * TICK):
            return
        if time.monotonic() >= self._due or (self._config.simulated and now != self._sent):
            self._due, self._sent = time.monotonic() + TARGET_PERIOD, now
            self._target.header.stamp, self._target.twist.linear.x = stamp(now), speed
            self._publisher.publish(self._target)

    def timing(self) -> dict[str, float]:
        health, limit = self._health, self._config.hardware.max_late_share
        if self._config.simulated or health.run == self._earlier_run or not health.ticks_due:
            return {}
        late = max(health.ticks_due - health.ticks_on_time, 0)
        if late > max(limit * health.ticks_due, 2):
            raise RigError(f"{late} of {health.ticks_due} ticks were late, over hardware.max_late_share ({limit:g})")
        return {"late_ticks": late, "late_share": late / health.ticks_due}
