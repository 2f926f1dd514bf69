"""How far from the best walk to search: a box that grows with success and shrinks with failure.

After TuRBO (Eriksson et al. 2019), but replayed from the history, so that it needs no state.
"""

import numpy as np

from bo_tuner.optimize.trials import Trials

FIRST, SMALLEST, LARGEST = 0.2, 0.01, 0.5  # half the box's side, as a share of each range
GROWTH = 1.5


def reach(trials: Trials) -> float:
    shrinkage = 0.5 ** (1 / np.clip(trials.points.shape[1], 4, 12))
    size, best = FIRST, np.inf
    for cost, fell in zip(trials.costs, trials.fell, strict=True):
        if not fell and cost < best:
            size, best = (min(size * GROWTH, LARGEST) if np.isfinite(best) else size), cost
        elif np.isfinite(best):
            size *= shrinkage
            if size < SMALLEST:
                size = LARGEST
    return size
