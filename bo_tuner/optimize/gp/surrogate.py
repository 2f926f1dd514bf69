"""What the trials alone say of the parameters: the recommendation, predictions anywhere, and importance.

It needs no simulation table, so it works on any study's folder.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Objective, SearchSpace
from bo_tuner.optimize import History, Observation, one_thread
from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.fall_model import FallModel
from bo_tuner.optimize.gp.inputs import ModelInputs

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


class Surrogate:
    """The cost model and the fall model, fitted to a study's trials."""

    def __init__(self, space: SearchSpace, history: Sequence[Observation], objective: Objective = Objective()) -> None:
        self._space, self._inputs, self._all = space, ModelInputs(space), History.of(space, history, objective)
        trials = self._all.modelled
        with one_thread():
            rows, succeeded = self._inputs(trials.points), ~trials.fell
            self._costs = CostModel(self._inputs, rows[succeeded], trials.costs[succeeded]) if succeeded.any() else None
            self._falls = FallModel(self._inputs, rows, trials.fell)

    def predict(self, points: Array) -> Predictions:
        """`points` has the shape (count, dimensions)."""
        with one_thread():
            rows = self._inputs(np.atleast_2d(np.asarray(points, dtype=float)))
            costs = self._costs.interval(rows, noisy=False) if self._costs else np.full((3, len(rows)), np.nan)
            return Predictions(costs[0], costs[1], costs[2], 1 - self._falls.success_chance(rows))

    def importance(self) -> Array:
        """Each parameter's share in the variation of cost and of the chance to fall (total Sobol indices).

        The shares sum to 1, and are equal while the trials show no variation.
        """
        width = len(self._space)
        first, second = self._space.snap(np.random.default_rng(0).random((2, IMPORTANCE_SAMPLES, width)))
        with one_thread():
            base = self._responses(first)
            changed = (self._responses(np.where(np.arange(width) == i, second, first)) for i in range(width))
            effects = np.array([((responses - base) ** 2).sum() for responses in changed])
        return np.asarray(effects / effects.sum()) if effects.sum() > 1e-9 else np.full(width, 1 / width)

    def recommendation(self) -> Recommendation | None:
        """The success with the lowest cost, unless the model has clear reason to think that it was noise."""
        if self._costs is None:
            return None
        successes = np.flatnonzero(~self._all.fell)
        with one_thread():
            rows = self._inputs(self._all.points[successes])
            mean, deviation = self._costs.predict(rows)
            measured, risk = self._costs.warp.of(self._all.costs[successes]), np.zeros(len(successes))
            if self._all.fell.any():
                risk = FALL_WEIGHT * np.maximum(1 - self._falls.success_chance(rows) - TOLERATED_FALL_CHANCE, 0.0)
            # What the model takes for a glitch may be a cliff, and then the point is as bad as it measured.
            unexplained = measured - mean > EXPLAINED_DEVIATIONS * np.sqrt(deviation**2 + self._costs.noise)
            expected = np.where(unexplained, measured, mean) + risk
            best = int(np.argmin(expected))
            lowest = int(np.lexsort((self._all.costs[successes], measured + risk))[0])
            if not self._can_tell_noise():
                best = int(self._all.successes.order[0])
            elif expected[lowest] - expected[best] < CLEAR_LEAD * deviation[best]:
                best = lowest
            cost, low, high = (float(values[0]) for values in self._costs.interval(rows[[best]], noisy=False))
        return Recommendation(int(successes[best]), cost, low, high)

    def _can_tell_noise(self) -> bool:
        repeated = len(np.unique(self._all.points, axis=0)) < len(self._all)
        return repeated or len(self._all.successes) >= FEWEST_SUCCESSES_TO_TELL_NOISE

    def _responses(self, points: Array) -> Array:
        rows = self._inputs(points)
        responses = np.zeros((2, len(points)))
        if self._costs:
            responses[0] = self._costs.predict(rows)[0]
        if self._all.fell.any():
            responses[1] = FALL_WEIGHT * self._falls.success_chance(rows)
        return responses


def recommend(
    space: SearchSpace, history: Sequence[Observation], objective: Objective = Objective()
) -> Recommendation | None:
    """Never a fall, and None while nothing has succeeded."""
    if all(trial.fell for trial in history):
        return None
    return Surrogate(space, history, objective).recommendation()
