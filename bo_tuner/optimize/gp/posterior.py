"""A Gaussian process conditioned on observations with Gaussian noise, by dense Cholesky."""

import numpy as np
from scipy.linalg import lapack

from bo_tuner.core import Array
from bo_tuner.optimize.gp.covariance import Covariance

JITTERS = (0.0, 1e-8, 1e-5, 1e-2, 1.0)  # shares of the mean variance


def whitener(matrix: Array) -> Array:
    """The inverse of the matrix's lower Cholesky factor."""
    factor, failed = lapack.dpotrf(matrix, lower=True, clean=True)
    if failed:
        raise np.linalg.LinAlgError("the covariance is not positive definite")
    return np.asarray(lapack.dtrtri(factor, lower=True, overwrite_c=True)[0])


class Posterior:
    """With a prior mean of zero."""

    def __init__(self, covariance: Covariance, values: Array, inputs: Array, targets: Array, noise: Array) -> None:
        self.covariance, self.values, self.inputs, self.targets, self.noise = covariance, values, inputs, targets, noise
        self._whitener = np.empty((0, 0))
        if len(inputs):
            self._whitener = _careful_whitener(covariance.between(values, inputs, inputs) + np.diag(noise))
        self._whitened = self._whitener @ targets

    def at(self, inputs: Array) -> tuple[Array, Array]:
        """The mean and the variance of the function, without noise."""
        whitened = self.covariance.between(self.values, inputs, self.inputs) @ self._whitener.T
        variance = self.covariance.diagonal(self.values, inputs) - np.einsum("ij,ij->i", whitened, whitened)
        return whitened @ self._whitened, np.maximum(variance, 1e-12)

    def left_out(self) -> tuple[Array, Array]:
        """Each target's error and its variance, when it is predicted from all the others."""
        variance = 1 / np.einsum("ij,ij->j", self._whitener, self._whitener)
        return self._whitener.T @ self._whitened * variance, variance

    def given(self, inputs: Array, targets: Array, noise: Array) -> "Posterior":
        return Posterior(
            self.covariance,
            self.values,
            np.vstack([self.inputs, inputs]),
            np.concatenate([self.targets, targets]),
            np.concatenate([self.noise, noise]),
        )


def _careful_whitener(matrix: Array) -> Array:
    for jitter in JITTERS[:-1]:
        try:
            return whitener(matrix + jitter * np.diag(matrix).mean() * np.eye(len(matrix)))
        except np.linalg.LinAlgError:
            continue
    return whitener(matrix + JITTERS[-1] * np.diag(np.diag(matrix)))
