"""Log expected improvement, stable far into the tail (Ament et al. 2023)."""

import numpy as np
from scipy.special import erfcx, ndtr

from bo_tuner.core import Array


def log_expected_improvement(mean: Array, deviation: Array, best: float) -> Array:
    """For a cost, so that improvement means lying below `best`."""
    z = (best - mean) / deviation
    near, far = np.maximum(z, -1.0), np.clip(-z, 1.0, 1e3)
    body = np.log(near * ndtr(near) + np.exp(-near * near / 2) / np.sqrt(2 * np.pi))
    tail = np.log1p(-far * np.sqrt(np.pi / 2) * erfcx(far / np.sqrt(2))) - z * z / 2 - np.log(2 * np.pi) / 2
    return np.asarray(np.log(deviation) + np.where(z > -1, body, tail))
