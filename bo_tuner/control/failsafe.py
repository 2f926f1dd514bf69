"""What torque a controller on a real clock may send: the policy's, damping, or zero."""

from collections.abc import Mapping
from typing import Any, Literal

import numpy as np

from bo_tuner.control.controller import Controller
from bo_tuner.spec.trace import Array

STALE_AFTER = 0.05  # s without a new joint state
MANAGER_SILENCE = 0.15  # s without a target
TICK = 0.001  # s

Mode = Literal["running", "damping", "zero"]


class FailSafe:
    """Once anything has failed, the policy does not run again until the next `start`. Times are steady seconds."""

    def __init__(self, controller: Controller, motors: int) -> None:
        self._controller = controller
        self.zero = np.zeros(motors)
        self.mode: Mode = "zero"
        self.fault = "no joint state has come"  # why the mode is zero, or why the last run ended by itself
        self.ticks_on_time = 0
        self.ticks_due = 0
        self._target, self._target_at, self._state_at, self._started_at = 0.0, 0.0, 0.0, 0.0

    def start(self, parameters: Mapping[str, Any], now: float) -> bool:
        if self.mode != "damping":
            return False
        self._controller.start(parameters)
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
        if self.mode != "running":
            self.mode = "damping"
            return self._controller.damp(state[0], state[1])
        self.ticks_due = round((now - self._started_at) / TICK)
        torques = self._controller.tick(state[0], state[1], state[2], self._target)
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
