"""What torque a controller on a real clock may send: the policy's, damping, or zero."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from bo_tuner.control.controller import Controller
from bo_tuner.control.policy import Body
from bo_tuner.core import Array

STALE_AFTER = 0.05  # s without a new joint state
MANAGER_SILENCE = 0.15  # s without a target
TICK = 0.001  # s
TICKS_PER_LOOK, LOOKS_TO_JUDGE = 10, 20  # at whether the measured efforts follow the torques
LEAST_ASKED = 0.05  # of the motors' limits; smaller torques tell nothing
LEAST_FOLLOWED = 0.05  # of what was asked
USUAL_LIMIT = 100.0  # N m, for a motor with none or a larger one

Mode = Literal["running", "damping", "zero"]


class Following:
    """Whether a run's first torques reach the motors. If not, the robot falls by no fault of its parameters."""

    def __init__(self, robot: Body) -> None:
        self._motors = [robot.joints.index(name) for name in robot.motors]
        self._least = LEAST_ASKED * np.minimum(robot.torque_limits, USUAL_LIMIT).sum()
        self._ticks = self._looks = 0
        self._asked = self._followed = 0.0
        self._first = np.zeros(0)
        self.has_failed = False

    def note(self, torques: Array, efforts: Array) -> None:
        self._ticks += 1
        if self._looks == LOOKS_TO_JUDGE or self._ticks % TICKS_PER_LOOK != 1:
            return
        measured = efforts[self._motors]
        self._first = self._first if len(self._first) else measured
        if (asked := np.abs(torques - self._first).sum()) > self._least:
            self._looks, self._asked = self._looks + 1, self._asked + asked
            self._followed += np.abs(measured - self._first).sum()
            self.has_failed = self._looks == LOOKS_TO_JUDGE and self._followed < LEAST_FOLLOWED * self._asked


class FailSafe:
    """Once anything has failed, the policy does not run again until the next `start`. Times are steady seconds."""

    def __init__(self, controller: Controller, robot: Body) -> None:
        self._controller, self._robot = controller, robot
        self._following = Following(robot)
        self.zero = np.zeros(len(robot.motors))
        self.mode: Mode = "zero"
        self.fault = "no joint state has come"  # why the mode is zero, or why the last run ended by itself
        self.ticks_on_time = 0
        self.ticks_due = 0
        self._target, self._target_at, self._state_at, self._started_at = 0.0, 0.0, 0.0, 0.0

    def start(self, parameters: Mapping[str, Any], now: float) -> bool:
        if self.mode != "damping":
            return False
        self._controller.start(parameters)
        self._following = Following(self._robot)
        self.mode, self.fault, self.ticks_on_time, self.ticks_due = "running", "", 0, 0
        self._target, self._target_at, self._started_at = 0.0, now, now
        return True

    def stop(self) -> None:
        self.mode = "damping" if self.mode == "running" else self.mode

    def hear_target(self, speed: float, now: float) -> None:
        self._target, self._target_at = speed, now

    def hear_state(self, state: Array, now: float) -> Array:
        """The torques for rows of position, velocity and effort."""
        if not np.isfinite(state.sum()):
            return self.fail("the joint state is not finite")
        if self.mode == "running" and now - self._state_at > STALE_AFTER:
            # We hung, and the guard may have cut the torques meanwhile.
            self.mode, self.fault = "damping", f"it stalled for {now - self._state_at:.2f} s"
        self._state_at = now
        if self.mode == "running" and now - self._target_at > MANAGER_SILENCE:
            self.mode, self.fault = "damping", "the trial manager fell silent"
        if self.mode == "running" and self._following.has_failed:
            self.mode, self.fault = (
                "damping",
                "the measured efforts do not follow its torques. Do they reach the motors?",
            )
        if self.mode != "running":
            self.mode = "damping"
            return self._controller.damp(state[0], state[1])
        self.ticks_due = round((now - self._started_at) / TICK)
        torques = self._controller.tick(state[0], state[1], state[2], self._target)
        self._following.note(torques, state[2])
        return torques if np.isfinite(torques.sum()) else self.fail("the policy's torques are not finite")

    def hear_nothing(self, now: float) -> Array | None:
        """Zero once the state is stale, and None before that or before there ever was one."""
        if self._state_at and now - self._state_at > STALE_AFTER:
            return self.zero if self.mode == "zero" else self.fail("the joint state stopped")
        return None

    def fail(self, cause: str) -> Array:
        if self.mode != "zero" and (self.mode == "running" or not self.fault):
            self.fault = cause
        self.mode = "zero"
        return self.zero
