"""The chance that a point gets to run, where nodes have refused some or the operator has skipped them."""

import numpy as np
import torch
from scipy.special import ndtr

from bo_tuner.core import Array, SearchSpace
from bo_tuner.optimize.gp.covariance import KernelSum, Linear, LogNormal, Matern
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.gp.expectation_propagation import propagate
from bo_tuner.optimize.gp.inputs import ModelInputs

# Variances, far above the likelihood's of 1: a node's rule is sharp, and mostly a plane, such as `near < far`.
LEVEL, SLOPES, SHAPE = 200.0, 4000.0, 40.0
LENGTH = 0.3  # as a share of the box's diagonal
OFFSET = 20.0  # the prior mean, since most of the box is allowed


class RefusalModel:
    """A Gaussian process classifier of the points that `ran` and those that were `refused`."""

    def __init__(self, space: SearchSpace, ran: Array, refused: Array) -> None:
        inputs = self._inputs = ModelInputs(space)
        plane = [(inputs.constant, LogNormal(LEVEL)), (inputs.position, LogNormal(SLOPES / len(space)))]
        shape = Matern(inputs.position, LogNormal(SHAPE), LogNormal(LENGTH * np.sqrt(len(space))))
        kernel, rows = KernelSum(Linear(inputs.width, plane), shape), inputs(np.vstack([ran, refused]))
        gram, signs = (
            kernel.forward(*[torch.as_tensor(rows)] * 2).numpy(),
            np.repeat([1.0, -1.0], [len(ran), len(refused)]),
        )
        targets, noise, _ = propagate(gram, np.full(len(rows), OFFSET), signs)
        self._process = GaussianProcess(kernel, rows, targets, noise)

    def overall_chance(self, points: Array) -> Array:
        mean, variance = self._process.predict(self._inputs(points))
        return np.clip(ndtr((mean + OFFSET) / np.sqrt(1 + variance)), 1e-12, 1.0)
