"""The search space: parameters as users name them, and the unit cube in which strategies work."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.core.errors import InputError
from bo_tuner.core.trace import Array
from bo_tuner.core.trial import Parameters, Scalar


@dataclass(frozen=True)
class Dimension:
    """A tuned parameter. A choice counts as an integer, its index. Each integer has a bin of [0, 1]."""

    name: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    choices: tuple[Scalar, ...] = ()

    def _edges(self) -> tuple[float, float]:
        margin = 0.5 if self.whole else 0.0
        low, high = self.low - margin, self.high + margin
        return (math.log(low), math.log(high)) if self.log else (low, high)

    def to_unit(self, numbers: ArrayLike) -> Array:
        """Numbers outside the bounds land outside [0, 1]."""
        start, end = self._edges()
        scaled = np.asarray(numbers, dtype=float)
        if self.log:
            scaled = np.log(np.maximum(scaled, np.finfo(float).tiny))
        return (scaled - start) / (end - start)

    def from_unit(self, unit: ArrayLike) -> Array:
        start, end = self._edges()
        scaled = start + np.asarray(unit, dtype=float) * (end - start)
        numbers = np.exp(scaled) if self.log else scaled
        return np.asarray(np.clip(np.rint(numbers) if self.whole else numbers, self.low, self.high))

    def value(self, number: float) -> Scalar:
        """The parameter's value, with its type, for a number from `from_unit`."""
        if self.choices:
            return self.choices[int(number)]
        return int(number) if self.whole else float(number)

    def number(self, value: Any) -> float:
        """The inverse of `value`. It does not check the bounds."""
        if self.choices:
            if value not in self.choices:
                raise InputError(f"{value!r} is not among the choices of {self.name}: {list(self.choices)}")
            return float(self.choices.index(value))
        try:
            number = math.nan if isinstance(value, bool) else float(value)
        except (TypeError, ValueError):
            number = math.nan
        if not math.isfinite(number) or (self.whole and not number.is_integer()):
            raise InputError(f"{self.name} needs a {'whole ' if self.whole else ''}number, not {value!r}")
        return number


@dataclass(frozen=True)
class SearchSpace:
    """The tuned parameters, in the order of a point's coordinates, and the fixed ones by name."""

    dimensions: tuple[Dimension, ...]
    fixed: Mapping[str, Any]

    def __len__(self) -> int:
        return len(self.dimensions)

    @property
    def names(self) -> list[str]:
        """Of the tuned parameters."""
        return [dimension.name for dimension in self.dimensions]

    def decode(self, point: ArrayLike) -> Parameters:
        """The tuned and the fixed parameters at a point of the unit cube, of shape (dimensions,)."""
        coordinates = zip(self.dimensions, np.asarray(point, dtype=float), strict=True)
        return {d.name: d.value(float(d.from_unit(unit))) for d, unit in coordinates} | dict(self.fixed)

    def encode(self, parameters: Mapping[str, Any]) -> Array:
        """The point of these parameters. It lies outside the cube if they lie outside the bounds."""
        return np.array([d.to_unit(d.number(parameters[d.name])) for d in self.dimensions])

    def snap(self, points: Array) -> Array:
        """The points, of shape (..., dimensions), as they would be tried: in bounds, integers rounded."""
        snapped = np.clip(points, 0.0, 1.0)
        for column, dimension in enumerate(self.dimensions):
            if dimension.whole:
                snapped[..., column] = dimension.to_unit(dimension.from_unit(snapped[..., column]))
        return snapped

    def typed(self, values: Mapping[str, Any]) -> Parameters:
        """Tuned values as a person wrote them, with their proper types, and the fixed parameters."""
        missing = [name for name in self.names if name not in values]
        if missing:
            raise InputError(f"no value for {', '.join(missing)}")
        return {d.name: d.value(d.number(values[d.name])) for d in self.dimensions} | dict(self.fixed)

    def outside(self, parameters: Mapping[str, Any]) -> list[str]:
        """The names of the tuned parameters whose values today's bounds or choices do not allow."""
        return [
            d.name
            for d in self.dimensions
            if not (parameters[d.name] in d.choices if d.choices else d.low <= parameters[d.name] <= d.high)
        ]

    def allows(self, parameters: Mapping[str, Any]) -> bool:
        """Whether stored parameters could be proposed today."""
        try:
            return self.typed(parameters) == parameters and not self.outside(parameters)
        except InputError:
            return False
