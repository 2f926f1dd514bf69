"""Corrections that hold at the table's own points, and nowhere else."""

import numpy as np

from bo_tuner.optimize.table_rows import ROUNDING, fingerprints
from bo_tuner.spec.trace import Array


class RowCorrections:
    def __init__(self, positions: Array, corrections: Array) -> None:
        """A point that has several rows gets their mean."""
        self._keys, groups, counts = np.unique(fingerprints(positions), return_inverse=True, return_counts=True)
        self._means = np.column_stack([np.bincount(groups, column) / counts for column in corrections.T])

    def at(self, positions: Array) -> Array:
        keys = fingerprints(positions)
        nearest = np.minimum(np.searchsorted(self._keys, keys - ROUNDING), len(self._keys) - 1)
        return np.asarray(self._means[nearest] * (np.abs(self._keys[nearest] - keys) < ROUNDING)[:, None])
