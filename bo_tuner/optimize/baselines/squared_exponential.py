"""`se`: Rai's uninformed baseline."""

import numpy as np
import torch
from gpytorch.kernels import RBFKernel
from torch import Tensor

from bo_tuner.core import Array
from bo_tuner.optimize import UNIT_VARIANCE, BaseStrategy, Proposal, ProposalContext, coordinates
from bo_tuner.optimize.acquisition_search import search
from bo_tuner.optimize.baselines.paper_gp import PaperGp, is_time_to_fit, log_lengths, starts


class SquaredExponential(BaseStrategy):
    """Expected improvement, under a squared-exponential kernel on the parameters."""

    def decide(self, context: ProposalContext) -> Proposal:
        trials = context.trials.modelled
        if not len(trials):
            return Proposal(context.choose(context.random_points(1)))
        inputs, costs = self.embed(trials.points), trials.penalised
        kernel = RBFKernel(ard_num_dims=inputs.shape[1], **log_lengths())
        model = PaperGp(kernel, inputs, costs - self.prior_mean(trials.points), is_time_to_fit(trials))
        model.expect(self.embed(context.pending))

        def score(points: Array) -> Array:
            return model.log_expected_improvement(self.embed(points), costs.min() - self.prior_mean(points))

        if model.fitted:
            point = context.choose(*search(score, context, self.starts(context), climb=False))
        else:
            # The authors choose from a grid. A finer search of an unfitted model would only reach the box's corners.
            grid = context.allowed(self.starts(context))
            point = context.choose(grid, score(grid))
        return Proposal(point, model.prediction(self.embed(point[None]), float(self.prior_mean(point[None])[0])))

    def embed(self, points: Array) -> Tensor:
        """Standardised, as the informed kernels' features are, since the paper starts all length scales at 1."""
        return torch.as_tensor(coordinates(self.problem.space, points) * UNIT_VARIANCE)

    def prior_mean(self, points: Array) -> Array:
        return np.zeros(len(points))

    def starts(self, context: ProposalContext) -> Array:
        return starts(context)
