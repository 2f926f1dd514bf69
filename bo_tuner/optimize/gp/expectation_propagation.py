"""Expectation propagation for a probit likelihood, all sites at once (Rasmussen and Williams, section 3.6)."""

import numpy as np
from scipy.linalg import lapack
from scipy.special import log_ndtr

from bo_tuner.core import Array

SWEEPS = 12


def propagate(gram: Array, prior_mean: Array, signs: Array) -> tuple[Array, Array, float]:
    """For `signs` of 1 and -1, each of shape (trials,) like `prior_mean`, under the covariance `gram`.

    Returns the Gaussian observations that stand in for the signs, less the prior mean, their variances, and the
    log evidence.
    """
    if not len(signs):
        return np.empty(0), np.empty(0), 0.0
    precision, shift = np.full(len(signs), 1e-4), np.zeros(len(signs))
    for sweep in range(SWEEPS + 1):
        noise, targets = 1 / precision, shift / precision
        root = lapack.dtrtri(np.linalg.cholesky(gram + np.diag(noise)), lower=True)[0]
        whitened = root @ targets
        left_out = 1 / np.einsum("ij,ij->j", root, root)
        mean, variance = targets - root.T @ whitened * left_out, np.maximum(left_out - noise, 1e-9)
        spread = np.sqrt(1 + variance)
        z = signs * (mean + prior_mean) / spread
        log_chance = log_ndtr(z)
        ratio = np.exp(-z * z / 2 - log_chance) / np.sqrt(2 * np.pi)
        shrink = ratio * (z + ratio) / (1 + variance)
        wanted = np.maximum(shrink / (1 - variance * shrink), 1e-4)
        wanted_shift = wanted * mean + signs * ratio / spread * (1 + variance * wanted)
        if sweep == SWEEPS or (sweep and np.abs(wanted_shift - shift).max() < 0.01):
            break
        precision, shift = precision + 0.7 * (wanted - precision), shift + 0.7 * (wanted_shift - shift)
    sites = log_chance + np.log(left_out) / 2 + (targets - mean) ** 2 / left_out / 2
    return targets, noise, float(sites.sum() + np.log(root.diagonal()).sum() - whitened @ whitened / 2)
