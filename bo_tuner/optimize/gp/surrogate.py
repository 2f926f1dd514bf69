"""What the trials alone say of the parameters: the recommendation, predictions anywhere, and importance.

It needs no simulation table, so it works on any study's folder.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Objective, SearchSpace
from bo_tuner.optimize import History, Observation, one_thread
from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.fall_model import FallModel
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.requirement_model import RequirementModel
from bo_tuner.optimize.gp.standings import Models, Recommendation, Standings

FALL_WEIGHT = 2.0  # in the importance, against one deviation of the warped costs
IMPORTANCE_SAMPLES = 256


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
        self._space, self._all = space, History.of(space, history, objective)
        self._inputs = ModelInputs(space, None, objective, self._all.can_fall)
        trials = self._all.modelled
        with one_thread():
            rows, succeeded = self._inputs.of(trials), ~trials.fell
            self._costs = CostModel(self._inputs, rows[succeeded], trials.costs[succeeded]) if succeeded.any() else None
            self._falls = FallModel(self._inputs, rows, trials.fell, trials.margins)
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
        """A `provisional` one need not have run under every condition."""
        if self._costs is None:
            return None
        with one_thread():
            models = Models(self._inputs, self._costs, self._falls, self._requirements)
            return Standings(models, self._all, provisional).recommendation()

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
