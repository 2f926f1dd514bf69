"""How well will it walk? A Gaussian process on the warped costs of the walks alone."""

import copy

import numpy as np
from scipy.optimize import Bounds
from scipy.special import stdtrit

from bo_tuner.core import Array
from bo_tuner.optimize.gp.covariance import Covariance, Linear, LogNormal, Matern
from bo_tuner.optimize.gp.design import DESIGN, Design
from bo_tuner.optimize.gp.hyperparameters import Loss, fit
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.posterior import Posterior, whitener
from bo_tuner.optimize.warp import Warp

NOISE = LogNormal(0.02, 3.0)  # a variance, where the warped costs have variance 1
LEAST_NOISE = 1e-7
BEND = LogNormal(0.5, 2.0)
SIMULATED_SLOPE = 0.7
WIDENING = 2.2  # of intervals: one fitted set of hyperparameters is too sure of itself
EVALUATIONS = 25
PRIOR_DEVIATIONS = 4.5  # how far a hyperparameter may stray
OUTLIER_DEVIATIONS = 3.0
FEWEST_FOR_OUTLIERS = 8
MEDIAN_NORMAL_DEVIATION = 0.6745
LEAST_SCALE = 0.4


class CostModel:
    """Its hyperparameters are those of the covariance, then the noise, then the warp's bend."""

    def __init__(self, inputs: ModelInputs, rows: Array, costs: Array, design: Design = DESIGN) -> None:
        """`rows` are `inputs(points)`, for at least one point."""
        self._inputs, self._rows, self._costs, self._design = inputs, rows, costs, design
        self._covariance = Covariance(_terms(inputs, design))
        self._simulated = float(rows[:, inputs.cost].mean()) if inputs.emulator else 0.0
        self._doubt = np.zeros(len(costs))  # further noise, for outliers
        self._fit(np.zeros(self._covariance.size + 2), EVALUATIONS)
        if design.outliers and len(costs) >= FEWEST_FOR_OUTLIERS and self._doubt_outliers():
            self._fit(self._values, EVALUATIONS // 2)

    @property
    def doubted(self) -> Array:
        """The costs that it takes for outliers."""
        return self._costs[self._doubt > 0]

    def at(self, rows: Array) -> tuple[Array, Array]:
        """The mean and the deviation of the warped cost, without noise."""
        mean, variance = self.posterior.at(rows)
        return mean + self._prior_mean(rows), np.sqrt(variance)

    def interval(self, rows: Array, noisy: bool) -> tuple[Array, Array, Array]:
        """The median cost and its 90% interval: of one trial if `noisy`, else of the point."""
        mean, deviation = self.at(rows)
        # The scale of the costs is itself estimated, from few trials at first.
        freedom = len(self._costs) - 1 or 3  # with one cost, the scale is a prior
        width = stdtrit(freedom, 0.95) * WIDENING * np.sqrt(deviation**2 + noisy * self.noise)
        return self.warp.costs(mean), self.warp.costs(mean - width), self.warp.costs(mean + width)

    def expecting(self, rows: Array) -> "CostModel":
        """The model if open trials come out as predicted. Choosing by it spreads a batch out."""
        model = copy.copy(self)
        model.posterior = self.posterior.given(rows, self.posterior.at(rows)[0], np.full(len(rows), LEAST_NOISE))
        return model

    def loss(self, count: int) -> Loss:
        """The negative log posterior of the hyperparameters on the first trials, up to a constant."""
        rows, costs, doubt = self._rows[:count], self._costs[:count], self._doubt[:count]
        prior_mean = self._prior_mean(rows)

        def evaluate(values: Array) -> tuple[float, Array]:
            noise, warp = NOISE.at(values[-2]), self._warp(costs, values[-1])
            gram, backward = self._covariance.gram(values[:-2], rows)
            gram.flat[:: count + 1] += noise + LEAST_NOISE + doubt
            root = whitener(gram)
            precision, residual = root.T @ root, warp.targets - prior_mean
            weights = precision @ residual
            value = (residual @ weights + values @ values) / 2 - np.log(root.diagonal()).sum() - warp.log_jacobian
            slope = (precision - np.outer(weights, weights)) / 2
            by_bend = self._design.warp * BEND.spread * (weights @ warp.target_slopes - warp.jacobian_slope)
            gradient = np.concatenate([backward(slope), [NOISE.spread * noise * slope.trace(), by_bend]])
            return float(value), gradient + values

        return evaluate

    def _fit(self, start: Array, evaluations: int) -> None:
        bounds = Bounds(-PRIOR_DEVIATIONS, PRIOR_DEVIATIONS)
        varied = len(self._costs) > 2 and np.ptp(self._costs) > 0
        self._values = fit(self.loss, len(self._costs), start, bounds, evaluations) if varied else start
        self.noise = NOISE.at(self._values[-2]) + LEAST_NOISE
        self.warp = self._warp(self._costs, self._values[-1])
        residual = self.warp.targets - self._prior_mean(self._rows)
        self.posterior = Posterior(self._covariance, self._values[:-2], self._rows, residual, self.noise + self._doubt)

    def _warp(self, costs: Array, standard: float) -> Warp:
        return Warp(costs, BEND.at(standard) if self._design.warp else 1e-6)

    def _doubt_outliers(self) -> bool:
        """Give more noise to trials that the others contradict."""
        error, variance = self.posterior.left_out()
        deviations = np.abs(error) / np.sqrt(variance)
        # Outliers inflate the fitted noise and so hide each other. The median deviation shows by how much.
        deviations /= np.clip(np.median(deviations) / MEDIAN_NORMAL_DEVIATION, LEAST_SCALE, 1.0)
        # A cost far below its prediction may be the discovery that we are after, unless its neighbours deny it.
        outlying = (deviations > OUTLIER_DEVIATIONS) & ((error > 0) | (variance < 2 * self.noise))
        self._doubt = np.where(outlying, error**2, 0.0)
        return bool(outlying.any())

    def _prior_mean(self, rows: Array) -> Array:
        if self._inputs.emulator is None or not self._design.simulated_cost:
            return np.zeros(len(rows))
        return SIMULATED_SLOPE * (rows[:, self._inputs.cost.start] - self._simulated)


def _terms(inputs: ModelInputs, design: Design) -> list[Linear | Matern]:
    width = len(inputs.space)
    # Distances in the cube grow as the root of its dimension, and so must length scales (Hvarfner et al. 2024).
    length = LogNormal(0.35 * np.sqrt(width), 1.0)
    terms: list[Linear | Matern] = [
        Matern(inputs.position, LogNormal(0.7, 2.0), length, departure=0.7),
        Linear(inputs.constant, LogNormal(4.0, 1.0)),
    ]
    if design.trend:
        terms += [
            Linear(inputs.position, LogNormal(4.0 / width, 2.0)),
            Linear(inputs.squares, LogNormal(8.0 / width, 2.0)),
            Linear(inputs.bowl, LogNormal(40.0 / width, 2.0)),
        ]
    if inputs.emulator and design.simulated_cost:
        terms.append(Linear(inputs.cost, LogNormal(0.4, 1.0)))
    if inputs.emulator and design.behaviour:
        terms.append(Matern(inputs.behaviour, LogNormal(0.3, 1.5), LogNormal(2.5, 0.7), departure=0.5))
    return terms
