"""How far from the best success to search: a box that grows with success and shrinks with failure.

After TuRBO (Eriksson et al. 2019), but replayed from the history, so that it needs no state.
"""

import numpy as np
from scipy.spatial.distance import cdist

from bo_tuner.core import Array
from bo_tuner.optimize import History

FIRST, SMALLEST, LARGEST = 0.2, 0.01, 0.5  # half the box's side, as a share of each range
FIRST_WITH_CONDITIONS = 0.1  # less of the box works under all of them
GROWTH = 1.5
REAL_GAIN = 0.01
BASIN = 0.1  # a radius, as the RMS over the parameters
SEARCHED = 5  # trials in a basin, plus one per parameter, after which it counts as searched


def reach(trials: History, has_conditions: bool = False) -> float:
    shrinkage = 0.5 ** (1 / np.clip(trials.points.shape[1], 4, 12))
    size, best = FIRST_WITH_CONDITIONS if has_conditions else FIRST, np.inf
    for cost, fell in zip(trials.costs, trials.fell, strict=True):
        if not fell and cost < best:
            size, best = (min(size * GROWTH, LARGEST) if np.isfinite(best) else size), cost
        elif np.isfinite(best):
            size *= shrinkage
            if size < SMALLEST:
                size = LARGEST
    return size


def trials_without_gain(trials: History) -> int:
    """Since the best cost last fell by a real share of the way down from a mediocre success."""
    costs = np.where(trials.fell, np.inf, trials.costs)
    least = REAL_GAIN * (np.quantile(trials.successes.costs, 0.75) - costs.min())
    return len(trials) - 1 - int(np.argmax(costs <= costs.min() + least))


def searched_basins(trials: History) -> tuple[Array, History]:
    """The centres of the best places that have had their share of trials, and the trials that lie elsewhere."""
    centres, others = trials.points[:0], trials
    while len(others.successes):
        centre = others.points[others.order[:1]]
        if np.count_nonzero(depth_in_basins(trials.points, centre)) < SEARCHED + centre.size:
            break
        centres, others = np.vstack([centres, centre]), others[depth_in_basins(others.points, centre) == 0]
    return centres, others


def depth_in_basins(points: Array, centres: Array) -> Array:
    """1 at a centre, and 0 outside them all."""
    distances = cdist(points, centres).min(axis=1, initial=np.inf) / np.sqrt(points.shape[1])
    return np.asarray(np.maximum(1 - distances / BASIN, 0.0))
