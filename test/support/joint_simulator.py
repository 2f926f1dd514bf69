"""A user's simulator of a joint with a payload, and a study with metrics, a requirement and conditions."""

import copy

import numpy as np

from bo_tuner import Trace

STUDY = {
    "parameters": {"kp": {"min": 5, "max": 200, "log": True}, "kd": {"min": 0.5, "max": 20, "step": 0.25}},
    "constraints": ["kp >= 4 * kd"],
    "baseline": {"kp": 12, "kd": 2},
    "optimizer": {"trials": 14},
    "trial": {
        "duration": 2,
        "metrics": {"error": "rms(angle - 1)", "peak": "max(abs(torque))"},
        "cost": "error + peak / 10000",
        "require": {"peak": [None, 60]},
        "fall": {"limits": {"angle": [-1, 1.9]}},
    },
    "conditions": {"empty": {}, "loaded": {"prompt": "Strap on 1 kg", "known": {"payload": 1}}},
    "simulation": {"function": "support.joint_simulator:rollout", "samples": 64},
}


def study(**sections):
    """A section that is given as None is left out, and a mapping is laid over the section's keys."""
    content = copy.deepcopy(STUDY)
    for name, section in sections.items():
        content[name] = content.get(name, {}) | section if isinstance(section, dict) else section
    return {name: section for name, section in content.items() if section is not None}


def rollout(parameters, seed):
    assert parameters["kp"] >= 4 * parameters["kd"]
    angle = speed = 0.0
    rows = []
    for _ in range(201):
        torque = parameters["kp"] * (1 - angle) - parameters["kd"] * speed
        rows.append((angle, torque))
        speed += 0.01 * torque / (0.5 + 0.5 * parameters.get("payload", 0))
        angle += 0.01 * speed
    angles, torques = np.transpose(rows)
    return Trace.from_arrays(np.arange(201) / 100, angle=angles, torque=torques)


def numbers(parameters, seed):
    trace = rollout(parameters, seed)
    return {"error": np.sqrt(np.mean((trace["angle"].values - 1) ** 2)), "peak": np.abs(trace["torque"].values).max()}
