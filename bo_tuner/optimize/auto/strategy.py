"""`auto`: models of falling, of cost and of each requirement, and a simulator that counts while it is right."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext, one_thread
from bo_tuner.optimize.auto.first_success import find_first_success
from bo_tuner.optimize.auto.improvement import improve
from bo_tuner.optimize.auto.leaps import Leaps
from bo_tuner.optimize.gp import ModelInputs, RequirementModel
from bo_tuner.optimize.networks.emulator import Emulator
from bo_tuner.optimize.networks.simulated_excess import SimulatedExcess

SHORTLIST = 4000
DRAWS_FROM_SHORTLIST = 1000
COST_IN_SHORTLIST = 0.2  # probits of margin that one deviation of simulated cost is worth
EXCESS_IN_SHORTLIST = 10.0  # and that lying a whole limit beyond a requirement is


class Auto(BaseStrategy):
    """It explores until a trial succeeds, and then improves on the best."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._shortlist, emulator = np.empty((0, len(problem.space))), None
        self._excess: SimulatedExcess | None = None
        if (table := problem.table) is not None:
            with one_thread():
                emulator = Emulator(problem.space, table)
                if table.excess is not None and np.isfinite(table.excess[~table.ranking.fell]).any():
                    self._excess = SimulatedExcess(problem.space, table, problem.objective)
            rows = problem.offered_rows
            outputs = emulator.row_outputs[rows]
            badness = COST_IN_SHORTLIST * outputs[:, 1] - emulator.feasibility_prior(outputs)
            if self._excess and table.excess is not None:
                badness += EXCESS_IN_SHORTLIST * np.fmax(self._excess.scale(table.excess[rows]), 0.0).sum(axis=1)
            self._shortlist = table.points[rows[np.argsort(badness, kind="stable")[:SHORTLIST]]]
        self._inputs = ModelInputs(problem.space, emulator, problem.objective)
        self._wary_inputs = ModelInputs(problem.space, emulator, problem.objective, can_fall=True)
        self._leaps = Leaps(problem, self._inputs) if emulator and emulator.knows_cost else None

    def decide(self, context: ProposalContext) -> Proposal:
        trials, promising = context.trials, self._promising_rows(context)
        requirements = RequirementModel(self._inputs, trials.modelled, self._excess)
        if (trials.by_point(context.objective) if self._inputs.has_conditions else trials).fell.all():
            return find_first_success(context, self._inputs, requirements, promising)
        inputs = self._wary_inputs if trials.can_fall else self._inputs
        return improve(context, inputs, requirements, promising, self._leaps)

    def _promising_rows(self, context: ProposalContext) -> Array:
        """Drawn log-uniformly by rank: nearly all of the best, and a thinning share of the rest."""
        ranks = np.unique(((len(self._shortlist) + 1) ** context.rng.random(DRAWS_FROM_SHORTLIST)).astype(int)) - 1
        return context.allowed(self._shortlist[ranks[ranks < len(self._shortlist)]])
