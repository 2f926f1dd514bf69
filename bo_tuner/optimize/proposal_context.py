"""What every strategy must respect: bounds, constraints, `max_step`, and points tried, open or skipped."""

import functools
import itertools
import math
from abc import ABC, abstractmethod
from collections.abc import Iterator, Sequence

import numpy as np

from bo_tuner.core import Array, BoTunerError, Mask
from bo_tuner.optimize.coordinates import Stretch
from bo_tuner.optimize.history import MOST_MODELLED, History
from bo_tuner.optimize.strategy import Observation, Problem, Proposal
from bo_tuner.optimize.threads import one_thread

SAME_POINT = 1e-7
MOST_LISTED_POINTS = 4096
MOST_VISITS = 3  # of a point, while any other has had fewer
WORST_SCORE = -1e300
# Around a skipped point, as a share of each range. It grows with each repeat, but over no trial that ran.
SHUNNED_RADIUS, SHUNNED_GROWTH, WIDEST_SHUNNED = 0.025, 1.6, 0.5
PRICE_OF_SHUNNED = 1e6


def step_limits(problem: Problem, history: Sequence[Observation]) -> tuple[Array, Array]:
    """The box in which a proposal may lie: the cube, or `max_step` around the best trial, or else the baseline.

    Categories have no order and stay free. A value on a grid may always move by one, or it could never be tuned.
    """
    space = problem.space
    low, high = np.zeros(len(space)), np.ones(len(space))
    if problem.max_step is None:
        return low, high
    from bo_tuner.optimize.gp import recommend  # loads torch

    # As with `bo-tuner best`, a trial from before the bounds narrowed counts only if no other has succeeded.
    allowed = [trial for trial in history if np.all(np.abs(trial.point - 0.5) <= 0.5 + SAME_POINT)]
    allowed = [trial for trial in allowed if space.feasible(trial.point)]
    best = recommend(space, allowed, problem.objective, provisional=True) if allowed else None
    successes = [trial for trial in history if not trial.fell]
    origin = allowed[best.index].point if best else successes[-1].point if successes else problem.baseline
    if origin is None:
        return low, high
    centre = space.snap(np.array(origin, dtype=float))
    low, high = np.maximum(centre - problem.max_step, 0.0), np.minimum(centre + problem.max_step, 1.0)
    for column, dimension in enumerate(space.dimensions):
        if dimension.is_categorical:
            low[column], high[column] = 0.0, 1.0
        elif dimension.spacing:
            first, last = dimension.moved([low[column], high[column]], 0)
            first, last = dimension.moved([first, last], [int(first < low[column]), -int(last > high[column])])
            below, above = dimension.moved(centre[column], [-1, 1])
            low[column], high[column] = min(first, below), max(last, above)
    return low, high


class ProposalContext:
    """The arguments of one proposal, with its own random numbers."""

    def __init__(
        self, problem: Problem, history: Sequence[Observation], pending: Sequence[Array], skipped: Sequence[Array]
    ) -> None:
        self.space, self.objective = problem.space, problem.objective
        self.history, self.stretch, self.max_risk = history, Stretch(problem.space), problem.max_risk
        self.trials = History.of(self.space, history, problem.objective)
        self.pending = np.array(pending, dtype=float).reshape(-1, len(self.space))
        self.skipped = np.array(skipped, dtype=float).reshape(-1, len(self.space))
        self.number = len(history) + len(self.pending)  # of this proposal, from 0
        # The trials that the budget has left, with this one. Past its end, another budget is taken to follow.
        self.remaining = problem.trials - (self.number - sum(trial.is_extra for trial in history)) % problem.trials
        self.budget = problem.trials
        self.rng = np.random.default_rng([problem.seed, self.number, len(self.skipped)])
        self.low, self.high = step_limits(problem, history)

    def allowed(self, points: Array) -> Array:
        """The nearest points that may be tried."""
        points = self.space.snap(np.clip(points, self.low, self.high))
        return self.space.pull_in(points, self._anchors) if self.space.constraints else points

    def inside(self, points: Array) -> Mask:
        within = np.all((points >= self.low - SAME_POINT) & (points <= self.high + SAME_POINT), axis=-1)
        return np.asarray(within & self.space.feasible(points))

    def random_points(self, count: int) -> Array:
        return self.allowed(self.space.spread(self.rng.uniform(self.low, self.high, (count, len(self.space)))))

    def every_point(self) -> Array | None:
        """All that may be tried, in random order, if the space is discrete and small."""
        dimensions = self.space.dimensions
        if not all(dimension.spacing for dimension in dimensions):
            return None
        ends = zip(dimensions, self.low, self.high, strict=True)
        counts = [round(float(d.from_unit(high) - d.from_unit(low)) / d.spacing) + 1 for d, low, high in ends]
        if math.prod(counts) > MOST_LISTED_POINTS:
            return None
        axes = [d.moved(low, np.arange(count)) for d, low, count in zip(dimensions, self.low, counts, strict=True)]
        points = self.rng.permutation(np.array(list(itertools.product(*axes))))
        return points[meets] if (meets := self.space.feasible(points)).any() else self.allowed(points)

    def shunned(self, points: Array) -> Array:
        """How deep each lies in the neighbourhood of a point that was skipped or refused: from 0 outside to 1."""
        if not len(self.skipped):
            return np.zeros(len(points))
        from scipy.spatial.distance import cdist  # slow to import

        points, skipped, ran = map(self.stretch, (points, self.skipped, self.trials.modelled.points))
        radii, apart = np.full(len(skipped), SHUNNED_RADIUS), cdist(skipped, skipped, "chebyshev")
        for index in range(1, len(radii)):
            repeated = radii[:index][apart[index, :index] < 2 * radii[:index]]
            radii[index] = min(SHUNNED_GROWTH * repeated.max(initial=SHUNNED_RADIUS / SHUNNED_GROWTH), WIDEST_SHUNNED)
        distances = cdist(points, skipped, "chebyshev")
        from_trials = cdist(points, ran, "chebyshev").min(axis=1, initial=np.inf)
        reach = np.clip(SHUNNED_GROWTH * from_trials[:, None], SHUNNED_RADIUS, radii)
        return np.asarray(np.maximum(1 - distances / reach, 0.0).max(axis=1))

    def choose(self, candidates: Array, scores: Array | None = None, repeat_penalty: float = math.inf) -> Array:
        """The best of these allowed points (without scores, the first), after a penalty for each earlier visit.

        By default a point comes again only when no new one can be found.
        """
        scores = np.zeros(len(candidates)) if scores is None else np.fmax(scores, WORST_SCORE)
        scores = scores - PRICE_OF_SHUNNED * (self.shunned(candidates) > 0)
        visited = np.vstack([self.trials.points, self.pending])
        order = np.argsort(-scores, kind="stable")
        best, best_rank = None, (math.inf, math.inf)
        for point, score in itertools.chain(zip(candidates[order], scores[order], strict=True), self._spares()):
            if visits_among(point, self.skipped):
                continue
            visits = visits_among(point, visited)
            rank = (visits, -score)
            if math.isfinite(repeat_penalty):
                rank = (max(visits + 1 - MOST_VISITS, 0), visits * repeat_penalty - score)
            if best is None or rank < best_rank:
                best, best_rank = point, rank
            if not visits:
                break
        if best is None:
            raise BoTunerError(
                "every point that the bounds, the constraints and optimizer.max_step allow has been skipped"
            )
        return np.array(best)

    @functools.cached_property
    def _anchors(self) -> Array:
        """Points that meet the constraints: in the box, unless those leave nothing of it."""
        known = np.vstack([self.space.anchors, self.trials.points[-MOST_MODELLED:], (self.low + self.high) / 2])
        known = self.space.snap(np.clip(known, self.low, self.high))
        return known[meets] if (meets := self.space.feasible(known)).any() else self.space.anchors

    def _spares(self) -> Iterator[tuple[Array, float]]:
        listed = self.every_point()
        for point in self.random_points(256) if listed is None else listed:
            yield point, 2 * WORST_SCORE


def visits_among(point: Array, points: Array) -> int:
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
