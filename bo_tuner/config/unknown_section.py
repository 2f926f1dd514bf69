"""An entry under `simulation.unknowns`, and those that every `robot` has."""

from typing import Any, Self

from pydantic import model_validator

from bo_tuner.config.parameter_section import check_range
from bo_tuner.config.section import Number, Section, key_error
from bo_tuner.core import Dimension, suggest

# Each has its usual range, and then the widest that it may be given.
READY_MADE = {
    "mass_scale": ((0.85, 1.15), (0.01, 100.0)),
    "com_shift": ((-0.03, 0.03), (-10.0, 10.0)),
    "friction_scale": ((0.0, 3.0), (0.0, 1e4)),
    "delay": ((0.0, 0.01), (0.0, 1.0)),
    "sensor_lag": ((0.0, 0.02), (0.0, 10.0)),
}
OF_A_PART = {"mass_scale": "link", "sensor_lag": "joint"}  # as in `mass_scale.torso`


class UnknownSection(Section):
    """The range in which a number of the simulator's physics lies."""

    min: Number
    """The least that it can be."""
    max: Number
    """The most that it can be."""
    log: bool = False
    """Whether only its order of magnitude is known."""

    @model_validator(mode="after")
    def _is_a_range(self) -> Self:
        check_range(self.min, self.max, self.log)
        return self

    def dimension(self, name: str) -> Dimension:
        return Dimension(name, self.min, self.max, self.log)


def with_usual_range(name: Any, given: Any) -> Any:
    """A robot's unknown, in which a bound that is left out is the usual one."""
    kind, _, part = str(name).partition(".")
    if kind not in READY_MADE or (part and kind not in OF_A_PART):
        valid = [*READY_MADE, *(f"{each}.{of.upper()}" for each, of in OF_A_PART.items())]
        raise key_error(("unknowns", name), f"a `robot` has no such unknown. {suggest(str(name), valid)}")
    if given is not None and not isinstance(given, dict):
        return given
    usual, (lowest, highest) = READY_MADE[kind]
    entry = dict(zip(("min", "max"), usual, strict=True)) | (given or {})
    for key in ("min", "max"):
        if isinstance(entry[key], int | float) and not lowest <= entry[key] <= highest:
            raise key_error(("unknowns", name, key), f"{kind} is from {lowest:g} to {highest:g}, in SI units")
    return entry
