"""`dog`, `trajnn` and their adjusted forms: Rai's GP on features from the simulator. They choose among its rows."""

import functools
from abc import abstractmethod

import numpy as np
import torch
from torch import Tensor

from bo_tuner.config import GAIT_SCORE
from bo_tuner.core import Array, Indices
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext, coordinates
from bo_tuner.optimize.baselines.paper_gp import PaperGp, is_time_to_fit, log_lengths
from bo_tuner.optimize.kernels import AdjustedKernel, Adjustment, FeatureKernel, Mismatch, TableFeatures
from bo_tuner.optimize.networks.trajectory import TrajectoryNetwork
from bo_tuner.optimize.table_rows import RowSampler, RowValues, Standardiser, columns, measured

CANDIDATES = 2048
MOST_MISMATCHES = 200


class Informed(BaseStrategy):
    """Features are standardised over the table, so that the paper's length scale of 1 suits any unit."""

    names: tuple[str, ...]
    standardise: Standardiser
    sampler: RowSampler

    def __init__(self, problem: Problem, adjustment: Adjustment | None) -> None:
        super().__init__(problem)
        assert problem.table is not None
        self.table, self._adjustment = problem.table, adjustment

    @abstractmethod
    def simulated(self, points: Array, rows: Indices | None = None) -> Array:
        """The features of these points, which are the table's `rows` if those are given."""

    def decide(self, context: ProposalContext) -> Proposal:
        trials = context.trials.modelled
        if not len(trials):
            # Without data every point has the same expected improvement.
            rows = context.rng.choice(self.problem.offered_rows, 64)
            return Proposal(context.choose(context.allowed(self.table.points[rows])))
        kernel, costs = self._kernel(context), trials.penalised

        def embed(points: Array, rows: Indices | None = None) -> Tensor:
            return kernel.embed(torch.as_tensor(points), torch.as_tensor(self.simulated(points, rows)))

        model = PaperGp(kernel.base_kernel, embed(trials.points), costs, is_time_to_fit(trials))
        model.expect(embed(context.pending))
        rows = self.sampler.draw(CANDIDATES, context.rng)
        if (inside := context.inside(self.table.points[rows])).any():
            rows = rows[inside]
            candidates = context.allowed(self.table.points[rows])
            inputs = embed(candidates, rows)
        else:
            candidates = context.random_points(32)
            inputs = embed(candidates)
        point = context.choose(candidates, model.log_expected_improvement(inputs, costs.min()))
        chosen = (candidates == point).all(axis=1)
        return Proposal(point, model.prediction(inputs[chosen][:1]) if chosen.any() else None)

    def _kernel(self, context: ProposalContext) -> FeatureKernel:
        def transform(x: Tensor) -> Tensor:
            return torch.as_tensor(self.simulated(x.numpy()))

        if self._adjustment is None:
            return FeatureKernel(transform, len(self.names), **log_lengths())
        recent = slice(-MOST_MISMATCHES, None)
        on_robot = measured(context.history[recent], self.names)
        known = ~np.isnan(on_robot).all(axis=1)
        points = context.trials.points[recent][known]
        # A feature that the robot does not report has no known mismatch.
        differences = np.nan_to_num(self.simulated(points) - self.standardise(on_robot[known]))
        model = Mismatch(self._position(points), torch.as_tensor(differences))

        def mismatch(x: Tensor) -> Tensor:
            return model(self._position(x.numpy()))

        return AdjustedKernel(transform, mismatch, len(self.names), self._adjustment, **log_lengths())

    def _position(self, points: Array) -> Tensor:
        return torch.as_tensor(coordinates(self.problem.space, points))


class GaitScore(Informed):
    """On the determinants-of-gait score (Rai eq. 1, 2). A point off the table has its nearest row's."""

    def __init__(self, problem: Problem, adjustment: Adjustment | None = None) -> None:
        super().__init__(problem, adjustment)
        self.names = (GAIT_SCORE,)
        scores = columns(self.table, self.names)
        self.standardise = Standardiser(scores)
        self._scores = self.standardise(scores)
        self.sampler = RowSampler(self._scores[problem.offered_rows], problem.offered_rows)
        self._of_rows = RowValues(self.table.points, self._scores[:, 0], elsewhere=np.nan)
        nearest = TableFeatures(self.table.points, self._scores)
        self._of_nearest = functools.cache(lambda *point: nearest(torch.tensor([point], dtype=torch.float64)).item())

    def simulated(self, points: Array, rows: Indices | None = None) -> Array:
        if rows is not None:
            return self._scores[rows]
        scores = self._of_rows(points)
        scores[np.isnan(scores)] = [self._of_nearest(*point) for point in points[np.isnan(scores)]]
        return scores[:, None]


class Trajectory(Informed):
    """On a network's prediction of the trajectory summaries (Rai eq. 3)."""

    def __init__(self, problem: Problem, adjustment: Adjustment | None = None) -> None:
        super().__init__(problem, adjustment)
        trained = TrajectoryNetwork(problem.space, self.table)
        self.names, self.standardise, self._network = self.table.summaries, trained.standardise, trained.network
        self.sampler = RowSampler(trained.targets[problem.offered_rows], problem.offered_rows)

    def simulated(self, points: Array, rows: Indices | None = None) -> Array:
        return self._network(coordinates(self.problem.space, points))
