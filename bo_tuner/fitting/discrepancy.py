"""What the trials show of a fitted simulator's remaining error in one quantity."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize.gp.covariance import KernelSum, LogNormal, Matern
from bo_tuner.optimize.gp.exact import GaussianProcess

ERROR_LENGTH = 0.3  # as the RMS of a stretched step
ERROR_LEVEL, ERROR_NOISE = 25.0, 0.03  # variances, against that of the error's shape
USUAL_ERROR = 0.08  # of a cost or a metric, until trials show more


class Discrepancy:
    """A Gaussian process on the robot's values less the simulator's. `as_ratio` needs all to have one sign."""

    def __init__(self, places: Array, real: Array, simulated: Array, as_ratio: bool) -> None:
        known = np.isfinite(real) & np.isfinite(simulated)
        real, simulated, self._process = real[known], simulated[known], None
        self.size = float(np.abs(real).max() or 1.0) if len(real) else 1.0
        self._is_ratio = as_ratio and bool((real * real[:1] > 0).all() and (real * simulated > 0).all())
        errors = np.log(real / simulated) if self._is_ratio else (real - simulated) / self.size
        self._deviation = float(np.hypot(errors.std(), USUAL_ERROR)) if len(real) else USUAL_ERROR
        if len(real):
            columns, length = slice(0, places.shape[1]), ERROR_LENGTH * np.sqrt(places.shape[1])
            shape, level = Matern(columns, LogNormal(1.0), LogNormal(length)), LogNormal(ERROR_LEVEL)
            kernel = KernelSum(shape, Matern(columns, level, LogNormal(1e3)))
            self._process = GaussianProcess(kernel, places[known], errors, np.full(len(real), ERROR_NOISE))

    def corrected(self, places: Array, simulated: Array) -> tuple[Array, Array]:
        """The robot's values and their deviations, for `simulated` ones of shape (points, members)."""
        mean, variance = self._process.predict(places) if self._process else (0 * places[:, 0], 1 + 0 * places[:, 0])
        deviation = self._deviation * np.sqrt(variance)[:, None]
        if self._is_ratio:
            values = simulated * np.exp(mean)[:, None]
            return values, np.abs(values) * deviation
        return simulated + self.size * mean[:, None], self.size * deviation + 0 * simulated
