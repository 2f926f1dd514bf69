"""The chance that a trial keeps each requirement: a Gaussian process on how far its metric lies beyond the limit."""

import numpy as np
import torch
from scipy.optimize import Bounds
from scipy.special import stdtr
from torch import Tensor

from bo_tuner.core import Array, Mask
from bo_tuner.optimize import History
from bo_tuner.optimize.gp.cost_model import EVALUATIONS, LEAST_NOISE, PRIOR_DEVIATIONS, own_to_carried, own_to_condition
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern, Positives
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.hyperparameters import Loss, fit
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.networks.simulated_excess import SimulatedExcess
from bo_tuner.optimize.warp import ExcessScale

# Variances, where 0.1 is a tenth of the limit. With a scale of their own, they keep the first steps careful.
NOISE = LogNormal(0.03**2, 1.5)
LEVEL = LogNormal(0.1, 1.0)
SLOPES, SHAPE = LogNormal(1.0, 1.5), LogNormal(0.08, 1.5)  # of the whole box
CONDITION_LEVEL, CONDITION_SHAPE = LogNormal(0.03, 1.5), LogNormal(0.01, 1.5)
SIMULATED_WEIGHT = LogNormal(0.15, 1.5)  # on top of the simulator's prediction, which is the prior mean
ON_THE_LIMIT = -0.3  # the target of a metric that equals its limit, as a count of 0 does, and may always do
TOLERATED_CHANCE = 0.08  # that a recommendation breaks a requirement when it runs again
FREEDOM = 4  # of Student's distribution, as one fitted set of hyperparameters is too sure of itself


def has_margin(chances: Array) -> Mask:
    """Which points are sure enough to keep the requirements or, where none is, nearly as sure as the surest."""
    return np.asarray(1 - chances <= max(TOLERATED_CHANCE, 1.5 * (1 - chances.max(initial=0.0))))


class RequirementModel:
    """Of all the objective's requirements, under all its conditions. With none, every chance is 1."""

    def __init__(self, inputs: ModelInputs, trials: History, simulated: SimulatedExcess | None = None) -> None:
        self._inputs, self._simulated = ModelInputs(inputs.space, None, inputs.objective), simulated
        self.count = len(inputs.objective.requirements)
        self.scale = simulated.scale if simulated else ExcessScale(inputs.objective, trials.excess)
        targets = np.where(trials.excess == 0, ON_THE_LIMIT, self.scale(trials.excess))
        # A fall ends a trial early, so its metric shows only a limit that it had already broken.
        is_known = np.where(trials.fell[:, None], trials.excess > 0, np.isfinite(targets))
        columns = zip(self._rows(trials.points, trials), targets.T, is_known.T, strict=True)
        self._processes = [_Excess(self._inputs, rows[known], own[known]) for rows, own, known in columns]

    def chances(self, points: Array, condition: int | None = None) -> Array:
        """(requirements, points): of keeping each, under this condition or else under the hardest."""
        chances = np.ones((self.count, len(points)))
        for index, (process, rows) in enumerate(zip(self._processes, self._rows(points), strict=True)):
            each = self._inputs.by_condition(process.chance(rows))
            chances[index] = each.min(axis=0) if condition is None else each[condition]
        return np.clip(chances, 1e-12, 1.0)

    def chance(self, points: Array, condition: int | None = None) -> Array:
        """Of keeping them all."""
        return np.asarray(self.chances(points, condition).prod(axis=0))

    def unmet_chances(self, point: Array, condition: int) -> dict[str, float]:
        """By metric, whose two limits cannot both be broken."""
        found: dict[str, float] = {}
        for each, chance in zip(self._inputs.objective.requirements, self.chances(point[None], condition), strict=True):
            found[each.metric] = min(found.get(each.metric, 0.0) + 1 - float(chance[0]), 1.0)
        return found

    def _rows(self, points: Array, trials: History | None = None) -> list[Array]:
        """For each requirement: under each condition, or as the trials ran. The last column is the simulator's."""
        if not self.count:
            return []
        rows = self._inputs.under_each(points) if trials is None else self._inputs.of(trials)
        simulated = self._simulated(points) if self._simulated else np.zeros((len(points), self.count))
        return [np.column_stack([rows, np.resize(column, len(rows))]) for column in simulated.T]


class _Excess:
    _process: GaussianProcess

    def __init__(self, inputs: ModelInputs, rows: Array, targets: Array) -> None:
        self._rows, self._targets = torch.from_numpy(rows), torch.from_numpy(targets - rows[:, -1])
        width = len(inputs.space)
        linear = [
            (inputs.constant, LEVEL),
            (inputs.position, SLOPES._replace(median=SLOPES.median / width)),
            (inputs.context, CONDITION_LEVEL),
            (slice(inputs.width, None), SIMULATED_WEIGHT),
        ]
        length = LogNormal(0.3 * np.sqrt(width), 0.7)
        parts = (Matern(inputs.position, SHAPE, length, departure=0.7), *own_to_condition(inputs, CONDITION_SHAPE))
        self._kernel = KernelSum(Linear(rows.shape[1], linear), *parts, *own_to_carried(inputs, rows, CONDITION_SHAPE))
        self._noise = Positives([NOISE.median], [[NOISE.spread]])
        if len(rows) > 1:
            bounds = Bounds(-PRIOR_DEVIATIONS, PRIOR_DEVIATIONS)
            fit(
                [*self._kernel.parameters(), self._noise.raw],
                self._loss_of_first,
                len(rows),
                bounds,
                EVALUATIONS,
                prior=True,
            )
        self._loss_of_first(len(rows))()

    def chance(self, rows: Array) -> Array:
        mean, variance = self._process.predict(rows)
        return np.asarray(stdtr(FREEDOM, -(mean + rows[:, -1]) / np.sqrt(variance + self._noise().item())))

    def _loss_of_first(self, count: int) -> Loss:
        def loss() -> Tensor:
            noise = (self._noise() + LEAST_NOISE).expand(count)
            self._process = GaussianProcess(self._kernel, self._rows[:count], self._targets[:count], noise)
            return self._process.negative_log_evidence()

        return loss
