"""The planar walker of DeepMind's control suite, which squats and is pushed. Tipping or sinking is a fall."""

import functools
import os
from typing import Any

import mujoco
import numpy as np

from bo_tuner.bench.libraries import library
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome

# Torques are shares of each motor's most.
USUAL = {
    "hip_gain": 2.0,
    "hip_damping": 0.05,
    "knee_gain": 4.0,
    "knee_damping": 0.05,
    "ankle_gain": 6.0,
    "ankle_damping": 0.05,
    "tilt_gain": 0.5,
    "tilt_damping": 0.05,
    "sway_gain": 5.0,
    "sway_damping": 2.0,
}
STEPS_PER_COMMAND, COMMANDS = 2, 600
STRIDE = np.array([0.25, 0.0, -0.25, -0.15, 0.0, 0.15])  # hip, knee and ankle of each leg, in rad
SQUAT = np.tile([0.3, -0.6, 0.3], 2)
PUSH, PUSHED = 50.0, range(300, 340)  # N, and the commands during which it lasts
MOST_TILT, MOST_SINKING = 0.5, 0.3
SPEED_NOISE = 0.1  # rad/s
EFFORT_WEIGHT = 0.2


@functools.cache
def _model() -> Any:
    os.environ.setdefault("MUJOCO_GL", "off")
    return mujoco.MjModel.from_xml_string(*library("dm_control.suite.walker").get_model_and_assets())


def squat(gains: Array, seed: int) -> Outcome:
    model, rng = _model(), np.random.default_rng(seed)
    data, squares, tilted = mujoco.MjData(model), np.zeros(2), 0.0
    stiffness, damping = np.tile(gains[0:6:2], 2), np.tile(gains[1:6:2], 2)
    position, speed, torques = data.qpos, data.qvel, data.ctrl
    position[3:], position[0] = STRIDE, -0.01
    push, noise = PUSH * rng.uniform(-1, 1), SPEED_NOISE * rng.standard_normal((COMMANDS, 6))
    postures = STRIDE + np.outer(np.sin(np.linspace(0, 2 * np.pi, COMMANDS)) ** 2, SQUAT)
    for tick, posture in enumerate(postures):
        errors = posture - position[3:]
        wanted = stiffness * errors - damping * (speed[3:] + noise[tick])
        wanted[0::3] -= gains[6] * position[2] + gains[7] * speed[2]
        wanted[2::3] -= gains[8] * position[1] + gains[9] * speed[1]
        torques[:] = wanted.clip(-1.0, 1.0)
        data.xfrc_applied[1, 0] = push * (tick in PUSHED)
        mujoco.mj_step(model, data, STEPS_PER_COMMAND)
        squares += errors @ errors + position[2] ** 2 + position[1] ** 2, torques @ torques
        tilted = max(tilted, abs(position[2]))
        if not (tilted < MOST_TILT and position[0] > -MOST_SINKING):
            return Outcome.checked(None, True)
    error, effort = np.sqrt(squares / COMMANDS)
    return Outcome.checked(error + EFFORT_WEIGHT * effort, False, {"margin_tilt": MOST_TILT - tilted})


WALKER = Plant(
    squat, {name: (0.0, 2.0 if gain < 0.1 else 50.0) for name, gain in USUAL.items()}, 0.1348, tuple(USUAL.values())
)
