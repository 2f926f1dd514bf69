"""`auto`: separate models of falling and of cost, and a simulator that counts for as long as it is right."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext, one_thread
from bo_tuner.optimize.auto.first_success import find_first_success
from bo_tuner.optimize.auto.improvement import improve
from bo_tuner.optimize.auto.leaps import Leaps
from bo_tuner.optimize.gp import ModelInputs
from bo_tuner.optimize.networks.emulator import Emulator

SHORTLIST = 4000
DRAWS_FROM_SHORTLIST = 1000
COST_IN_SHORTLIST = 0.2  # probits of margin that one deviation of simulated cost is worth


class Auto(BaseStrategy):
    """It explores until a trial succeeds, and then improves on the best."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._shortlist, emulator = np.empty((0, len(problem.space))), None
        if problem.table is not None:
            with one_thread():
                emulator = Emulator(problem.space, problem.table)
            outputs = emulator.row_outputs[problem.offered_rows]
            order = np.argsort(COST_IN_SHORTLIST * outputs[:, 1] - emulator.feasibility_prior(outputs), kind="stable")
            self._shortlist = problem.table.points[problem.offered_rows[order[:SHORTLIST]]]
        self._inputs = ModelInputs(problem.space, emulator)
        self._leaps = Leaps(problem, self._inputs) if emulator and emulator.knows_cost else None

    def decide(self, context: ProposalContext) -> Proposal:
        promising = self._promising_rows(context)
        if context.trials.fell.all():
            return find_first_success(context, self._inputs, promising)
        return improve(context, self._inputs, promising, self._leaps)

    def _promising_rows(self, context: ProposalContext) -> Array:
        """Drawn log-uniformly by rank: nearly all of the best, and a thinning share of the rest."""
        ranks = np.unique(((len(self._shortlist) + 1) ** context.rng.random(DRAWS_FROM_SHORTLIST)).astype(int)) - 1
        return context.allowed(self._shortlist[ranks[ranks < len(self._shortlist)]])
