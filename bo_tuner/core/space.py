"""The search space: parameters as users name them, and the unit cube in which strategies work."""

import functools
import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from decimal import Decimal
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.core.errors import InputError
from bo_tuner.core.expression import Expression
from bo_tuner.core.trace import Array, Mask
from bo_tuner.core.trial import Parameters, Scalar

DRAWS, MOST_DRAWS = 4096, 16  # points at a time, and times, in search of some that meet the constraints
ANCHORS = 64
REDRAWS = 32
BISECTIONS = 12


def are_numbers(values: Iterable[Any]) -> bool:
    return all(type(value) in (int, float) for value in values)


@dataclass(frozen=True)
class Dimension:
    """A tuned parameter. A choice counts as an integer, its index. Each value of a grid has a bin of [0, 1]."""

    name: str
    low: float
    high: float
    log: bool = False
    whole: bool = False
    choices: tuple[Scalar, ...] = ()
    step: float = field(default=0.0, repr=False)  # of a grid from `low` to `high`. The repr names cached networks

    @property
    def spacing(self) -> float:
        """Between neighbouring numbers. 0 if it is continuous."""
        return self.step or float(self.whole)

    @property
    def is_categorical(self) -> bool:
        """Whether its values have no order. Choices that are all numbers have one."""
        return not are_numbers(self.choices)

    def _edges(self) -> tuple[float, float]:
        margin = self.spacing / 2
        if self.log:
            return math.log(max(self.low - margin, self.low / 2)), math.log(self.high + margin)
        return self.low - margin, self.high + margin

    def to_unit(self, numbers: ArrayLike) -> Array:
        """Numbers outside the bounds land outside [0, 1]."""
        start, end = self._edges()
        scaled = np.asarray(numbers, dtype=float)
        if self.log:
            scaled = np.log(np.maximum(scaled, np.finfo(float).tiny))
        return (scaled - start) / (end - start)

    def from_unit(self, unit: ArrayLike) -> Array:
        return np.asarray(np.clip(self.unbounded(unit), self.low, self.high))

    def unbounded(self, unit: ArrayLike) -> Array:
        """`from_unit`, for a trial from before the bounds narrowed."""
        start, end = self._edges()
        scaled = start + np.asarray(unit, dtype=float) * (end - start)
        return self.rounded(np.exp(scaled) if self.log else scaled)

    def rounded(self, numbers: Array) -> Array:
        """To the grid, with the digits that a person would write."""
        if not self.step:
            return np.rint(numbers) if self.whole else numbers
        decimals = max(-int(Decimal(repr(number)).as_tuple().exponent) for number in (self.low, self.step))
        return np.round(self.low + np.rint((numbers - self.low) / self.step) * self.step, decimals)

    def moved(self, unit: ArrayLike, places: ArrayLike) -> Array:
        """So many places further on its grid, as far as that reaches. It takes and gives unit coordinates."""
        numbers = self.rounded(self.from_unit(unit) + np.multiply(places, self.spacing))
        return self.to_unit(np.clip(numbers, self.low, self.high))

    def objection(self, value: Any) -> str:
        """Why it cannot have this value. Empty if it can."""
        if self.choices:
            return "" if value in self.choices else f"{value!r} is not among {list(self.choices)}"
        if not self.low <= value <= self.high:
            return f"{value:.15g} is outside {self.low:g} to {self.high:g}"
        nearest = self.rounded(np.asarray(float(value)))
        is_on_grid = abs(nearest - value) <= 1e-6 * self.step
        return "" if is_on_grid else f"{value} is not on its grid, where {self.value(float(nearest))} is nearest"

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
    constraints: tuple[Expression, ...] = ()  # comparisons between parameters
    baseline: Mapping[str, Any] | None = None  # which meets them, where random points may all fail to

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
        """The points, of shape (..., dimensions), as they would be tried: in bounds, and on their grids."""
        snapped = np.clip(points, 0.0, 1.0)
        for column, dimension in enumerate(self.dimensions):
            if dimension.spacing:
                snapped[..., column] = dimension.to_unit(dimension.from_unit(snapped[..., column]))
        return snapped

    def typed(self, values: Mapping[str, Any]) -> Parameters:
        """Tuned values as a person wrote them, with their proper types, and the fixed parameters."""
        missing = [name for name in self.names if name not in values]
        if missing:
            raise InputError(f"no value for {', '.join(missing)}")
        return {d.name: d.value(d.number(values[d.name])) for d in self.dimensions} | dict(self.fixed)

    def objection(self, parameters: Mapping[str, Any]) -> tuple[str, str] | None:
        """What today's bounds, grids and constraints have against these values: a parameter's name, and why."""
        for dimension in self.dimensions:
            if cause := dimension.objection(parameters[dimension.name]):
                return dimension.name, cause
        for constraint in self.constraints:
            values = {name: {**parameters, **self.fixed}[name] for name in constraint.names}
            if constraint.evaluate({name: float(value) for name, value in values.items()}) != 1:
                given = ", ".join(f"{name} = {value:g}" for name, value in values.items())
                return constraint.names[0], f"the constraint '{constraint.text}' does not hold for {given}"
        return None

    def allows(self, parameters: Mapping[str, Any]) -> bool:
        """Whether stored parameters could be proposed today."""
        try:
            return self.typed(parameters) == parameters and not self.objection(parameters)
        except InputError:
            return False

    def feasible(self, points: Array) -> Mask:
        """Which of the points, of shape (..., dimensions), meet the constraints."""
        meets = np.ones(points.shape[:-1], bool)
        named = {name for constraint in self.constraints for name in constraint.names}
        values: dict[str, Any] = {name: float(value) for name, value in self.fixed.items() if name in named}
        for column, dimension in enumerate(self.dimensions if named else ()):
            if dimension.name in named:
                numbers = dimension.from_unit(points[..., column])
                choices = np.array(dimension.choices, float)
                values[dimension.name] = choices[numbers.astype(int)] if dimension.choices else numbers
        for constraint in self.constraints:
            meets &= constraint.evaluate(values) == 1
        return meets

    @functools.cached_property
    def anchors(self) -> Array:
        """Some points that meet the constraints. None if neither a search nor the baseline gives any."""
        rng = np.random.default_rng(0)
        for _ in range(MOST_DRAWS):
            points = self.snap(rng.random((DRAWS, len(self))))
            if (meets := self.feasible(points)).any():
                return points[meets][:ANCHORS]
        return points[:0] if self.baseline is None else self.encode(self.baseline)[None]

    def pull_in(self, points: Array, anchors: Array | None = None) -> Array:
        """Snapped points, with each that breaks a constraint moved toward the nearest anchor until it meets them."""
        if not (outside := ~self.feasible(points)).any():
            return points
        anchors, far = self.anchors if anchors is None else anchors, points[outside]
        near = kept = anchors[(np.sum(anchors**2, axis=1) - 2 * far @ anchors.T).argmin(axis=1)]
        for _ in range(BISECTIONS):
            middle = (near + far) / 2
            meets = self.feasible(snapped := self.snap(middle))[:, None]
            near, far, kept = (
                np.where(meets, middle, near),
                np.where(meets, far, middle),
                np.where(meets, snapped, kept),
            )
        pulled = points.copy()
        pulled[outside] = kept
        return pulled

    def spread(self, points: Array) -> Array:
        """Points that fill the cube, as points that fill what the constraints leave of it. Each moves by itself.

        One that breaks them is hashed to another, again and again, so that few end up on a boundary.
        """
        drawn, points = np.array(points), self.snap(points)
        outside, factors = np.flatnonzero(~self.feasible(points)), np.random.default_rng(0).uniform(1e3, 1e4, len(self))
        for _ in range(REDRAWS if len(outside) else 0):
            drawn[outside] = (drawn[outside] + np.roll(drawn[outside], 1, axis=1) / np.pi + 1) * factors % 1
            points[outside] = self.snap(drawn[outside])
            outside = outside[~self.feasible(points[outside])]
        return self.pull_in(points)
