# pendulum.py
import numpy as np

from bo_tuner import Trace


def rollout(parameters, seed):
    gravity = np.random.default_rng(seed).uniform(18, 22)  # per unit of length
    time, angles = np.arange(300) * 0.01, [0.2]
    rate = torque = 0.0
    for _ in time[1:]:
        rate += 0.01 * (gravity * np.sin(angles[-1]) + torque)
        torque = np.clip(-parameters["kp"] * angles[-1] - parameters["kd"] * rate, -15, 15)
        angles.append(angles[-1] + 0.01 * rate)
    return Trace.from_arrays(time, tilt=angles)
