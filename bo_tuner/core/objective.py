"""What makes one trial better than another. Whatever ranks trials, or a simulator's rows, does so through here."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from bo_tuner.core.outcome import Outcome
from bo_tuner.core.trace import Array, Indices, Mask

FALL_PENALTY = 100.0  # Rai eq. 6; for falls when no trial has a cost
MAX_RISK = 0.1  # the default of `optimizer.max_risk`
LARGEST_COST = 1e100  # so that squares of costs stay finite


@dataclass(frozen=True)
class Ranking:
    """Trials in the terms that they are ranked by: the fit, then the unfit, then falls, and each by the lower cost."""

    costs: Array  # (trials,); NaN for a fall without one
    fell: Mask
    unfit: Mask  # not to be recommended, even without a fall: it broke a requirement, or has not met every condition

    def __getitem__(self, which: slice | Indices | Mask) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @property
    def failed(self) -> Mask:
        return self.fell | self.unfit

    @property
    def order(self) -> Indices:
        """The best first."""
        return np.lexsort((self.penalised, self.failed, self.fell))

    @property
    def best(self) -> int | None:
        """The index of the best trial that is fit, if there is one."""
        return None if self.failed.all() else int(np.argmin(np.where(self.failed, np.inf, self.costs)))

    @property
    def penalised(self) -> Array:
        """One number a trial, in the same order, for a single model of cost. Costs that are in order stay."""
        costs, fell, known = self.costs, self.fell, np.isfinite(self.costs)
        if not known.any():
            return np.full(len(costs), FALL_PENALTY)
        numbers = np.where(known, costs, costs[known & fell if (known & fell).any() else known].max())
        for better, worse in ((~self.failed, self.unfit & ~fell), (~fell, fell)):
            if better.any() and worse.any() and numbers[worse].min() <= (highest := numbers[better].max()):
                gap = np.ptp(numbers[better]) or abs(highest) or 1.0
                numbers[worse] = (numbers[worse] - numbers[worse].min()) + (highest + gap)
        return numbers


class Requirement(NamedTuple):
    """One side of an entry of `trial.require`."""

    metric: str
    limit: float
    sign: int = 1  # 1 for an upper limit, and -1 for a lower one

    def excess(self, metrics: Mapping[str, Any]) -> Any:
        """By how much the metric lies beyond the limit, in its own unit. NaN if it is missing."""
        return self.sign * (metrics.get(self.metric, np.nan) - self.limit)

    def __str__(self) -> str:
        return f"{self.metric} {'<=' if self.sign > 0 else '>='} {self.limit:g}"


@dataclass(frozen=True)
class Objective:
    """What a study asks for: the lowest cost over its conditions, with no fall and every requirement met."""

    requirements: tuple[Requirement, ...] = ()
    conditions: tuple[str, ...] = ()
    over_conditions: Literal["worst", "mean"] = "worst"

    @property
    def condition_count(self) -> int:
        """A study that names none has one."""
        return max(len(self.conditions), 1)

    def condition_index(self, name: str | None) -> int:
        return self.conditions.index(name) if name in self.conditions else 0

    def condition_name(self, index: int) -> str | None:
        return self.conditions[index] if self.conditions else None

    def unmet(self, outcome: Outcome) -> list[str]:
        """The metrics whose requirements it broke. A success that lacks one has not shown that it keeps it."""
        excesses = ((each.metric, each.excess(outcome.metrics)) for each in self.requirements)
        return list(
            dict.fromkeys(name for name, excess in excesses if (excess > 0 if outcome.fell else not excess <= 0))
        )

    def rank(self, outcomes: Sequence[Outcome]) -> Ranking:
        """Each trial by itself. An outcome with no finite cost counts as a fall."""
        costs = np.array([outcome.cost for outcome in outcomes], dtype=float)
        costs = np.where(np.isfinite(costs), np.clip(costs, -LARGEST_COST, LARGEST_COST), np.nan)
        fell = np.array([outcome.fell for outcome in outcomes], dtype=bool) | np.isnan(costs)
        return Ranking(costs, fell, np.array([bool(self.unmet(outcome)) for outcome in outcomes], dtype=bool))

    def rank_points(
        self, trials: Ranking, points: Indices, conditions: Indices, expected: Array | None = None
    ) -> Ranking:
        """Each point by all of its trials. `points` and `conditions` number each trial's, from 0.

        A point that lacks a condition is unfit, unless the costs `expected`, of shape (points, conditions), fill in.
        """
        count, succeeded = int(points.max(initial=-1)) + 1, ~trials.fell
        cells, size = (points * self.condition_count + conditions)[succeeded], count * self.condition_count
        with np.errstate(invalid="ignore"):
            means = np.bincount(cells, trials.costs[succeeded], size) / np.bincount(cells, minlength=size)
        costs = means.reshape(count, self.condition_count)
        costs = costs if expected is None else np.where(np.isnan(costs), expected, costs)
        fell, unfit = (np.bincount(points, flags, count) > 0 for flags in (trials.fell, trials.unfit))
        known = ~np.isnan(costs)
        mean = np.nansum(costs, axis=1) / np.maximum(known.sum(axis=1), 1)
        overall = mean if self.over_conditions == "mean" else np.fmax.reduce(costs, axis=1)
        return Ranking(np.where(fell, np.nan, overall), fell, unfit | ~known.all(axis=1))


def distinct(points: NDArray[Any]) -> tuple[Indices, Indices]:
    """Where each different row first comes, in order, and for every row which of those it is."""
    _, first, group = np.unique(points, axis=0, return_index=True, return_inverse=True)
    return np.sort(first), np.argsort(np.argsort(first))[group.ravel()]
