"""A user's project folder, with a simulator that notes each call."""

import sys
import textwrap
import uuid

from bo_tuner.config.loader import load_config

BOWL = """
def result(parameters, seed):
    gain = parameters["gain"]
    return {"cost": None if gain > 0.8 else (gain - 0.3) ** 2, "fell": gain > 0.8, "tilt": 2 * gain}
"""

# A first-order lag that reaches `gain`, sampled 3,001 times. It tips over at 0.9.
LAG = """
import numpy as np
from bo_tuner import Trace

def result(parameters, seed):
    time = np.arange(3001) / 1000
    level = parameters["gain"] * (1 - np.exp(-time)) * 1.2
    return Trace.from_arrays(time, level=level, ripple=level + 0.01 * (-1) ** np.arange(3001))
"""

_NOTING = """
from pathlib import Path

def rollout(parameters, seed):
    with Path(__file__).with_name("calls").open("a") as calls:
        print(seed, file=calls)
    return result(parameters, seed)
"""


class Project:
    def __init__(self, folder, code=BOWL, trial="{}", samples=16):
        self.folder, self.module = folder, f"sim_{uuid.uuid4().hex}"  # one process imports a name only once
        self.study = folder / "study.yaml"
        self.study.write_text(
            f"parameters: {{gain: {{min: 0, max: 1}}, damping: {{min: 1, max: 100, log: true}}, offset: 2}}\n"
            f"trial: {trial}\n"
            f"simulation: {{function: '{self.module}:rollout', samples: {samples}}}\n"
        )
        self.write_simulator(code)

    def write_simulator(self, code):
        (self.folder / f"{self.module}.py").write_text(textwrap.dedent(code) + _NOTING)
        sys.modules.pop(self.module, None)

    def config(self, *overrides):
        return load_config(self.study, overrides)

    def take_calls(self):
        """The seeds of the calls since this was last asked."""
        calls = self.folder / "calls"
        seeds = sorted(map(int, calls.read_text().split())) if calls.exists() else []
        calls.unlink(missing_ok=True)
        return seeds
