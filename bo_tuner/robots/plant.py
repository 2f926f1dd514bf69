"""A simulated robot that is stepped one tick at a time, whatever engine moves its bodies."""

import functools
from abc import ABC, abstractmethod
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.core import Array
from bo_tuner.robots.rig import Rig, add_noise, delay_torques, diverged
from bo_tuner.robots.robot import Robot
from bo_tuner.system.jit import bind


class Plant(ABC):
    """An engine keeps `position`, `velocity` and `touch` current, in place, and applies `forces` in each step."""

    position: Array
    velocity: Array
    touch: Array
    forces: Array

    def __init__(self, robot: Robot, rig: Rig) -> None:
        self.rig = rig
        self._fresh_drive = rig.drive.base.view(np.uint8)
        self.drive = rig.drive.base.copy()[0]
        self.drive_bytes = self.drive.base.view(np.uint8)
        self.sensed = robot.new_sensed()
        self.readings: Array = self.sensed.base.view(np.float64)  # the same memory, as numbers
        self.torques = np.zeros(len(robot.motors))
        self.delay_line = np.zeros((rig.delay, len(robot.motors)))
        self.seed = self.tick = 0
        self._joint_state = self.readings[: 3 * len(robot.joints)].reshape(3, -1)

    def reset(self, seed: int) -> None:
        """Back to the start. The seed draws the sensors' noise."""
        self.seed, self.tick = int(seed) % 2**63, 0
        self.drive_bytes[:] = self._fresh_drive
        self.delay_line[:] = 0.0
        self._restart()

    def sense(self) -> tuple[Array, Array, Array]:
        """Position, velocity and effort, in the order of `Robot.joints`."""
        self._read()
        add_noise(self.readings, self.rig.noise, self.seed, self.tick)
        position, velocity, effort = self._joint_state.copy()
        return position, velocity, effort

    def step(self, torques: ArrayLike) -> None:
        """One millisecond with these torques, in the order of `Robot.motors`."""
        self.torques[:] = torques
        delay_torques(self.delay_line, self.tick, self.torques)
        if not diverged(self.position, self.velocity, self.torques):
            self._actuate()
            self.advance()
        self.tick += 1

    @functools.cached_property
    def _read(self) -> Callable[[], None]:
        return bind(self.rig.read, self.drive, self.position, self.velocity, self.touch, self.sensed)

    @functools.cached_property
    def _actuate(self) -> Callable[[], None]:
        return bind(self.rig.actuate, self.drive, self.position, self.velocity, self.torques, self.forces)

    def close(self) -> None:  # noqa: B027 - most engines hold nothing
        """Release the engine."""

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def advance(self) -> None: ...
