"""A simulated robot that is stepped one tick at a time, whatever engine moves its bodies."""

from abc import ABC, abstractmethod

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.robots.rig import Rig, add_noise, delay_torques
from bo_tuner.robots.robot import Robot
from bo_tuner.spec.trace import Array


class Plant(ABC):
    """An engine keeps `position`, `velocity` and `touch` current, and applies `forces` in each step."""

    position: Array
    velocity: Array
    touch: Array
    forces: Array

    def __init__(self, robot: Robot, rig: Rig) -> None:
        self.rig = rig
        self.drive = rig.drive.base.copy()[0]
        self.sensed = robot.new_sensed()
        self.readings: Array = self.sensed.base.view(np.float64)  # the same memory, as numbers
        self.torques = np.zeros(len(robot.motors))
        self.delay_line = np.zeros((rig.delay, len(robot.motors)))
        self.seed = self.tick = 0
        self._joint_state = self.readings[: 3 * len(robot.joints)].reshape(3, -1)

    def reset(self, seed: int) -> None:
        """Back to the start. The seed draws the sensors' noise."""
        self.seed, self.tick = int(seed) % 2**63, 0
        self.drive.base[:] = self.rig.drive.base
        self.delay_line[:] = 0.0
        self._restart()

    def sense(self) -> tuple[Array, Array, Array]:
        """Position, velocity and effort, in the order of `Robot.joints`."""
        self.rig.read(self.drive, self.position, self.velocity, self.touch, self.sensed)
        add_noise(self.readings, self.rig.noise, self.seed, self.tick)
        position, velocity, effort = self._joint_state.copy()
        return position, velocity, effort

    def step(self, torques: ArrayLike) -> None:
        """One millisecond with these torques, in the order of `Robot.motors`."""
        self.torques[:] = torques
        delay_torques(self.delay_line, self.tick, self.torques)
        self.rig.actuate(self.drive, self.position, self.velocity, self.torques, self.forces)
        self.advance()
        self.tick += 1

    def close(self) -> None:  # noqa: B027 - most engines hold nothing
        """Release the engine."""

    @abstractmethod
    def _restart(self) -> None: ...

    @abstractmethod
    def advance(self) -> None: ...
