"""Costs on a scale that a Gaussian process can model, whatever their unit, offset and tail."""

import numpy as np

from bo_tuner.core import Array

LONE_COST_SHARE = 0.3  # how much costs are taken to vary while only one value has been seen


class Warp:
    """log(1 + bend (cost - lowest) / typical), standardised. A small bend leaves the costs' shape as it is."""

    def __init__(self, costs: Array, bend: float) -> None:
        self._lowest = float(costs.min())
        excess = costs - self._lowest
        varied = bool(excess.any())
        typical = float(np.median(excess[excess > 0])) if varied else LONE_COST_SHARE * abs(self._lowest) or 1.0
        self._rate = bend / typical
        logs = np.log1p(self._rate * excess)
        self._mean, self._scale = float(logs.mean()), float(logs.std()) if varied else bend
        self.targets: Array = (logs - self._mean) / self._scale
        # The log Jacobian up to a constant, and how it and the targets change with log(bend).
        self.log_jacobian = len(costs) * np.log(bend / self._scale) - logs.sum() if varied else 0.0
        moved = -np.expm1(-logs)
        stretch = float(self.targets @ moved) / len(costs) / self._scale
        self.target_slopes: Array = (moved - moved.mean()) / self._scale - self.targets * stretch
        self.jacobian_slope = len(costs) * (1 - stretch) - moved.sum() if varied else 0.0

    def of(self, costs: Array) -> Array:
        return np.asarray((np.log1p(self._rate * np.maximum(costs - self._lowest, 0.0)) - self._mean) / self._scale)

    def costs(self, targets: Array) -> Array:
        logs = np.minimum(self._mean + self._scale * targets, 300.0)
        return np.asarray(self._lowest + np.expm1(logs) / self._rate)
