"""What makes one trial better than another. Whatever ranks trials, or a simulator's rows, does so through here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from bo_tuner.core.outcome import Outcome
from bo_tuner.core.trace import Array, Indices, Mask

FALL_PENALTY = 100.0  # Rai eq. 6; for falls when no trial has a cost
LARGEST_COST = 1e100  # so that squares of costs stay finite


@dataclass(frozen=True)
class Ranking:
    """Trials in the terms that they are ranked by: every success before every fall, and then the lower cost."""

    costs: Array  # (trials,); NaN for a fall without one
    fell: Mask

    def __getitem__(self, which: slice | Indices | Mask) -> Self:
        return type(self)(*(column[which] for column in vars(self).values()))

    @property
    def order(self) -> Indices:
        """The best first."""
        return np.lexsort((self.penalised, self.fell))

    @property
    def best(self) -> int | None:
        """The index of the best success, if there is one."""
        return None if self.fell.all() else int(np.argmin(np.where(self.fell, np.inf, self.costs)))

    @property
    def penalised(self) -> Array:
        """One number a trial, in the same order, for a single model of cost. Costs that are in order stay."""
        costs, fell, known = self.costs, self.fell, np.isfinite(self.costs)
        if not known.any():
            return np.full(len(costs), FALL_PENALTY)
        successes, falls = costs[known & ~fell], costs[known & fell]
        numbers = np.where(known, costs, falls.max() if len(falls) else successes.max())
        if len(successes) and fell.any() and numbers[fell].min() <= successes.max():
            gap = np.ptp(successes) or abs(successes.max()) or 1.0
            numbers[fell] = (numbers[fell] - numbers[fell].min()) + (successes.max() + gap)
        return numbers


@dataclass(frozen=True)
class Objective:
    """What a study asks for: the lowest cost, with no fall."""

    def rank(self, outcomes: Sequence[Outcome]) -> Ranking:
        """An outcome with no finite cost counts as a fall."""
        costs = np.array([outcome.cost for outcome in outcomes], dtype=float)
        costs = np.where(np.isfinite(costs), np.clip(costs, -LARGEST_COST, LARGEST_COST), np.nan)
        return Ranking(costs, np.array([outcome.fell for outcome in outcomes], dtype=bool) | np.isnan(costs))
