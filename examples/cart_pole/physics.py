"""A pole on a cart under state feedback. The robot and its simulator share these equations, but not their constants."""

import math
from collections.abc import Sequence
from dataclasses import dataclass

PERIOD = 0.01  # s
GRAVITY, FORCE_LIMIT, START_LEAN = 9.81, 20.0, 0.12  # SI


@dataclass
class CartPole:
    cart_mass: float
    pole_mass: float
    pole_length: float  # to its centre of mass
    motor_lag: float
    position: float = 0.0
    speed: float = 0.0
    lean: float = START_LEAN
    lean_rate: float = 0.0
    force: float = 0.0

    def step(self, gains: Sequence[float]) -> None:
        state = (self.position, self.speed, self.lean, self.lean_rate)
        wanted = sum(gain * value for gain, value in zip(gains, state, strict=True))
        self.force += (max(-FORCE_LIMIT, min(FORCE_LIMIT, wanted)) - self.force) * PERIOD / self.motor_lag
        sin, cos = math.sin(self.lean), math.cos(self.lean)
        push = self.force + self.pole_mass * sin * (self.pole_length * self.lean_rate**2 - GRAVITY * cos)
        acceleration = push / (self.cart_mass + self.pole_mass * sin**2)
        self.lean_rate += (GRAVITY * sin - acceleration * cos) / self.pole_length * PERIOD
        self.speed += acceleration * PERIOD
        self.lean += self.lean_rate * PERIOD
        self.position += self.speed * PERIOD
