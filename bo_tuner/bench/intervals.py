"""Estimates over runs, with 95% intervals. An infinite value is a run that never got there."""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from scipy import stats

LEVEL = 0.95


class Estimate(NamedTuple):
    """A bound is NaN where there are too few runs to give one."""

    value: float
    low: float
    high: float


def quantile(values: ArrayLike, share: float) -> Estimate:
    """The least value that this share of runs reach, between order statistics, which assume no distribution."""
    ordered = np.sort(np.asarray(values, dtype=float))
    count, tail = len(ordered), (1 - LEVEL) / 2
    low, high = int(stats.binom.ppf(tail, count, share)) - 1, int(stats.binom.ppf(1 - tail, count, share))
    return Estimate(
        float(ordered[math.ceil(share * count - 1e-9) - 1]),
        float(ordered[low]) if low >= 0 else math.nan,
        float(ordered[high]) if high < count else math.nan,
    )


def mean(values: ArrayLike) -> Estimate:
    """With Student's interval."""
    array = np.asarray(values, dtype=float)
    if len(array) < 2:
        return Estimate(float(array.mean()), math.nan, math.nan)
    margin = stats.t.ppf((1 + LEVEL) / 2, len(array) - 1) * array.std(ddof=1) / math.sqrt(len(array))
    return Estimate(float(array.mean()), float(array.mean() - margin), float(array.mean() + margin))


def proportion(successes: int, count: int) -> Estimate:
    """With Wilson's interval."""
    low, high = stats.binomtest(successes, count).proportion_ci(LEVEL, method="wilson")
    return Estimate(successes / count, float(low), float(high))


def geometric_mean(values: ArrayLike) -> Estimate:
    return Estimate(*(math.exp(bound) for bound in mean(np.log(np.asarray(values, dtype=float)))))
