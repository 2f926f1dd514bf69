"""Costs and required metrics on scales that a Gaussian process can model, whatever their unit, offset and tail."""

import numpy as np
import torch
from scipy.special import logsumexp
from torch import Tensor

from bo_tuner.core import Array, Objective

LONE_COST_SHARE = 0.3  # how much costs are taken to vary while only one value has been seen


class Warp:
    """log(1 + bend (cost - lowest) / typical), standardised. A small bend leaves the costs' shape as it is."""

    def __init__(self, costs: Array) -> None:
        self._lowest = float(costs.min())
        excess = costs - self._lowest
        self._varied = bool(excess.any())
        self._typical = np.median(excess[excess > 0]) if self._varied else LONE_COST_SHARE * abs(self._lowest) or 1.0
        self._excess = torch.from_numpy(excess / self._typical)

    def bend(self, bend: Tensor) -> tuple[Tensor, Tensor]:
        """The warped costs and their mean log Jacobian, less a constant. Both are differentiable in `bend`."""
        logs = torch.log1p(bend * self._excess)
        scale, mean = torch.std_mean(logs, correction=0) if self._varied else (bend, logs.mean())
        self._bend, self._mean, self._scale = bend.item(), mean.item(), scale.item()
        return (logs - mean) / scale, torch.log(bend / scale) - mean

    def of(self, costs: Array) -> Array:
        """Any costs on this scale, at the last bend."""
        logs = np.log1p(self._bend * np.maximum(costs - self._lowest, 0.0) / self._typical)
        return np.asarray((logs - self._mean) / self._scale)

    def average(self, targets: Array) -> Array:
        """The target of the mean of the costs that these stand for, over the first axis."""
        return np.asarray(logsumexp(self._scale * targets, axis=0, b=1 / len(targets)) / self._scale)

    def costs(self, targets: Array) -> Array:
        """The inverse of `of`."""
        logs = np.minimum(self._mean + self._scale * targets, 300.0)
        return np.asarray(self._lowest + np.expm1(logs) * self._typical / self._bend)


class ExcessScale:
    """Called with excesses, (..., requirements), it gives shares of each limit, with large ones compressed.

    A limit of zero has no size, so the typical one of the given `excess` stands in.
    """

    def __init__(self, objective: Objective, excess: Array) -> None:
        typical = (np.abs(column[np.isfinite(column) & (column != 0)]) for column in excess.T)
        pairs = zip(objective.requirements, typical, strict=True)
        self._units = np.array([abs(each.limit) or (np.median(sizes) if len(sizes) else 1.0) for each, sizes in pairs])

    def __call__(self, excess: Array) -> Array:
        return np.asarray(np.arcsinh(excess / self._units))
