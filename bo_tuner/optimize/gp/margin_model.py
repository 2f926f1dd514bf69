"""The chance of staying within the limits of a fall, from how much room each success had left."""

import numpy as np
from scipy.special import stdtr

from bo_tuner.core import Array
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern, WithinGroups
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.inputs import ModelInputs

# Variances, where 1 is a margin's usual size. Each margin learns a factor on them all.
LEVEL, SLOPES, SHAPE, NOISE = 10.0, 2.0, 0.15, 0.003
LENGTH = 0.3  # as a share of the box's diagonal
PRIOR_TRIALS = 3  # the weight of that factor's prior, which is 1


class MarginModel:
    """A Student process for each column of `margins`, which are positive, at `rows`. They share one factorisation."""

    def __init__(self, inputs: ModelInputs, rows: Array, margins: Array) -> None:
        width = len(inputs.space)
        linear = [(inputs.constant, LEVEL), (inputs.position, SLOPES / width), (inputs.context, SHAPE)]
        shape = Matern(inputs.position, LogNormal(SHAPE), LogNormal(LENGTH * np.sqrt(width)))
        own = [WithinGroups(shape, inputs.context)] * bool(rows[:, inputs.context].any())
        kernel = KernelSum(Linear(inputs.width, [(part, LogNormal(size)) for part, size in linear]), shape, *own)
        targets = np.ascontiguousarray((margins / np.median(margins, axis=0) - 1).T)
        self._process = GaussianProcess(kernel, rows, targets, np.full(len(rows), NOISE))
        self._freedom = PRIOR_TRIALS + len(rows) - 1
        squares = (self._process.weights.numpy() * targets).sum(axis=1, keepdims=True)
        self._factors = (PRIOR_TRIALS + squares) / self._freedom

    def chance(self, rows: Array) -> Array:
        """That the closest limit holds."""
        means, variance = self._process.predict(rows)
        deviations = (1 + means) / np.sqrt(self._factors * (variance + NOISE))
        return np.asarray(stdtr(self._freedom, deviations.min(axis=0)))
