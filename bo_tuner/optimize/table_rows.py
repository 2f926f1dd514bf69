"""Reading the simulation table, whichever columns it has."""

import functools
from collections.abc import Sequence

import numpy as np

from bo_tuner.core import Array, Indices, SimulationTable
from bo_tuner.optimize.strategy import Observation

CELLS = 64
ROUNDING = 1e-11
ROWS_FOR_STATISTICS = 20_000


def columns(table: SimulationTable, names: tuple[str, ...]) -> Array:
    """The named features, as (rows, names)."""
    return np.array([table.features[name] for name in names], dtype=float).reshape(len(names), len(table)).T


def measured(history: Sequence[Observation], names: tuple[str, ...]) -> Array:
    """The same features on the robot, as (trials, names), and NaN where a trial lacks one. Case does not count."""
    metrics = [{name.lower(): value for name, value in trial.metrics.items()} for trial in history]
    values = [[trial.get(name.lower(), np.nan) for name in names] for trial in metrics]
    return np.array(values, dtype=float).reshape(len(history), len(names))


def _fingerprints(points: Array) -> Array:
    """Projections on a line, which only equal points share."""
    return np.asarray(np.einsum("...j,j->...", points, _line(points.shape[-1])))


@functools.cache
def _line(width: int) -> Array:
    return np.random.default_rng(0).uniform(1, 2, width)


class RowValues:
    """Looks many points up at once. One that has several rows gets their mean."""

    def __init__(self, points: Array, values: Array, elsewhere: float) -> None:
        self._keys, groups, counts = np.unique(_fingerprints(points), return_inverse=True, return_counts=True)
        self._means, self._elsewhere = np.bincount(groups, values) / counts, elsewhere

    def __call__(self, points: Array) -> Array:
        keys = _fingerprints(points)
        nearest = np.minimum(np.searchsorted(self._keys, keys - ROUNDING), len(self._keys) - 1)
        return np.where(np.abs(self._keys[nearest] - keys) < ROUNDING, self._means[nearest], self._elsewhere)


class RowSampler:
    """Draws rows evenly over a feature space, so that rare behaviour is among the candidates of every proposal.

    An acquisition function of the features alone is then searched as well by 2,000 rows as by all of them.
    """

    def __init__(self, features: Array, rows: Indices) -> None:
        """`features` has a line for each of `rows`."""
        self._rows, self._groups = rows, []
        for values in features.T:
            cells = ((values - values.min()) / (np.ptp(values) or 1.0) * (CELLS - 1)).astype(np.int8)
            counts = np.bincount(cells)
            starts = np.cumsum(counts) - counts
            self._groups.append((np.argsort(cells, kind="stable"), starts[counts > 0], counts[counts > 0]))
        self._extremes = np.concatenate([features.argmin(axis=0), features.argmax(axis=0)])

    def draw(self, count: int, rng: np.random.Generator) -> Indices:
        if len(self._rows) <= count:
            return rng.permutation(self._rows)
        drawn = [self._extremes]
        for order, starts, counts in self._groups:
            cells = rng.integers(len(starts), size=count // len(self._groups) + 1)
            drawn.append(order[starts[cells] + rng.integers(counts[cells])])
        return rng.permutation(self._rows[np.unique(np.concatenate(drawn))])


class Standardiser:
    """To mean 0 and deviation 1 over the table. The wild values of a diverged rollout are clipped first."""

    def __init__(self, values: Array) -> None:
        sample = values[:: len(values) // ROWS_FOR_STATISTICS + 1]
        low, high = np.quantile(sample, [0.002, 0.998], axis=0)
        # A feature that is nearly always the same has no bulk by which to call a value wild.
        reach = np.where(high > low, high - low, np.inf)
        self._low, self._high = low - reach, high + reach
        clipped = np.clip(sample, self._low, self._high)
        self._mean, self._scale = clipped.mean(axis=0), np.where(np.ptp(clipped, axis=0) > 0, clipped.std(axis=0), 1.0)

    def __call__(self, values: Array) -> Array:
        return np.asarray((np.clip(values, self._low, self._high) - self._mean) / self._scale)
