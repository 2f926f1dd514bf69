"""Strategies that do not learn from trials."""

import numpy as np
from scipy.spatial.distance import pdist
from scipy.stats import qmc

from bo_tuner.core import Array, SearchSpace
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext

DESIGNS_COMPARED = 50
LARGEST_MAXIMIN_DESIGN = 500


def maximin_latin_hypercube(count: int, space: SearchSpace, seed: int) -> Array:
    """Of many Latin hypercubes, the one whose closest two points are furthest apart."""
    sampler = qmc.LatinHypercube(len(space), seed=np.random.default_rng(seed))
    if not 1 < count <= LARGEST_MAXIMIN_DESIGN:
        return space.spread(sampler.random(count))
    return space.spread(max((sampler.random(count) for _ in range(DESIGNS_COMPARED)), key=lambda d: pdist(d).min()))


class Random(BaseStrategy):
    """Uniform points."""

    def decide(self, context: ProposalContext) -> Proposal:
        return Proposal(context.choose(context.random_points(1)))


class LatinHypercube(BaseStrategy):
    """One design for the whole budget."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._design = maximin_latin_hypercube(problem.trials, problem.space, problem.seed)

    def decide(self, context: ProposalContext) -> Proposal:
        return Proposal(context.choose(context.allowed(self._design[context.number :][:1])))


class SimulatorRanking(BaseStrategy):
    """The simulator's best points, in order. A repeated point counts by its mean."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        table, rows = problem.table, problem.offered_rows
        assert table is not None
        self._points, ranking = table.points, table.ranking[rows]
        # Equal points have equal projections, and sorting numbers is far quicker than sorting rows.
        projection = np.einsum("ij,j->i", table.points, np.random.default_rng(0).random(len(problem.space)))[rows]
        _, first, group, counts = np.unique(projection, return_index=True, return_inverse=True, return_counts=True)
        costs = np.bincount(group, ranking.penalised) / counts
        self._ranking = rows[first[np.lexsort((costs, np.bincount(group, ranking.fell) / counts))]]

    def decide(self, context: ProposalContext) -> Proposal:
        best = self._points[self._ranking[: 4 * (context.number + len(context.skipped)) + 1024]]
        return Proposal(context.choose(context.allowed(best), context.inside(best).astype(float)))
