"""The chance of staying within the limits of a fall, from how much room each success had left."""

import numpy as np
from scipy.special import expit, logit, stdtr

from bo_tuner.core import Array
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern, WithinGroups
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.inputs import ModelInputs

# Variances, where 1 is a margin's usual size. Each margin learns a factor on them all.
LEVEL, SLOPES, SHAPE, NOISE = 10.0, 6.0, 0.4, 0.003
LENGTH = 0.3  # as a share of the box's diagonal
PRIOR_TRIALS = 3  # the weight of that factor's prior, which is 1
FORESEEN = 0.1  # a fall that was given less chance than this counts against the margins, and one with more for them
FIRST_TRUST = 0.7
BEYOND = -1.2  # the target of a foreseen fall, where a margin of 0 has -1


class MarginModel:
    """A Student process for each column of `margins`, which are positive, at `rows`. They share one factorisation.

    `trust` is the chance that they warn of every fall, from how well they foresaw those at the rows `fallen`.
    """

    def __init__(self, inputs: ModelInputs, rows: Array, margins: Array, fallen: Array) -> None:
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
        foreseen = np.maximum(1 - self.chance(fallen), 1e-6)
        self.trust = float(expit(logit(FIRST_TRUST) + np.log(np.minimum(foreseen / FORESEEN, 2.0)).sum()))
        if len(fallen := fallen[foreseen > FORESEEN]):
            means, closest = self._process.predict(fallen)[0], self._deviations(fallen).argmin(axis=0)
            means = np.where(np.arange(len(means))[:, None] == closest, np.minimum(means, BEYOND), means)
            targets = np.hstack([targets, means])
            noise = np.repeat([NOISE, 10 * NOISE], [len(rows), len(fallen)])
            self._process = GaussianProcess(kernel, np.vstack([rows, fallen]), targets, noise)

    def chance(self, rows: Array) -> Array:
        """That the closest limit holds."""
        return np.asarray(stdtr(self._freedom, self._deviations(rows).min(axis=0)))

    def _deviations(self, rows: Array) -> Array:
        means, variance = self._process.predict(rows)
        return np.asarray((1 + means) / np.sqrt(self._factors * (variance + NOISE)))
