"""How long after a trial the next can start, over ROS with `auto`, in a new study and in a long one.

PYTHONPATH=test python benchmarks/operator_wait.py
"""

import tempfile
import time
from pathlib import Path

import numpy as np
from support.ros import Lab, open_lab
from support.stand_ins import JOINT_STUDY, Joint

from bo_tuner import Study
from bo_tuner.core import Outcome

TRIALS = 15
FURTHER_PARAMETERS = [f"extra_{n}" for n in range(36)]  # for 40 in all
ROWS = 20_000


def waits(lab: Lab, earlier: int) -> list[float]:
    """From the end of a trial's motion, in s."""
    joint, rng = lab.add(Joint(lab.context)), np.random.default_rng(0)
    joint.declare_parameters("", [(name, 0.5) for name in FURTHER_PARAMETERS])
    (lab.folder / "model.py").write_text("def rollout(p, seed):\n    return {'cost': p['gains.knee.p']}\n")
    sections = {
        "parameters": JOINT_STUDY["parameters"] | {name: {"min": 0, "max": 1} for name in FURTHER_PARAMETERS},
        "optimizer": {"trials": TRIALS + 1},
        "trial": JOINT_STUDY["trial"] | {"duration": 1},
        "simulation": {"function": "model:rollout", "samples": ROWS},
    }
    file = lab.write_study(JOINT_STUDY | sections)
    with Study.open(lab.folder / "out", file) as study:
        for point in rng.random((earlier, len(study.config.space))):
            parameters = study.config.space.decode(point)
            study.add(parameters, Outcome.checked(parameters["gains.knee.p"] / 100, bool(point[-1] > 0.8)))
    lab.run(file)
    found = []
    for _ in range(TRIALS):
        trial_id = lab.start()
        lab.await_state("awaiting the operator", trial_id + 1)
        found.append(time.monotonic() - joint.stopped_at)
    return found


if __name__ == "__main__":
    for count in (0, 1000):
        with tempfile.TemporaryDirectory() as folder, open_lab(Path(folder)) as opened:
            seconds = waits(opened, count)
        print(f"After {count} trials: median {np.median(seconds):.2f} s, longest {max(seconds):.2f} s")
