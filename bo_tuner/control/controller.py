"""A policy as the controller node runs it: one joint state in, one set of torques out."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.control.policy import Body, Policy, PolicyState
from bo_tuner.core import Array
from bo_tuner.system.jit import bind


class Controller:
    """States follow `robot.joints`, and torques `robot.motors`. Torques stay within the URDF's effort limits.

    It compiles when it is made, so its first tick is as quick as any.
    """

    def __init__(self, policy: Policy, robot: Body) -> None:
        self.defaults = {name: float(value) for name, value in policy.defaults.items()}
        self._state = PolicyState(policy, robot)
        self.memory = self._state.memory
        sensed = robot.new_sensed()
        # Views, as finding a record's field by name takes longer than the policy does.
        self._position, self._velocity, self._effort = sensed["position"], sensed["velocity"], sensed["effort"]
        self._target_speed = sensed.base["target_speed"]
        self._torques = np.zeros(len(robot.motors))
        arguments = (self._state.gains, self.memory, sensed, self._torques)
        self._estimate = bind(robot.estimate, sensed)
        self._tick = policy.live_tick(robot, *arguments) if policy.live_tick else bind(policy.tick, *arguments)
        self._highest, self._lowest = robot.torque_limits, -robot.torque_limits
        self._driven = np.array([robot.joints.index(name) for name in robot.motors])
        self._damping = np.asarray(robot.damping, dtype=float)

    def start(self, parameters: Mapping[str, Any]) -> None:
        """Begin a trial. A parameter that is not given takes its default."""
        self._state.start(parameters)

    def tick(self, position: ArrayLike, velocity: ArrayLike, effort: ArrayLike, target_speed: float) -> Array:
        self._position[:], self._velocity[:], self._effort[:] = position, velocity, effort
        self._target_speed[0] = target_speed
        self._estimate()
        self._torques.fill(0.0)
        self._tick()
        return self._limited(self._torques)

    def damp(self, position: ArrayLike, velocity: ArrayLike) -> Array:
        """Torques that only take energy out."""
        return self._limited(-self._damping * np.asarray(velocity, dtype=float)[self._driven])

    def _limited(self, torques: Array) -> Array:
        return np.asarray(np.minimum(np.maximum(torques, self._lowest), self._highest))
