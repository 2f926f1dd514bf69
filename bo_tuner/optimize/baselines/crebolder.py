"""Crebolder's (2018) Bayesian optimisation, and the hand-over to CMA-ES that section 5.1 suggests."""

import numpy as np
import torch
from botorch.acquisition import UpperConfidenceBound
from gpytorch.kernels import MaternKernel
from scipy.stats import rankdata
from torch import Tensor

from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, History, Problem, Proposal, ProposalContext, coordinates
from bo_tuner.optimize.acquisition_search import search
from bo_tuner.optimize.baselines.cma_es import Evolution
from bo_tuner.optimize.baselines.designs import maximin_latin_hypercube
from bo_tuner.optimize.baselines.paper_gp import PaperGp, log_lengths, starts

KAPPA = 0.5
TRIALS_BETWEEN_CHECKS = 10
LEAST_CORRELATION = 0.3
FOUNDERS = 4  # the best trials, from which CMA-ES starts


class MaternLcb(BaseStrategy):
    """A maximin Latin hypercube, then a Matern 3/2 kernel and a lower confidence bound."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._design = maximin_latin_hypercube(max(len(problem.space), 2), problem.space, problem.seed)

    def decide(self, context: ProposalContext) -> Proposal:
        if context.number < len(self._design) or len(context.trials) < 2:
            return Proposal(context.choose(context.allowed(self._design[context.number :][:1])))
        model = self.model(context.trials)
        model.expect(self._embed(context.pending))
        bound = UpperConfidenceBound(model, beta=KAPPA**2, maximize=False)

        def score(points: Array) -> Array:
            return np.asarray(bound(self._embed(points).unsqueeze(-2)) + model.offset) / model.scale

        point = context.choose(*search(score, context, starts(context)))
        return Proposal(point, model.prediction(self._embed(point[None])))

    def model(self, trials: History) -> PaperGp:
        trials = trials.modelled
        inputs = self._embed(trials.points)
        kernel = MaternKernel(nu=1.5, ard_num_dims=inputs.shape[1], **log_lengths())
        return PaperGp(kernel, inputs, trials.penalised, fitted=True)

    def _embed(self, points: Array) -> Tensor:
        return torch.as_tensor(coordinates(self.problem.space, points))


class Hybrid(MaternLcb):
    """Hands over for good at the first check where the last ten trials brought nothing, or the model is no guide."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._verdicts: dict[int, Evolution | None] = {}

    def decide(self, context: ProposalContext) -> Proposal:
        trials = context.trials
        for count in range(len(self._design) + TRIALS_BETWEEN_CHECKS, len(trials) + 1, TRIALS_BETWEEN_CHECKS):
            before = trials[:count]
            key = hash((before.points.tobytes(), before.penalised.tobytes()))
            if key not in self._verdicts:
                self._verdicts[key] = None if self._predicts(before) else self._successor(before)
            if evolution := self._verdicts[key]:
                return evolution.propose(context, trials[count:])
        return super().decide(context)

    def _predicts(self, trials: History) -> bool:
        if trials.order[0] < len(trials) - TRIALS_BETWEEN_CHECKS:
            return False
        model = self.model(trials)
        predicted, measured = (
            rankdata(model.costs - model.scale * model.process.leave_one_out()[0]),
            rankdata(model.costs),
        )
        return bool(np.ptp(predicted) and np.corrcoef(predicted, measured)[0, 1] >= LEAST_CORRELATION)

    def _successor(self, trials: History) -> Evolution:
        best = np.clip(trials.points[trials.order[:FOUNDERS]], 0, 1)
        mean = np.average(best, axis=0, weights=np.log(FOUNDERS + 0.5) - np.log(np.arange(1, FOUNDERS + 1)))
        return Evolution(mean, float(np.clip(np.sqrt(np.mean((best - mean) ** 2)), 0.05, 0.2)), self.problem.seed)
