"""What every strategy must respect when it chooses: bounds, `max_step`, and points tried, open or skipped."""

import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from bo_tuner.core import Array, BoTunerError, Mask, SearchSpace
from bo_tuner.optimize.history import History
from bo_tuner.optimize.strategy import Observation, Problem, Proposal
from bo_tuner.optimize.threads import one_thread

SAME_POINT = 1e-7
MOST_LISTED_POINTS = 4096
WORST_SCORE = -1e300


def step_limits(problem: Problem, history: Sequence[Observation]) -> tuple[Array, Array]:
    """The box in which a proposal may lie: the cube, or `max_step` around the best trial, or else the baseline.

    Choices have no order and stay free. An integer may always move by one, or it could never be tuned.
    """
    space = problem.space
    low, high = np.zeros(len(space)), np.ones(len(space))
    if problem.max_step is None:
        return low, high
    from bo_tuner.optimize.gp import recommend  # loads torch

    # As with `bo-tuner best`, a trial from before the bounds narrowed counts only if no other has succeeded.
    allowed = [trial for trial in history if np.all(np.abs(trial.point - 0.5) <= 0.5 + SAME_POINT)]
    best = recommend(space, allowed, problem.objective) if allowed else None
    successes = [trial for trial in history if not trial.fell]
    origin = allowed[best.index].point if best else successes[-1].point if successes else problem.baseline
    if origin is None:
        return low, high
    centre = space.snap(np.array(origin, dtype=float))
    low, high = np.maximum(centre - problem.max_step, 0.0), np.minimum(centre + problem.max_step, 1.0)
    for column, dimension in enumerate(space.dimensions):
        if dimension.choices:
            low[column], high[column] = 0.0, 1.0
        elif dimension.whole:
            first, now, last = dimension.from_unit([low[column], centre[column], high[column]])
            first += dimension.to_unit(first) < low[column]
            last -= dimension.to_unit(last) > high[column]
            ends = np.clip([min(first, now - 1), max(last, now + 1)], dimension.low, dimension.high)
            low[column], high[column] = dimension.to_unit(ends)
    return low, high


class ProposalContext:
    """The arguments of one proposal, with its own random numbers."""

    def __init__(
        self, problem: Problem, history: Sequence[Observation], pending: Sequence[Array], skipped: Sequence[Array]
    ) -> None:
        self.space: SearchSpace = problem.space
        self.history = history
        self.trials = History.of(self.space, history, problem.objective)
        self.pending = np.array(pending, dtype=float).reshape(-1, len(self.space))
        self.skipped = np.array(skipped, dtype=float).reshape(-1, len(self.space))
        self.number = len(history) + len(self.pending)  # of this proposal, from 0
        self.rng = np.random.default_rng([problem.seed, self.number, len(self.skipped)])
        self.low, self.high = step_limits(problem, history)

    def allowed(self, points: Array) -> Array:
        """The nearest points that may be tried."""
        return self.space.snap(np.clip(points, self.low, self.high))

    def inside(self, points: Array) -> Mask:
        return np.asarray(np.all((points >= self.low - SAME_POINT) & (points <= self.high + SAME_POINT), axis=-1))

    def random_points(self, count: int) -> Array:
        return self.space.snap(self.rng.uniform(self.low, self.high, (count, len(self.space))))

    def every_point(self) -> Array | None:
        """All that may be tried, in random order, if the space is discrete and small."""
        dimensions = self.space.dimensions
        if not all(dimension.whole for dimension in dimensions):
            return None
        ends = [d.from_unit([low, high]) for d, low, high in zip(dimensions, self.low, self.high, strict=True)]
        if math.prod(int(last - first) + 1 for first, last in ends) > MOST_LISTED_POINTS:
            return None
        axes = [d.to_unit(np.arange(first, last + 1)) for d, (first, last) in zip(dimensions, ends, strict=True)]
        return self.rng.permutation(np.array(list(itertools.product(*axes))))

    def choose(self, candidates: Array, scores: Array | None = None, repeat_penalty: float = math.inf) -> Array:
        """The best of these allowed points (without scores, the first), after a penalty for each earlier visit.

        By default a point comes again only when no new one can be found.
        """
        scores = np.zeros(len(candidates)) if scores is None else np.fmax(scores, WORST_SCORE)
        visited = np.vstack([self.trials.points, self.pending])
        order = np.argsort(-scores, kind="stable")
        best, best_rank = None, (math.inf, math.inf)
        for point, score in itertools.chain(zip(candidates[order], scores[order], strict=True), self._spares()):
            if _visits(point, self.skipped):
                continue
            visits = _visits(point, visited)
            rank = (visits, -score) if math.isinf(repeat_penalty) else (0, visits * repeat_penalty - score)
            if best is None or rank < best_rank:
                best, best_rank = point, rank
            if not visits:
                break
        if best is None:
            raise BoTunerError("every point that the bounds and optimizer.max_step allow has been skipped")
        return np.array(best)

    def _spares(self) -> Iterator[tuple[Array, float]]:
        listed = self.every_point()
        for point in self.random_points(256) if listed is None else listed:
            yield point, 2 * WORST_SCORE


def _visits(point: Array, points: Array) -> int:
    return int(np.count_nonzero(np.abs(points - point).max(axis=1) < SAME_POINT))


class BaseStrategy(ABC):
    """A strategy that decides on one thread, from a `ProposalContext`."""

    def __init__(self, problem: Problem) -> None:
        self.problem = problem

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        with one_thread():
            return self.decide(ProposalContext(self.problem, history, pending, skipped))

    @abstractmethod
    def decide(self, context: ProposalContext) -> Proposal: ...
