"""An entry under `parameters`."""

import math
import re
from dataclasses import replace
from typing import Any, Literal, NamedTuple, Self

import numpy as np
from pydantic import Field, field_validator, model_validator

from bo_tuner.config.section import Number, RosName, Section, key_error
from bo_tuner.core import Dimension
from bo_tuner.core.space import are_numbers
from bo_tuner.core.trial import Scalar, Value

MOST_STEPS = 10**12
_PLACE = re.compile(r"([^\s\[\]]+)(?:\[(\d{1,6})\])?")


class Place(NamedTuple):
    """A ROS parameter, or one element of an array parameter."""

    name: str
    element: int | None

    @classmethod
    def parse(cls, text: str) -> "Place":
        match = _PLACE.fullmatch(text)
        if match is None:
            raise ValueError(f"'{text}' is not a ROS parameter's name, such as gains.knee.p or gains[2]")
        return cls(match[1], None if match[2] is None else int(match[2]))


def plain_value(given: Any) -> Any:
    """Lets through what a ROS parameter can hold."""
    for item in given if isinstance(given, list) else [given]:
        if not isinstance(item, bool | int | float | str):
            raise ValueError(f"a ROS parameter holds a number, text, true or false, or a flat list; not {item!r:.60}")
        if isinstance(item, float) and not math.isfinite(item):
            raise ValueError("values must be finite")
        if isinstance(item, str) and re.fullmatch(r"[-+]?\d+,\d+", item):
            raise ValueError(f"write {item} with a decimal point")
    return given


def check_range(low: float, high: float, log: bool) -> None:
    if low >= high:
        raise key_error(("min",), f"min ({low:g}) must be below max ({high:g})")
    if not math.isfinite(high - low):
        raise ValueError("the range from min to max is too wide to compute with")
    if log and low <= 0:
        raise key_error(("min",), f"log: true needs a min above 0, not {low:g}")


class ParameterSection(Section):
    """Bounds, choices or a fixed value, and where it is set."""

    min: Number | None = None
    """The lower bound."""
    max: Number | None = None
    """The upper bound."""
    log: bool = False
    """Search on a logarithmic scale."""
    type: Literal["float", "int"] = "float"
    """Whether values between the bounds are real or whole numbers."""
    step: Number | None = Field(None, gt=0)
    """Keeps it on a grid: `min`, `min + step`, and so on up to `max`."""
    choices: list[Scalar] | None = None
    """The values to choose among, in place of bounds. Numbers keep their order."""
    value: Value | None = None
    """A fixed value. `name: 0.1` is short for `name: {value: 0.1}`."""
    node: RosName | None = None
    """The node that has this parameter, if it is not `controller.node`."""
    sets: list[str] | None = None
    """The ROS parameters or array elements that get this value, if not the one of this name."""

    @model_validator(mode="before")
    @classmethod
    def _bare_value_is_fixed(cls, data: Any) -> Any:
        return data if isinstance(data, dict | cls) else {"value": data}

    @field_validator("value", "choices", mode="before")
    @classmethod
    def _plain_values(cls, given: Any) -> Any:
        return plain_value(given)

    @model_validator(mode="after")
    def _one_kind(self) -> Self:
        bounded = self.min is not None or self.max is not None
        if bounded + (self.choices is not None) + (self.value is not None) != 1:
            raise ValueError("give either min and max, or choices, or one fixed value")
        if bounded:
            self._check_bounds()
        elif self.log or self.step or self.type != "float":
            raise ValueError("log, step and type go with min and max only")
        if self.choices is not None and (len(self.choices) < 2 or len(set(self.choices)) < len(self.choices)):
            raise key_error(("choices",), "list two or more different values")
        return self

    def _check_bounds(self) -> None:
        if self.min is None or self.max is None:
            raise ValueError("give both min and max")
        check_range(self.min, self.max, self.log)
        if self.type == "int" and not (self.min.is_integer() and self.max.is_integer()):
            raise key_error(("type",), "type: int needs whole numbers for min and max")
        if self.step and self.type == "int" and not self.step.is_integer():
            raise key_error(("step",), f"type: int needs a whole step, not {self.step:g}")
        if self.step and not 1 - 1e-9 <= (self.max - self.min) / self.step <= MOST_STEPS:
            raise key_error(("step",), f"from 1 to {MOST_STEPS:,} steps of {self.step:g} must fit between min and max")

    @property
    def is_number(self) -> bool:
        return not any(isinstance(value, str | list) for value in (*(self.choices or ()), self.value))

    def dimension(self, name: str) -> Dimension | None:
        """None if it is fixed."""
        if self.choices is not None:
            choices = sorted(self.choices, key=float) if are_numbers(self.choices) else self.choices
            return Dimension(name, 0, len(choices) - 1, whole=True, choices=tuple(choices))
        if self.min is None or self.max is None:
            return None
        dimension = Dimension(name, self.min, self.max, self.log, self.type == "int", step=self.step or 0.0)
        if not self.step:
            return dimension
        last = self.min + math.floor((self.max - self.min) / self.step + 1e-9) * self.step
        return replace(dimension, high=float(dimension.rounded(np.asarray(last))))

    def places(self, name: str) -> list[Place]:
        return [Place.parse(text) for text in self.sets or [name]]
