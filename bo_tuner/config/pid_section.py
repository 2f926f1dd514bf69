"""An entry under `simulation.pid`."""

import math
from typing import Any, Self

from pydantic import Field, TypeAdapter, ValidationError, field_validator, model_validator

from bo_tuner.config.section import Number, Range, Section


class PidSection(Section):
    """One loop, whose command is `p * error + i * integral + d * rate`."""

    p: str | None = None
    """The parameter that is its proportional gain."""
    i: str | None = None
    """The parameter that is its integral gain."""
    d: str | None = None
    """The parameter that is its derivative gain."""
    reference: str
    """The signal that it is to follow."""
    measured: str
    """The signal that it controls."""
    limit: Range = (None, None)
    """The most that it commands, in either direction, or `[low, high]`."""
    command: str | None = None
    """The signal that is its command, if that is measured. A cost or a requirement on effort needs it."""
    margin: Number = Field(1.5, ge=1, le=10)
    """The loop must still settle with so many times the fitted plant's gain, and with so many times its delay."""

    @field_validator("limit", mode="before")
    @classmethod
    def _one_number_is_both_sides(cls, given: Any) -> Any:
        if given is None or isinstance(given, list | tuple):
            return given
        try:
            given = TypeAdapter(Number).validate_python(given)
        except ValidationError:
            raise ValueError(f"give a number, or [low, high]; not {given!r:.60}") from None
        if given <= 0:
            raise ValueError(f"give a number above 0, or [low, high]; not {given:g}")
        return -given, given

    @model_validator(mode="after")
    def _is_a_loop(self) -> Self:
        if not self.gains:
            raise ValueError("name the parameter of at least one of p, i and d")
        if len(set(self.signals.values())) < len(self.signals):
            raise ValueError("reference, measured and command are different signals")
        return self

    @property
    def gains(self) -> dict[str, str]:
        """Those that are named, by key."""
        return {key: name for key in "pid" if (name := getattr(self, key))}

    @property
    def signals(self) -> dict[str, str]:
        """Those that are named, by key."""
        return {key: name for key in ("reference", "measured", "command") if (name := getattr(self, key))}

    @property
    def bounds(self) -> tuple[float, float]:
        low, high = self.limit
        return -math.inf if low is None else low, math.inf if high is None else high
