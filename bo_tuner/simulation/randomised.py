"""A simulator whose unknowns are drawn from their ranges, as they are before any trial."""

import math
from dataclasses import asdict
from typing import Any

import numpy as np
from scipy.stats import qmc

from bo_tuner.core import InputError, Outcome, Parameters, SearchSpace, Trace
from bo_tuner.simulation.simulator import Simulator
from bo_tuner.simulation.time_limit import OvertimeError
from bo_tuner.system import log

DRAWS = 64  # few, since a robot's plant takes as long to build as to run
TRIES = 3


class Randomised(Simulator):
    """A rollout's seed picks its physics. With `plant_seed`, all have the same, and it stands in for one robot."""

    def __init__(self, simulator: Simulator, unknowns: SearchSpace, plant_seed: int | None = None) -> None:
        self._simulator, self._unknowns, self._plant_seed = simulator, unknowns, plant_seed
        self.kept_samples, self.kept_samples_of_a_fall = simulator.kept_samples, simulator.kept_samples_of_a_fall
        self.keeps_every_digit = simulator.keeps_every_digit
        self._draws = [unknowns.decode(point) for point in qmc.Sobol(len(unknowns), seed=0).random(DRAWS)]
        self._hanging: set[int] = set()
        self._has_warned = False

    def describe(self) -> dict[str, Any]:
        return self._simulator.describe() | {"unknowns": [asdict(each) for each in self._unknowns.dimensions]}

    def run(
        self, parameters: Parameters, seed: int, cut_off: float = math.inf, with_joints: bool = False
    ) -> Trace | Outcome:
        """Odd physics may break a simulator. Its error counts only if it also comes in the middle of the ranges."""
        rng = np.random.default_rng(seed if self._plant_seed is None else self._plant_seed)
        for draw in rng.integers(DRAWS, size=TRIES):
            try:
                if draw not in self._hanging:
                    return self._simulator.run(parameters | self._draws[draw], seed, cut_off, with_joints)
            except InputError as error:
                self._hanging |= {draw} if isinstance(error.__cause__, OvertimeError) else set()
                if not self._has_warned:
                    log.warning("%s\nWhere it fails like this, other values of the unknowns are drawn.", error)
                self._has_warned = True
        middle = self._unknowns.decode(np.full(len(self._unknowns), 0.5))
        return self._simulator.run(parameters | middle, seed, cut_off, with_joints)
