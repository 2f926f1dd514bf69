"""`cost_prior`: `se` with a sparse GP of the simulated costs as its prior mean (Rai section 5.3.1)."""

import numpy as np
import torch
from gpytorch.kernels import RBFKernel

from bo_tuner.core import Array
from bo_tuner.optimize import Problem, Proposal, ProposalContext, one_thread
from bo_tuner.optimize.baselines.paper_gp import PaperGp, log_lengths
from bo_tuner.optimize.baselines.squared_exponential import SquaredExponential
from bo_tuner.optimize.networks.network import Learnt, learn_once

INDUCING_POINTS = 512
ROWS_AT_ONCE = 4096
BEST_ROWS = 256


class CostPrior(SquaredExponential):
    """It begins at the simulator's best, and learns how the robot's cost differs."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        table, rows = problem.table, problem.offered_rows
        assert table is not None
        costs = table.ranking.penalised
        self._best_rows = table.points[rows[np.argsort(costs[rows], kind="stable")[:BEST_ROWS]]]
        with one_thread():
            recipe = (INDUCING_POINTS, problem.space.dimensions)
            learnt = learn_once(table, "cost_prior", recipe, costs, lambda: self._learn(table.points, costs))
        self._offset = learnt.figures["offset"]
        self._inducing, self._weights = (torch.tensor(learnt.arrays[name]) for name in ("inducing", "weights"))
        self._kernel = RBFKernel(ard_num_dims=self._inducing.shape[1], **log_lengths()).double().requires_grad_(False)
        self._kernel.lengthscale = torch.tensor(learnt.arrays["lengths"])

    def decide(self, context: ProposalContext) -> Proposal:
        if len(context.trials):
            return super().decide(context)
        candidates = context.allowed(self._best_rows)
        return Proposal(context.choose(candidates, -self.prior_mean(candidates)))

    def prior_mean(self, points: Array) -> Array:
        return np.asarray(self._offset + self._kernel.forward(self.embed(points), self._inducing) @ self._weights)

    def starts(self, context: ProposalContext) -> Array:
        return np.vstack([self._best_rows, super().starts(context)])

    def _learn(self, points: Array, costs: Array) -> Learnt:
        """Subset of regressors (Rasmussen and Williams, section 8.3.1), with hyperparameters from the subset."""
        order, rng = np.argsort(costs, kind="stable"), np.random.default_rng(0)
        # Half of the subset is the best rows, or rare successes would be smoothed away.
        half = INDUCING_POINTS // 2
        subset = np.concatenate([order[:half], rng.permutation(order[half:])[:half]])
        inducing = self.embed(points[subset])
        kernel, offset = RBFKernel(ard_num_dims=inducing.shape[1], **log_lengths()), float(costs.mean())
        model = PaperGp(kernel, inducing, costs[subset], fitted=True)
        normal = max(model.noise / model.variance, 1e-4) * kernel.forward(inducing, inducing)
        projected = torch.zeros(len(subset), dtype=torch.float64)
        for start in range(0, len(points), ROWS_AT_ONCE):
            cross = kernel.forward(inducing, self.embed(points[start : start + ROWS_AT_ONCE]))
            normal += cross @ cross.T
            projected += cross @ torch.as_tensor(costs[start : start + ROWS_AT_ONCE] - offset)
        normal.diagonal().add_(1e-10 * normal.diagonal().mean())
        arrays = {"inducing": inducing, "weights": torch.linalg.solve(normal, projected), "lengths": kernel.lengthscale}
        return Learnt({name: values.numpy() for name, values in arrays.items()}, {"offset": offset})
