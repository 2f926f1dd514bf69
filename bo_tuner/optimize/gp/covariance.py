"""Sums of Matern and linear kernels over the columns of one input array, with hand-derived gradients.

On a few dozen trials GPyTorch spends its time on bookkeeping, not arithmetic. Tests hold these to its results.
Each hyperparameter is a standard normal variable a priori, so zeros give the prior's median.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array

# From the derivative of a loss by each entry of the Gram matrix, to its derivative by the hyperparameters.
Backward = Callable[[Array], Array]


class LogNormal(NamedTuple):
    median: float
    spread: float = 0.0  # of the logarithm

    def at(self, standard: float) -> float:
        return float(self.median * np.exp(self.spread * standard))


@dataclass(frozen=True)
class Linear:
    """Random weights on some columns. Its hyperparameter is their variance."""

    columns: slice
    variance: LogNormal
    size = 1

    def between(self, values: Array, left: Array, right: Array) -> Array:
        return left[:, self.columns] @ (self.variance.at(values[0]) * right[:, self.columns]).T

    def diagonal(self, values: Array, inputs: Array) -> Array:
        return self.variance.at(values[0]) * _squares(inputs[:, self.columns])

    def gram(self, values: Array, inputs: Array) -> tuple[Array, Backward]:
        matrix = self.between(values, inputs, inputs)
        return matrix, lambda slope: np.array([self.variance.spread * np.vdot(slope, matrix)])


@dataclass(frozen=True)
class Matern:
    """Matern 5/2. Its hyperparameters: the variance, a shared length scale, and each column's departure from it."""

    columns: slice
    variance: LogNormal
    length: LogNormal
    departure: float = 0.0  # the spread of the logarithm
    relevance: Array | float = 1.0  # known beforehand; it divides the length scales

    @property
    def size(self) -> int:
        return 2 + int(self.columns.stop - self.columns.start)

    def lengths(self, values: Array) -> Array:
        return np.asarray(self.length.at(values[1]) * np.exp(self.departure * values[2:]) / self.relevance)

    def between(self, values: Array, left: Array, right: Array) -> Array:
        scale = np.sqrt(5.0) / self.lengths(values)
        r = _distances(left[:, self.columns] * scale, right[:, self.columns] * scale)
        variance = self.variance.at(values[0])
        return np.asarray(((variance / 3 * r + variance) * r + variance) * np.exp(-r))

    def diagonal(self, values: Array, inputs: Array) -> Array:
        return np.full(len(inputs), self.variance.at(values[0]))

    def gram(self, values: Array, inputs: Array) -> tuple[Array, Backward]:
        z = inputs[:, self.columns] * (np.sqrt(5.0) / self.lengths(values))
        r = _distances(z, z)
        decay = self.variance.at(values[0]) * np.exp(-r)
        near = (1 + r) * decay
        matrix = near + r * r * decay / 3

        def backward(slope: Array) -> Array:
            weights = slope * near
            by_length = 2 / 3 * (weights.sum(axis=1) @ (z * z) - np.einsum("ij,ij->j", z, weights @ z))
            shared = [self.variance.spread * np.vdot(slope, matrix), self.length.spread * by_length.sum()]
            return np.concatenate([shared, self.departure * by_length])

        return matrix, backward


class Covariance:
    def __init__(self, terms: Sequence[Linear | Matern]) -> None:
        ends = np.cumsum([term.size for term in terms])
        self.size = int(ends[-1])
        self.parts = [(term, slice(end - term.size, end)) for term, end in zip(terms, ends, strict=True)]

    def between(self, values: Array, left: Array, right: Array) -> Array:
        total = np.zeros((len(left), len(right)))
        for term, own in self.parts:
            total += term.between(values[own], left, right)
        return total

    def diagonal(self, values: Array, inputs: Array) -> Array:
        return np.asarray(sum(term.diagonal(values[own], inputs) for term, own in self.parts))

    def gram(self, values: Array, inputs: Array) -> tuple[Array, Backward]:
        grams = [term.gram(values[own], inputs) for term, own in self.parts]
        total = np.asarray(sum(matrix for matrix, _ in grams))
        return total, lambda slope: np.concatenate([backward(slope) for _, backward in grams])


def _squares(rows: Array) -> Array:
    return np.asarray(np.einsum("ij,ij->i", rows, rows))


def _distances(left: Array, right: Array) -> Array:
    squares = left @ (-2 * right).T
    squares += _squares(left)[:, None]
    squares += _squares(right)
    return np.asarray(np.sqrt(np.maximum(squares, 0.0, out=squares), out=squares))
