"""The nine COCO functions of Crebolder (2018), on the unit cube and on that paper's scale."""

import functools

import numpy as np

from bo_tuner.core import Array, BoTunerError, Dimension, SearchSpace

# Each function's counterpart without noise.
FUNCTIONS = {1: 1, 8: 8, 17: 17, 21: 21, 23: 23, 102: 1, 110: 8, 124: 17, 128: 21}
DIMENSIONS = (2, 5, 10, 20, 40)
WIDTH = 10.0
POINTS_FOR_MEAN = 4000


def unit_cube(dimensions: int) -> SearchSpace:
    return SearchSpace(tuple(Dimension(f"x{index}", 0.0, 1.0) for index in range(dimensions)), {})


class Function:
    """COCO's instance `seed + 1`. A shifted box is as wide as the usual one, with the optimum anywhere in it.

    COCO draws its noise from one generator per process. Here the same noise models draw from the run's seed.
    """

    def __init__(self, number: int, dimensions: int, seed: int, shifted: bool) -> None:
        try:
            import cocoex
        except ImportError:
            raise BoTunerError("this benchmark needs COCO: pip install 'bo_tuner[bench]'") from None
        self.number = number
        self.space = unit_cube(dimensions)
        self._problem = cocoex.BareProblem("bbob", FUNCTIONS[number], dimensions, seed + 1)
        self._optimum = float(self._problem.best_value())
        self._rng = np.random.default_rng([number, dimensions, seed])
        self._corner = np.full(dimensions, -WIDTH / 2)
        if shifted:
            self._corner = self._problem.best_parameter() - WIDTH * self._rng.random(dimensions)

    @functools.cached_property
    def _mean(self) -> float:
        points = np.random.default_rng(0).random((POINTS_FOR_MEAN, len(self.space)))
        return float(np.mean([self._excess(point) for point in points]))

    def error(self, point: Array) -> float:
        """Without noise: 0 at the optimum, and 1 for the mean of random points."""
        return float(self._excess(point) / self._mean)

    def __call__(self, point: Array) -> float:
        """What the optimiser sees."""
        excess, rng = self._excess(point), self._rng
        if self.number == 102:
            strength = 0.01 * (0.49 + 1 / len(point))
            excess *= rng.random() ** 0.01 * max(1.0, (1e9 / (excess + 1e-99)) ** (strength * rng.random()))
        elif self.number in (110, 128):
            excess *= np.exp(rng.standard_normal())
        elif self.number == 124:
            excess += max(0.0, 1000 + (rng.random() < 0.2) * rng.standard_cauchy())
        return float(excess + self._optimum)

    def _excess(self, point: Array) -> float:
        return max(float(self._problem(self._corner + WIDTH * point)) - self._optimum, 0.0)
