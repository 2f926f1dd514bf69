"""A history as arrays."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from bo_tuner.cli.options import Trials
from bo_tuner.core import Array, SearchSpace
from bo_tuner.optimize.strategy import Observation

FALL_PENALTY = 100.0  # Rai eq. 6; for falls when no trial has a cost
LARGEST_COST = 1e100  # so that squares of costs stay finite


@dataclass(frozen=True)
class History:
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
        return History(self.points[which], self.costs[which], self.fell[which], self.seconds[which])

    @property
    def successes(self) -> "Trials":
        return self[~self.fell]

    @property
    def penalised(self) -> Array:
        return penalised(self.costs, self.fell)


def penalised(costs: Array, fell: NDArray[np.bool_]) -> Array:
    """A number for every trial, with each fall behind every walk. Costs that are in that order stay as they are."""
    known = np.isfinite(costs)
    if not known.any():
        return np.full(len(costs), FALL_PENALTY)
    successes, falls = costs[known & ~fell], costs[known & fell]
    numbers = np.where(known, costs, falls.max() if len(falls) else successes.max())
    if len(successes) and fell.any() and numbers[fell].min() <= successes.max():
        gap = np.ptp(successes) or abs(successes.max()) or 1.0
        numbers[fell] += successes.max() + gap - numbers[fell].min()
    return numbers


MOST_MODELLED = 160


def modelled(trials: History) -> History:
    """The trials to learn from, in order: all of a short study, else those near the best, the latest, and a spread."""
    if len(trials) <= MOST_MODELLED:
        return trials
    leaders = np.argsort(trials.penalised, kind="stable")[: MOST_MODELLED // 8]
    distances = np.linalg.norm(trials.points - trials.points[leaders[0]], axis=1)
    nearest = np.argsort(distances, kind="stable")
    latest = np.arange(len(trials) - MOST_MODELLED // 8, len(trials))
    spread = nearest[np.linspace(0, len(trials) - 1, MOST_MODELLED // 4).astype(int)]
    return trials[np.unique(np.concatenate([leaders, nearest[: MOST_MODELLED // 2], latest, spread]))]
