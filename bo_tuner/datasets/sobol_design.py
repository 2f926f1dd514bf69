"""The points that are simulated: one scrambled Sobol sequence, so that a larger dataset extends a smaller one."""

import warnings

from bo_tuner.core import Array, Indices, SearchSpace

SCRAMBLING_SEED = 0


class SobolDesign:
    """Row n is the sequence's point n or, if that breaks a constraint, one that follows from it."""

    def __init__(self, space: SearchSpace) -> None:
        from scipy.stats import qmc  # slow to import, and `check` can do without

        self._space = space
        self._sequence = qmc.Sobol(len(space), seed=SCRAMBLING_SEED)

    def points(self, rows: Indices) -> Array:
        """The points of these ascending rows, in the unit cube. Asking in order is quickest."""
        first, last = int(rows[0]), int(rows[-1])
        if first < self._sequence.num_generated:
            self._sequence.reset()
        if first > self._sequence.num_generated:
            self._sequence.fast_forward(first - self._sequence.num_generated)
        with warnings.catch_warnings():
            warnings.filterwarnings("ignore", "The balance properties")  # of counts that are no power of two
            points = self._sequence.random(last - first + 1)
        return self._space.spread(points if len(points) == len(rows) else points[rows - first])
