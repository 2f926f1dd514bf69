"""What the trials alone say of the parameters: the recommendation, predictions anywhere, and importance.

It needs no simulation table, so it works on any study's folder.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Indices, Objective, SearchSpace
from bo_tuner.core.objective import distinct
from bo_tuner.optimize import History, Observation, one_thread
from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.fall_model import FallModel
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.requirement_model import RequirementModel, has_margin

CLEAR_LEAD = 0.5  # deviations by which the model's choice must beat the lowest cost measured
EXPLAINED_DEVIATIONS = 2.0
FALL_WEIGHT = 2.0  # what a certain fall weighs, in deviations of the warped costs
TOLERATED_FALL_CHANCE = 0.25
FEWEST_SUCCESSES_TO_TELL_NOISE = 8  # unless a point was repeated
IMPORTANCE_SAMPLES = 256


@dataclass(frozen=True)
class Recommendation:
    """The trial to keep."""

    index: int  # in the history
    cost: float  # the model's estimate for that point, with its 90% interval
    cost_low: float
    cost_high: float


class Predictions(NamedTuple):
    """The costs hold if the robot succeeds, and are NaN until it has. The interval is the 90% one, without noise."""

    cost: Array
    cost_low: Array
    cost_high: Array
    fall_chance: Array
    unmet_chance: Array  # of breaking any requirement


class Surrogate:
    """The models of cost, of falls and of requirements, fitted to a study's trials."""

    def __init__(self, space: SearchSpace, history: Sequence[Observation], objective: Objective = Objective()) -> None:
        self._space, self._objective, self._inputs = space, objective, ModelInputs(space, None, objective)
        self._all = History.of(space, history, objective)
        trials = self._all.modelled
        with one_thread():
            rows, succeeded = self._inputs.of(trials), ~trials.fell
            self._costs = CostModel(self._inputs, rows[succeeded], trials.costs[succeeded]) if succeeded.any() else None
            self._falls = FallModel(self._inputs, rows, trials.fell)
            self._requirements = RequirementModel(self._inputs, trials)

    def predict(self, points: Array) -> Predictions:
        """Over the conditions. `points` has the shape (count, dimensions)."""
        points, model = np.atleast_2d(np.asarray(points, dtype=float)), self._costs
        with one_thread():
            costs = model.interval(*model.overall(points), noisy=False) if model else np.full((3, len(points)), np.nan)
            falls, unmet = 1 - self._falls.overall_chance(points), 1 - self._requirements.chance(points)
            return Predictions(costs[0], costs[1], costs[2], falls, unmet)

    def importance(self) -> Array:
        """Each parameter's share in the variation of cost and of the chance to fall (total Sobol indices).

        The shares sum to 1, and are equal while the trials show no variation.
        """
        width = len(self._space)
        first, second = map(self._space.spread, np.random.default_rng(0).random((2, IMPORTANCE_SAMPLES, width)))
        with one_thread():
            base = self._responses(first)
            changed = (self._responses(np.where(np.arange(width) == i, second, first)) for i in range(width))
            effects = np.array([((responses - base) ** 2).sum() for responses in changed])
        return np.asarray(effects / effects.sum()) if effects.sum() > 1e-9 else np.full(width, 1 / width)

    def recommendation(self, provisional: bool = False) -> Recommendation | None:
        """The fit trial with the lowest cost, unless the model has clear reason to think that it was noise.

        A `provisional` one need not have run under every condition.
        """
        if self._costs is None:
            return None
        with one_thread():
            indices, costs = self._contenders(self._costs, provisional)
            if not len(indices):
                return None
            points = self._all.points[indices]
            mean, deviation = self._costs.overall(points)
            measured, risk = self._costs.warp.of(costs), np.zeros(len(indices))
            if self._all.fell.any():
                risk = FALL_WEIGHT * np.maximum(1 - self._falls.overall_chance(points) - TOLERATED_FALL_CHANCE, 0.0)
            # What the model takes for a glitch may be a cliff, and then the point is as bad as it measured.
            unexplained = measured - mean > EXPLAINED_DEVIATIONS * np.sqrt(deviation**2 + self._costs.noise)
            expected = np.where(unexplained, measured, mean) + risk
            best = int(np.argmin(expected))
            lowest = int(np.lexsort((costs, measured + risk))[0])
            if not self._can_tell_noise():
                best = int(np.argmin(costs))
            elif expected[lowest] - expected[best] < CLEAR_LEAD * deviation[best]:
                best = lowest
            interval = self._costs.interval(mean[[best]], deviation[[best]], noisy=False)
        return Recommendation(int(indices[best]), *(float(values[0]) for values in interval))

    def _contenders(self, model: CostModel, provisional: bool) -> tuple[Indices, Array]:
        """The trials that may be recommended, and the costs that they stand for."""
        trials, (_, group) = self._all, distinct(self._all.points)
        points = trials.by_point(self._objective, model.under_each if provisional else None)[group]
        judged = points if self._inputs.has_conditions else replace(trials, unfit=points.unfit)
        # Of a point's trials, which share its cost over the conditions, the dearest speaks for it.
        order = np.argsort(-trials.costs, kind="stable") if self._inputs.has_conditions else np.arange(len(trials))
        indices = order[~judged.failed[order]]
        chances = self._requirements.chance(trials.points[indices])
        indices = indices[has_margin(chances)]
        return indices, judged.costs[indices]

    def _can_tell_noise(self) -> bool:
        repeated = len(np.unique(self._inputs.of(self._all), axis=0)) < len(self._all)
        return repeated or len(self._all.successes) >= FEWEST_SUCCESSES_TO_TELL_NOISE

    def _responses(self, points: Array) -> Array:
        responses = np.zeros((2, len(points)))
        if self._costs:
            responses[0] = self._costs.overall(points)[0]
        if self._all.fell.any():
            responses[1] = FALL_WEIGHT * self._falls.overall_chance(points)
        return responses


def recommend(
    space: SearchSpace, history: Sequence[Observation], objective: Objective = Objective(), provisional: bool = False
) -> Recommendation | None:
    """Never a fall, nor a point that broke a requirement or lacks a condition. None while there is no other."""
    if all(trial.fell for trial in history):
        return None
    return Surrogate(space, history, objective).recommendation(provisional)
