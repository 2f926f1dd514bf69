"""An entry under `conditions`."""

from collections.abc import Iterator, Mapping
from typing import Any

from pydantic import Field

from bo_tuner.config.limits import MAX_PROMPT_CHARACTERS
from bo_tuner.config.section import Section
from bo_tuner.core.trial import Value

# What is measured, what it costs and how the robot is stopped are the same under every condition.
VARIED_KEYS = (
    *(
        f"trial.{key}"
        for key in ("speed", "duration", "settle", "fall", "start_when", "on_reset", "on_start", "on_fall")
    ),
    "robot.disturb",
)


class ConditionSection(Section):
    """One of the situations that the parameters must serve."""

    prompt: str = Field("", max_length=MAX_PROMPT_CHARACTERS, coerce_numbers_to_str=True)
    """What the operator does to set it up. A change to or from a condition with a prompt waits for their start."""
    set: dict[str, Any] = {}
    """Keys that differ under it: `trial.speed`, `duration`, `settle`, `fall`, `start_when`, `on_reset`, `on_start` or
    `on_fall`, or `robot.disturb`."""
    known: dict[str, Value] = {}
    """Values for the simulator. A function gets them among its parameters, and a `robot` takes those of `disturb`."""

    @property
    def changes(self) -> dict[str, Any]:
        """`set` by dotted keys, so that a mapping changes only the keys that it names."""
        return dict(_flattened(self.set, ""))


def _flattened(mapping: Mapping[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            yield from _flattened(value, f"{prefix}{key}.")
        else:
            yield f"{prefix}{key}", value
