"""The `controller` node: runs a policy on each joint state."""

import time
import uuid
from abc import ABC, abstractmethod
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from geometry_msgs.msg import TwistStamped
from rcl_interfaces.msg import SetParametersResult
from rclpy.parameter import Parameter
from sensor_msgs.msg import JointState
from std_msgs.msg import String

from bo_tuner.config import StudyConfig
from bo_tuner.control.controller import Controller
from bo_tuner.control.failsafe import FailSafe
from bo_tuner.core import InputError
from bo_tuner.measure.joint_order import JointOrder
from bo_tuner.measure.monitor_state import TICKS_PER_TARGET
from bo_tuner.protocol.health import HEALTH_PERIOD, Health
from bo_tuner.robots.registry import load_policy, load_robot
from bo_tuner.ros.joints import TICK, CommandFormat
from bo_tuner.ros.messages import Answer, nanoseconds, serve_trigger, stamp
from bo_tuner.ros.runtime import LATCHED, LATEST, Priority, Process, ask_for_real_time
from bo_tuner.ros.spinner import Inbox, Received
from bo_tuner.study.store import read_study
from bo_tuner.system import log

SERVE_PERIOD = 0.004  # s between looks at the services and the target
COMMANDS_KEPT = 200  # in lock-step, for the recorder
ZEROS_AT_EXIT = 5


class ControllerNode(ABC):
    """What running in lock-step and on a real clock share."""

    def __init__(self, process: Process, config: StudyConfig) -> None:
        self.process, node = process, process.node
        self.robot = load_robot(config)
        self.controller = Controller(load_policy(config, self.robot), self.robot)
        self.order = JointOrder(self.robot.joints)
        self.commands = CommandFormat(config, self.robot.motors, node.get_namespace())
        # On a real clock, resending old commands to a listener that lags would cost the ticks their time.
        kept = COMMANDS_KEPT if config.backend.lock_step else 1
        self.publisher = node.create_publisher(self.commands.kind, self.commands.topic, kept)
        self.states = Inbox(node, JointState, config.backend.state_topic(node.get_namespace()), LATEST)
        self.run = ""
        self._health, self._health_due = node.create_publisher(String, "~/health", LATEST), 0.0
        self._description = node.create_publisher(String, "robot_description", LATCHED)
        self._description.publish(String(data=Path(self.robot.urdf).read_text()))
        node.declare_parameters("", list(self.controller.defaults.items()))
        node.add_on_set_parameters_callback(self._vet)
        process.listen(TwistStamped, "target", LATEST, self.hear_target)
        serve_trigger(node, "~/start", self._start)
        serve_trigger(node, "~/stop", self._stop)

    @abstractmethod
    def serve(self) -> None: ...

    @abstractmethod
    def start(self, gains: dict[str, float]) -> bool: ...

    @abstractmethod
    def stop(self) -> None: ...

    @abstractmethod
    def hear_target(self, target: TwistStamped) -> None: ...

    @abstractmethod
    def health(self) -> Health: ...

    def attend(self, timeout: float, now: float) -> None:
        self.process.spin(timeout)
        if now >= self._health_due:
            self._health_due = now + HEALTH_PERIOD
            self._health.publish(String(data=self.health().model_dump_json()))

    def _vet(self, parameters: Sequence[Parameter]) -> SetParametersResult:
        if self.health().mode == "running":
            return SetParametersResult(successful=False, reason="gains change only between trials")
        wrong = [p.name for p in parameters if p.name in self.controller.defaults and not np.isfinite(p.value)]
        return SetParametersResult(successful=not wrong, reason=f"{wrong[0]} must be finite" if wrong else "")

    def _start(self) -> Answer:
        gains = {name: self.process.node.get_parameter(name).value for name in self.controller.defaults}
        if not self.start(gains):
            return False, self.health().fault or "it is running already"
        self.run, self._health_due = uuid.uuid4().hex, 0.0
        return True, ""

    def _stop(self) -> Answer:
        self.stop()
        self._health_due = 0.0
        return True, ""


class LockStep(ControllerNode):
    """Answers each state once. Every `TICKS_PER_TARGET` it first awaits the target, so that runs repeat exactly."""

    running = False
    state: JointState | None = None
    answered = -1
    target, target_stamp = 0.0, -1

    def start(self, gains: dict[str, float]) -> bool:
        self.controller.start(gains)
        self.running, self.answered, self.target_stamp = True, -1, -1
        return True

    def stop(self) -> None:
        self.running = False

    def hear_target(self, target: TwistStamped) -> None:
        self.target, self.target_stamp = target.twist.linear.x, nanoseconds(target.header.stamp)

    def health(self) -> Health:
        return Health(mode="running" if self.running else "zero", run=self.run)

    def serve(self) -> None:
        ask_for_real_time(Priority.LOCK_STEP)
        command = None
        while not self.process.lifetime.over:
            if self.state is None:
                received = self.process.await_message(self.states, SERVE_PERIOD if self.running else 0.0)
            else:
                received = self.states.take()
            self.state = received.message if received else self.state
            now = nanoseconds(self.state.header.stamp) if self.state else -1
            awaits_target = now % (TICKS_PER_TARGET * TICK) == 0 and self.target_stamp != now
            if self.state is None or not self.running or self.target_stamp < 0 or awaits_target:
                self.attend(0.0 if self.running and self.state is None else HEALTH_PERIOD, time.monotonic())
                continue
            if now != self.answered:  # else the simulator missed the answer, and asks again
                position, velocity, effort = self.order.read(self.state)
                torques = self.controller.tick(position, velocity, effort, self.target)
                command, self.answered = self.commands.message(torques, self.state.header.stamp), now
            self.publisher.publish(command)
            self.state = None


class RealTime(ControllerNode):
    """A driver holds its last torque, so there is an answer to everything, silence and exit included."""

    def __init__(self, process: Process, config: StudyConfig) -> None:
        super().__init__(process, config)
        self.safety = FailSafe(self.controller, self.robot)
        self._last_stamp = 0

    def start(self, gains: dict[str, float]) -> bool:
        return self.safety.start(gains, time.monotonic())

    def stop(self) -> None:
        self.safety.stop()

    def hear_target(self, target: TwistStamped) -> None:
        self.safety.hear_target(target.twist.linear.x, time.monotonic())

    def health(self) -> Health:
        safety = self.safety
        return Health(
            mode=safety.mode,
            run=self.run,
            fault=safety.fault,
            ticks_due=safety.ticks_due,
            ticks_on_time=safety.ticks_on_time,
        )

    def serve(self) -> None:
        if not ask_for_real_time(Priority.CONTROL):
            log.warning("controller: real-time priority was refused, so expect late ticks. See docs/hardware.md")
        serve_due = 0.0
        try:
            while True:
                received = self.process.await_message(self.states, SERVE_PERIOD)
                now = time.monotonic()
                if not (received and self._answer(received, now)) and self.safety.hear_nothing(now) is not None:
                    self._send_zero()
                if now >= serve_due:
                    serve_due = now + SERVE_PERIOD
                    self.attend(0.0, now)
                    if self.process.lifetime.over:
                        return
        finally:
            for _ in range(ZEROS_AT_EXIT):
                self._send_zero()
                time.sleep(0.01)

    def _answer(self, received: Received, now: float) -> bool:
        """False for a state that a frozen driver has sent before."""
        moment = received.message.header.stamp
        state_stamp = nanoseconds(moment)
        if state_stamp and state_stamp == self._last_stamp:
            return False
        self._last_stamp = state_stamp
        try:
            torques = self.safety.hear_state(self.order.read(received.message), now)
        except InputError as error:
            torques = self.safety.fail(f"the joint state is unusable: {error}")
        self.publisher.publish(self.commands.message(torques, moment))
        if self.safety.mode == "running" and time.time_ns() - received.arrived <= TICK:
            self.safety.ticks_on_time += 1
        return True

    def _send_zero(self) -> None:
        self.publisher.publish(self.commands.message(self.safety.zero, stamp(time.time_ns())))


def serve(process: Process) -> None:
    config = read_study(process.study_folder()).config
    (LockStep if config.backend.lock_step else RealTime)(process, config).serve()
