"""A step of a geared joint under PD control, with a delay. Overshooting by a quarter is a fall."""

import numpy as np

from bo_tuner.bench.plants.physics import STEP, Physics, actuate, clip
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome
from bo_tuner.system.jit import compiled

TICKS = 500
INERTIA, FRICTION, WEIGHT, MOST_TORQUE = 0.2, 0.1, 4.0, 25.0
TARGET, MOST_ANGLE = 1.0, 1.25
COST_NOISE = 0.01


@compiled
def _response(kp: float, kd: float, physics: Physics) -> tuple[float, float]:
    angle = speed = torque = peak = squared_error = 0.0
    commands = np.zeros(TICKS)
    for tick in range(TICKS):
        commands[tick] = clip(kp * (TARGET - angle) - kd * speed, MOST_TORQUE)
        torque = actuate(commands, tick, torque, 0.016, 0.02, physics)
        speed += STEP * (torque - FRICTION * speed - WEIGHT * np.sin(angle)) / INERTIA
        angle += STEP * speed
        peak, squared_error = max(peak, angle), squared_error + (TARGET - angle) ** 2
    return np.sqrt(squared_error / TICKS), peak


def step(gains: Array, seed: int) -> Outcome:
    error, peak = _response(gains[0], gains[1], Physics())
    if peak >= MOST_ANGLE:
        return Outcome.checked(None, True)
    noise = COST_NOISE * np.random.default_rng(seed).standard_normal()
    return Outcome.checked(error * (1 + noise), False, {"margin_angle": MOST_ANGLE - peak})


# Its baseline is the centre of the box.
JOINT = Plant(step, {"kp": (1.0, 200.0), "kd": (0.1, 20.0)}, 0.2065, (200**0.5, 2**0.5), scatter=0.0, log=True)
