"""Intelligent Trial and Error (Cully et al. 2015) on a map of duty factors, as Rai section 5.3.1 adapts it."""

import numpy as np
import torch
from botorch.acquisition import UpperConfidenceBound
from gpytorch.kernels import MaternKernel

from bo_tuner.config import DUTY_FACTORS
from bo_tuner.core import Array, Indices, Mask
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext
from bo_tuner.optimize.baselines.paper_gp import PaperGp, log_lengths
from bo_tuner.optimize.proposal_context import SAME_POINT
from bo_tuner.optimize.table_rows import columns, measured

LEVELS = 21
KEPT_PER_CELL = 5
# From Cully's code, for a performance of about 0 to 1.
LENGTH = 0.4
KAPPA = 0.05
NOISE = 0.001
MOST_TRIALS = 500


def draw_map(duty: Array, costs: Array, fell: Mask, rng: np.random.Generator) -> Indices:
    """For each filled cell, one of its best five rows. A cell with a success never gives a fall."""
    cells = np.rint(np.clip(duty, 0, 1) * (LEVELS - 1)).astype(int) @ [LEVELS, 1]
    order = np.lexsort((costs, cells))
    groups = np.split(order, np.flatnonzero(np.diff(cells[order])) + 1)
    best = [group[:KEPT_PER_CELL] for group in groups]
    return np.array([rng.choice(rows[fell[rows] == fell[rows[0]]]) for rows in best])


class TrialAndError(BaseStrategy):
    """A lower confidence bound over the map's cells, with or without their simulated costs as prior."""

    def __init__(self, problem: Problem, cost_prior: bool = True) -> None:
        super().__init__(problem)
        table, rows = problem.table, problem.offered_rows
        assert table is not None
        ranking = table.ranking[rows]
        duty, costs = columns(table, DUTY_FACTORS)[rows], ranking.penalised
        rng = np.random.default_rng(problem.seed)
        cells = rng.permutation(draw_map(duty, costs, ranking.fell, rng))
        self._points, self._duty = problem.space.snap(table.points[rows[cells]]), duty[cells]
        self._lowest, self._range = costs[cells].min(), np.ptp(costs[cells]) or 1.0
        scaled = (costs[cells] - self._lowest) / self._range
        self._prior = scaled if cost_prior else np.full(len(cells), scaled.mean())

    def decide(self, context: ProposalContext) -> Proposal:
        trials = context.trials[-MOST_TRIALS:]
        duty = measured(context.history[-MOST_TRIALS:], DUTY_FACTORS)
        prior = np.full(len(trials), self._prior.mean())
        for index, point in enumerate(trials.points):
            # A trial from the map counts at its cell. Any other, such as a baseline, counts where it was measured.
            if len(cell := np.flatnonzero(np.abs(self._points - point).max(axis=1) < SAME_POINT)):
                duty[index], prior[index] = self._duty[cell[0]], self._prior[cell[0]]
        placed, scores = np.isfinite(duty).all(axis=1), -self._prior
        if placed.any():
            costs = (trials.penalised - self._lowest) / self._range
            costs = np.where(trials.fell & (np.isnan(trials.costs)), np.maximum(costs, 1.0), costs)
            kernel = MaternKernel(nu=2.5, **log_lengths()).double()
            kernel.lengthscale = LENGTH
            model = PaperGp(kernel, torch.as_tensor(duty[placed]), (costs - prior)[placed], fitted=False, noise=NOISE)
            bound = UpperConfidenceBound(model, beta=KAPPA**2, maximize=False)
            scores = scores + bound(torch.as_tensor(self._duty).unsqueeze(-2)).numpy()
        scores = scores - 1e6 * ~context.inside(self._points)
        return Proposal(context.choose(context.allowed(self._points), scores))
