"""The cost of a success: a Gaussian process on the warped costs of the successes alone."""

import copy
from dataclasses import replace

import numpy as np
import torch
from scipy.optimize import Bounds
from scipy.spatial.distance import cdist
from scipy.special import stdtrit
from torch import Tensor

from bo_tuner.core import Array
from bo_tuner.core.objective import distinct
from bo_tuner.optimize import History
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern, Positives, WithinGroups
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.hyperparameters import Loss, fit
from bo_tuner.optimize.gp.inputs import TRIALS_PER_AGE, ModelInputs
from bo_tuner.optimize.warp import Warp

NOISE = LogNormal(0.02, 3.0)  # a variance, where the warped costs have variance 1
LOCAL_NOISE, LOCAL_BEND, LOCAL_LENGTH = LogNormal(0.025, 1.3), LogNormal(1.0, 1.0), 0.15  # in a local search
LEAST_NOISE = 1e-7
BEND = LogNormal(0.5, 2.0)
LEVEL = LogNormal(4.0, 1.0)  # the variance of a constant
# The variances of what a condition adds everywhere, and of what it adds from point to point.
CONDITION_LEVEL, CONDITION_SHAPE = LogNormal(0.3, 1.5), LogNormal(0.15, 1.5)
CARRIED_LEVEL, CARRIED_SHAPE = LogNormal(0.5, 1.5), LogNormal(0.1, 2.0)  # the same for when carried trials ran
DRIFT = 4.0  # the variance of the drift in 25 trials
# Deviations by which costs must rise or sink with time before drift is modelled. Progress looks like the latter.
RISING, SINKING = 1.5, 3.0
LIKELY_DRIFT, CLEAR_DRIFT = 2.0, 4.0  # in its own deviations: to allow for it in the record, and to tell the user
FELT_DRIFT = 0.5  # over the study, in deviations of the costs; less is not worth a word
# The simulated cost's share of the prior mean, and the variance of the weight that is learnt on top.
SIMULATED_SHARE, SIMULATED_WEIGHT = 0.7, LogNormal(0.4, 1.0)
WIDENING = 2.2  # of intervals: one fitted set of hyperparameters is too sure of itself
FEAR, FEAR_NOISE = 1.0, 0.2  # the warped cost that a fall stands for, and its variance
EVALUATIONS = 25
PRIOR_DEVIATIONS = 4.5  # how far a hyperparameter may stray
OUTLIER_DEVIATIONS = 3.0
FEWEST_FOR_OUTLIERS = 8
MEDIAN_NORMAL_DEVIATION = 0.6745
LEAST_SCALE = 0.4


class CostModel:
    """Fitted to `costs` at `rows`, which are `inputs(points)` for at least one point, and may have further columns.

    `noise` is a variance of the warped costs.
    """

    _process: GaussianProcess
    warp: Warp

    def __init__(self, inputs: ModelInputs, rows: Array, costs: Array) -> None:
        self._inputs, self._rows, self._costs = inputs, rows, _on_todays_scale(inputs, rows, costs)
        linear = [(inputs.constant, LEVEL), *_trend(inputs), *[(inputs.cost, SIMULATED_WEIGHT)] * bool(inputs.emulator)]
        linear += [(inputs.condition, CONDITION_LEVEL)] * inputs.has_conditions
        linear += [(inputs.carried, CARRIED_LEVEL)] * bool(rows[:, inputs.carried].any())
        parts = (_smooth(inputs), *_behaviour(inputs), *own_to_condition(inputs, CONDITION_SHAPE))
        self._kernel = KernelSum(Linear(rows.shape[1], linear), *parts, *own_to_carried(inputs, rows, CARRIED_SHAPE))
        noise, bend = (LOCAL_NOISE, LOCAL_BEND) if inputs.is_local else (NOISE, BEND)
        self._noise_and_bend = Positives([noise.median, bend.median], np.diag([noise.spread, bend.spread]))
        self.parameters = [*self._kernel.parameters(), self._noise_and_bend.raw]
        self._simulated = float(rows[:, inputs.cost].mean()) if inputs.emulator else 0.0
        self._outlier_variance = np.zeros(len(costs))
        self._fit(EVALUATIONS)
        self._drifts = (
            len(costs) >= FEWEST_FOR_OUTLIERS and not -RISING < self._process.leaning(inputs.age.start) < SINKING
        )
        if self._drifts:
            self._kernel.kernels.append(Linear(rows.shape[1], [(inputs.age, LogNormal(DRIFT))]))
            self._fit(EVALUATIONS)
        if len(costs) >= FEWEST_FOR_OUTLIERS and self._find_outliers():
            self._fit(EVALUATIONS // 2)

    @property
    def outliers(self) -> Array:
        """The costs that it takes for wrong readings."""
        return self._costs[self._outlier_variance > 0]

    @property
    def clear_drift(self) -> float:
        """What each trial adds to the cost of the next, around a typical cost. 0 unless that is beyond doubt."""
        now, earlier = self.warp.costs(np.array([0.0, self._ageing(CLEAR_DRIFT)]))
        spread = np.median(np.abs(self._costs - np.median(self._costs)))
        return float(now - earlier) if abs(now - earlier) * len(self._costs) > FELT_DRIFT * spread else 0.0

    def as_of_now(self, trials: History) -> History:
        """With the costs that they would have if they ran next."""
        if not (ageing := self._ageing(LIKELY_DRIFT)):
            return trials
        costs = self.warp.costs(self.warp.of(trials.costs) - ageing * trials.ages)
        return replace(trials, costs=np.where(trials.fell, trials.costs, costs))

    def predict(self, rows: Array) -> tuple[Array, Array]:
        """The mean and the deviation of the warped cost, without noise."""
        mean, variance = self._process.predict(rows)
        return mean + self._prior_mean(rows), np.sqrt(variance)

    def overall(self, points: Array) -> tuple[Array, Array]:
        """The same for the cost over the conditions. Their errors are taken to go together."""
        if not self._inputs.has_conditions:
            return self.predict(self._inputs(points))
        means, deviations = map(self._inputs.by_condition, self.predict(self._inputs.under_each(points)))
        if self._inputs.objective.over_conditions == "mean":
            return self.warp.average(means), deviations.mean(axis=0)
        worst = means.argmax(axis=0), np.arange(len(points))
        return means[worst], deviations[worst]

    def under_each(self, points: Array) -> Array:
        """The median costs, as (points, conditions)."""
        return self._inputs.by_condition(self.warp.costs(self.predict(self._inputs.under_each(points))[0])).T

    def interval(self, mean: Array, deviation: Array, noisy: bool) -> tuple[Array, Array, Array]:
        """A prediction as the median cost and its 90% interval: of one trial if `noisy`, else of the point."""
        # The scale of the costs is itself estimated, from few trials at first.
        freedom = len(self._costs) - 1 or 3  # with one cost, the scale is a prior
        width = stdtrit(freedom, 0.95) * WIDENING * np.sqrt(deviation**2 + noisy * self.noise)
        return self.warp.costs(mean), self.warp.costs(mean - width), self.warp.costs(mean + width)

    def expecting(self, rows: Array) -> "CostModel":
        """The model if open trials come out as predicted. Choosing by it spreads a batch out."""
        model = copy.copy(self)
        if len(rows):
            model._process = self._process.given(rows, self._process.predict(rows)[0], np.full(len(rows), LEAST_NOISE))
        return model

    def fearing(self, rows: Array) -> "CostModel":
        """The model if falls at these rows were as dear as the poorer successes. Costs tend to rise toward a cliff."""
        model = copy.copy(self)
        if len(rows):
            targets = np.maximum(self.predict(rows)[0], FEAR) - self._prior_mean(rows)
            model._process = self._process.given(rows, targets, np.full(len(rows), self.noise + FEAR_NOISE))
        return model

    def loss_of_first(self, count: int) -> Loss:
        """The negative log likelihood of `parameters` on the first trials, less a constant. It conditions the model."""
        rows, self.warp = self._rows[:count], Warp(self._costs[:count])
        fixed = (rows, self._prior_mean(rows), LEAST_NOISE + self._outlier_variance[:count])
        inputs, prior_mean, further_noise = map(torch.from_numpy, fixed)

        def loss() -> Tensor:
            noise, bend = self._noise_and_bend().unbind()
            targets, log_jacobian = self.warp.bend(bend)
            self._process = GaussianProcess(self._kernel, inputs, targets - prior_mean, noise + further_noise)
            return torch.sub(self._process.negative_log_evidence(), log_jacobian, alpha=count)

        return loss

    def _ageing(self, deviations: float) -> float:
        """How much dearer, warped, a trial was for each that has run since. 0 unless so many deviations show it."""
        slope, variance = self._process.slope(self._inputs.age.start, DRIFT) if self._drifts else (0.0, 0.0)
        return slope / TRIALS_PER_AGE * (abs(slope) > deviations * variance**0.5)

    def _fit(self, evaluations: int) -> None:
        count, bounds = len(self._costs), Bounds(-PRIOR_DEVIATIONS, PRIOR_DEVIATIONS)
        if count > 2 and np.ptp(self._costs) > 0:
            fit(self.parameters, self.loss_of_first, count, bounds, evaluations, prior=True)
        self.loss_of_first(count)()
        self.noise: float = self._noise_and_bend()[0].item() + LEAST_NOISE

    def _find_outliers(self) -> bool:
        """Give more noise to trials that the others contradict."""
        error, variance = self._process.leave_one_out()
        deviations = np.abs(error) / np.sqrt(variance)
        # Outliers inflate the fitted noise and so hide each other. The median deviation shows by how much.
        deviations /= np.clip(np.median(deviations) / MEDIAN_NORMAL_DEVIATION, LEAST_SCALE, 1.0)
        # A cost far below its prediction may be the discovery that we are after, unless its neighbours deny it.
        outlying = (deviations > OUTLIER_DEVIATIONS) & ((error > 0) | (variance < 2 * self.noise))
        # Nor is it a glitch if it came twice.
        group = distinct(self._rows[:, self._inputs.position])[1]
        outlying &= (error > 0) | (np.bincount(group, outlying & (error < 0))[group] < 2)
        self._outlier_variance = np.where(outlying, error**2, 0.0)
        return bool(outlying.any())

    def _prior_mean(self, rows: Array) -> Array:
        if self._inputs.emulator is None:
            return np.zeros(len(rows))
        return SIMULATED_SHARE * (rows[:, self._inputs.cost.start] - self._simulated)


def _on_todays_scale(inputs: ModelInputs, rows: Array, costs: Array) -> Array:
    """Carried costs may be of another kind. They are scaled, or else shifted, to meet today's that lie near them."""
    carried = rows[:, inputs.carried.start] > 0
    if carried.all() or not carried.any():
        return costs
    nearest = costs[carried][cdist(rows[~carried, inputs.position], rows[carried, inputs.position]).argmin(axis=1)]
    if (np.sign(costs[0]) * costs > 0).all():
        return np.where(carried, costs * np.median(costs[~carried] / nearest), costs)
    return np.where(carried, costs + np.median(costs[~carried] - nearest), costs)


def _smooth(inputs: ModelInputs) -> Matern:
    if inputs.is_local:
        # The trials fill a small ball, and are few and noisy: loose priors would explain their noise away.
        length = LogNormal(LOCAL_LENGTH * np.sqrt(len(inputs.space)), 0.35)
        return Matern(inputs.position, LogNormal(1.5, 0.7), length, departure=0.25)
    # Distances in the cube grow as the root of its dimension, and so must length scales (Hvarfner et al. 2024).
    length = LogNormal(0.35 * np.sqrt(len(inputs.space)), 1.0)
    return Matern(inputs.position, LogNormal(0.7, 2.0), length, departure=0.7)


def own_to_condition(inputs: ModelInputs, variance: LogNormal) -> list[WithinGroups]:
    """The part of a function that each condition has to itself. There is none without conditions."""
    if not inputs.has_conditions:
        return []
    length = LogNormal(0.5 * np.sqrt(len(inputs.space)), 0.7)
    return [WithinGroups(Matern(inputs.position, variance, length), inputs.condition)]


def own_to_carried(inputs: ModelInputs, rows: Array, variance: LogNormal) -> list[WithinGroups]:
    """How a function differed when carried trials ran. The larger it is found to be, the less they count."""
    if not rows[:, inputs.carried].any():
        return []
    length = LogNormal(0.35 * np.sqrt(len(inputs.space)), 0.7)
    return [WithinGroups(Matern(inputs.position, variance, length), inputs.carried)]


def _trend(inputs: ModelInputs) -> list[tuple[slice, LogNormal]]:
    if inputs.is_local:
        return []
    variances = ((inputs.position, 4.0), (inputs.squares, 8.0), (inputs.bowl, 40.0))
    return [(columns, LogNormal(variance / len(inputs.space), 2.0)) for columns, variance in variances]


def _behaviour(inputs: ModelInputs) -> list[Matern]:
    return (
        [Matern(inputs.behaviour, LogNormal(0.3, 1.5), LogNormal(2.5, 0.7), departure=0.5)] if inputs.emulator else []
    )
