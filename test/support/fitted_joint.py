"""A user's project with a simulator of a joint, whose physics are unknown, and the robot that it stands for."""

import json
import runpy
import uuid

from bo_tuner import Study, Trace

CODE = """
import numpy as np
from bo_tuner import Trace

def joint(kp, kd, inertia=1.0, lag=0.02, strength=1.0, spring=0.0, **_):
    angle = speed = torque = 0.0
    log = []
    for _ in range(150):
        log.append((angle, speed, torque))
        torque += (max(min(kp * (1 - angle) - kd * speed, 60), -60) - torque) * 0.01 / (lag + 0.01)
        speed += 0.01 * (strength * torque - spring * angle) / inertia
        angle += 0.01 * speed
    return Trace.from_arrays(np.arange(150) / 100, **dict(zip(("angle", "speed", "torque"), np.transpose(log))))

def rollout(parameters, seed):
    {fault}
    return joint(**parameters)
"""
UNKNOWNS = {"inertia": {"min": 0.3, "max": 3, "log": True}, "lag": {"min": 0, "max": 0.1}}
PHYSICS = {"inertia": 1.7, "lag": 0.03}


class FittedJoint:
    def __init__(self, folder, fault="pass", unknowns=UNKNOWNS, trial=None, **keys):
        module = f"joint_{uuid.uuid4().hex}"
        (folder / f"{module}.py").write_text(CODE.format(fault=fault))
        self.joint = runpy.run_path(folder / f"{module}.py")["joint"]
        study = {
            "parameters": {"kp": {"min": 2, "max": 400, "log": True}, "kd": {"min": 0.5, "max": 60, "log": True}},
            "baseline": {"kp": 10, "kd": 8},
            "trial": {"duration": 1.49, "fall": {"limits": {"angle": [-1, 1.6]}}, "cost": "rms(angle - 1)"}
            | (trial or {}),
            "simulation": {"function": f"{module}:rollout", "samples": 64, "rollouts": 300, "unknowns": unknowns},
        }
        self.file, self.out = folder / "study.yaml", folder / "out"
        self.file.write_text(json.dumps(study | keys))

    def open(self, name="out"):
        return Study.open(self.file.with_name(name), self.file)

    def run(self, study, count, change=lambda trace: trace, **physics):
        for _ in range(count):
            trial = study.ask()
            known = study.config.under(trial.condition).known
            study.tell(trial.id, trace=change(self.joint(**trial.parameters, **PHYSICS | physics | known)))
        return study.trials


def with_gaps(trace):
    kept = (trace["angle"].time % 0.3 < 0.2) | (trace["angle"].time > 1.4)
    return Trace({name: (time[kept], values[kept]) for name, (time, values) in trace.items()})
