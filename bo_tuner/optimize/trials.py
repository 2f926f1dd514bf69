"""A history as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bo_tuner.optimize.strategy import Observation
from bo_tuner.spec.space import SearchSpace
from bo_tuner.spec.trace import Array

FALL_PENALTY = 100.0  # Rai eq. 6; for falls when no trial has a cost
LARGEST_COST = 1e100  # so that squares of costs stay finite


@dataclass(frozen=True)
class Trials:
    points: Array  # (trials, dimensions)
    costs: Array  # NaN for a fall without one
    fell: NDArray[np.bool_]
    seconds: Array  # how long each lasted; NaN where that is not known

    @classmethod
    def of(cls, space: SearchSpace, history: Sequence[Observation]) -> "Trials":
        costs = np.array([np.nan if trial.cost is None else trial.cost for trial in history], dtype=float)
        costs = np.where(np.isfinite(costs), np.clip(costs, -LARGEST_COST, LARGEST_COST), np.nan)
        seconds = [trial.metrics.get("duration", trial.metrics.get("seconds", np.nan)) for trial in history]
        return cls(
            np.array([trial.point for trial in history], dtype=float).reshape(-1, len(space)),
            costs,
            np.array([trial.fell for trial in history], dtype=bool) | np.isnan(costs),
            np.array(seconds, dtype=float),
        )

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, which: slice | NDArray[np.intp] | NDArray[np.bool_]) -> "Trials":
        return Trials(self.points[which], self.costs[which], self.fell[which], self.seconds[which])

    @property
    def walks(self) -> "Trials":
        return self[~self.fell]

    @property
    def penalised(self) -> Array:
        return penalised(self.costs, self.fell)


def penalised(costs: Array, fell: NDArray[np.bool_]) -> Array:
    """A number for every trial, with each fall behind every walk. Costs that are in that order stay as they are."""
    known = np.isfinite(costs)
    if not known.any():
        return np.full(len(costs), FALL_PENALTY)
    walks, falls = costs[known & ~fell], costs[known & fell]
    numbers = np.where(known, costs, falls.max() if len(falls) else walks.max())
    if len(walks) and fell.any() and numbers[fell].min() <= walks.max():
        gap = np.ptp(walks) or abs(walks.max()) or 1.0
        numbers[fell] += walks.max() + gap - numbers[fell].min()
    return numbers
