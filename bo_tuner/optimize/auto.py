"""`auto`: separate models of falling and of cost, and a simulator that counts for as long as it is right.

docs/auto.md explains the design.
"""

from dataclasses import replace

import numpy as np

from bo_tuner.optimize.first_walk import find_first_walk
from bo_tuner.optimize.improving import improve
from bo_tuner.optimize.leaps import Leaps
from bo_tuner.optimize.models.design import DESIGN
from bo_tuner.optimize.models.emulator import Emulator
from bo_tuner.optimize.models.inputs import Inputs, promise
from bo_tuner.optimize.situation import BaseStrategy, Situation
from bo_tuner.optimize.strategy import Problem, Proposal
from bo_tuner.optimize.threads import one_thread
from bo_tuner.spec.trace import Array

SHORTLIST = 4000
DRAWS_FROM_SHORTLIST = 1000
COST_IN_SHORTLIST = 0.2  # probits of margin that one deviation of simulated cost is worth


class Auto(BaseStrategy):
    def __init__(self, problem: Problem, without: str = "") -> None:
        """`without` names a part of the design to turn off, for the ablation."""
        super().__init__(problem)
        self._design = replace(DESIGN, **{without: False}) if without else DESIGN
        self._shortlist = np.empty((0, len(problem.space)))
        emulator = None
        if problem.table is not None:
            with one_thread():
                emulator = Emulator(problem.space, problem.table, self._design)
            rows = problem.offered_rows
            outputs = emulator.row_outputs[rows]
            cost = COST_IN_SHORTLIST * self._design.simulated_cost * outputs[:, 1]
            order = np.argsort(cost - promise(emulator, outputs, self._design), kind="stable")
            self._shortlist = problem.table.points[rows[order[:SHORTLIST]]]
        self._inputs = Inputs(problem.space, emulator)
        may_leap = emulator and emulator.knows_cost and self._design.leaps and self._design.simulated_cost
        self._leaps = Leaps(problem, self._inputs) if may_leap else None

    def decide(self, situation: Situation) -> Proposal:
        promising = self._promising_rows(situation)
        if situation.trials.fell.all():
            return find_first_walk(situation, self._inputs, promising, self._design)
        return improve(situation, self._inputs, promising, self._leaps, self._design)

    def _promising_rows(self, situation: Situation) -> Array:
        """Drawn log-uniformly by rank: nearly all of the best, and a thinning share of the rest."""
        ranks = np.unique(((len(self._shortlist) + 1) ** situation.rng.random(DRAWS_FROM_SHORTLIST)).astype(int)) - 1
        return situation.allowed(self._shortlist[ranks[ranks < len(self._shortlist)]])
