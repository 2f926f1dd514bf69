"""`se`: Rai's uninformed baseline."""

import numpy as np
import torch
from gpytorch.kernels import RBFKernel
from torch import Tensor

from bo_tuner.optimize.coordinates import UNIT_VARIANCE, coordinates
from bo_tuner.optimize.models.neighbourhood import modelled
from bo_tuner.optimize.paper.dense_gp import log_lengths
from bo_tuner.optimize.paper.rai import expected_improvement, paper_model, starts
from bo_tuner.optimize.search import search
from bo_tuner.optimize.situation import BaseStrategy, Situation
from bo_tuner.optimize.strategy import Proposal
from bo_tuner.spec.trace import Array


class SquaredExponential(BaseStrategy):
    def decide(self, situation: Situation) -> Proposal:
        trials = modelled(situation.trials)
        if not len(trials):
            return Proposal(situation.choose(situation.random_points(1)))
        inputs, costs = self.embed(trials.points), trials.penalised
        kernel = RBFKernel(ard_num_dims=inputs.shape[1], **log_lengths())
        model = paper_model(kernel, inputs, costs - self.prior_mean(trials.points), not trials.fell.all())
        model.expect(self.embed(situation.pending))

        def score(points: Array) -> Array:
            return expected_improvement(model, self.embed(points), costs.min() - self.prior_mean(points))

        if model.fitted:
            point = situation.choose(*search(score, situation, self.starts(situation), climb=False))
        else:
            # The authors choose from a grid. A finer search of an unfitted model would only reach the box's corners.
            grid = situation.allowed(self.starts(situation))
            point = situation.choose(grid, score(grid))
        return Proposal(point, model.prediction(self.embed(point[None]), float(self.prior_mean(point[None])[0])))

    def embed(self, points: Array) -> Tensor:
        """Standardised, as the informed kernels' features are, since the paper starts all length scales at 1."""
        return torch.as_tensor(coordinates(self.problem.space, points) * UNIT_VARIANCE)

    def prior_mean(self, points: Array) -> Array:
        return np.zeros(len(points))

    def starts(self, situation: Situation) -> Array:
        return starts(situation)
