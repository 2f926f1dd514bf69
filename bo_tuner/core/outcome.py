"""What comes of a trial: its cost, its named metrics, and how it ended."""

import math
import re
from collections.abc import Mapping
from dataclasses import dataclass, field
from enum import StrEnum
from typing import Any, NamedTuple, Self

from bo_tuner.core.errors import InputError

MARGIN_PREFIX = "margin_"  # of a metric that says how much room was left before a fall


class Termination(StrEnum):
    """How a trial ended. All but the first are falls."""

    COMPLETED = "completed"
    LIMIT = "limit"  # a signal left its limits
    LIMIT_BEFORE_START = "limit_before_start"  # and did so before anything was measured
    STALLED = "stalled"  # too few steps, or too little distance
    GOAL_MISSED = "goal_missed"
    GOAL_ABORTED = "goal_aborted"
    STOPPED = "stopped"  # by the operator, in mid-trial
    CALLED = "called"  # a fall, by the operator or through `tell`
    REPORTED = "reported"  # by the user's cost function or simulator


class Fall(NamedTuple):
    """A termination that is a fall, and the sentence that tells people why."""

    termination: Termination
    reason: str


# Records of format 1 have only the sentence. The first pattern that it matches gives its termination.
_FORMAT_1_REASONS = {
    r"reported a fall$|^diverged": Termination.REPORTED,
    r"during (on_start|after_set)$": Termination.LIMIT_BEFORE_START,
    r"^stalled: the goal": Termination.GOAL_MISSED,
    r"^stalled": Termination.STALLED,
    r"aborted the goal$": Termination.GOAL_ABORTED,
    r"^stopped by the operator": Termination.STOPPED,
    r" left \[": Termination.LIMIT,
    r"": Termination.CALLED,
}


@dataclass(frozen=True)
class Outcome:
    """A measured trial. A fall needs no cost. `metrics` holds its features too, and `reason` is only for people."""

    cost: float | None
    termination: Termination = Termination.COMPLETED
    metrics: dict[str, float] = field(default_factory=dict)
    reason: str = ""

    @property
    def fell(self) -> bool:
        return self.termination is not Termination.COMPLETED

    @property
    def fall(self) -> Fall | None:
        return Fall(self.termination, self.reason) if self.fell else None

    @classmethod
    def checked(cls, cost: Any, fell: Any = False, metrics: Mapping[Any, Any] = {}, fall: Fall | None = None) -> Self:
        """From values that a user or their code gave. What is None or not finite is left out.

        `fall` is what it was, if `fell`. Raises `InputError`, with a text that starts with the wrong name and value.
        """
        if _number("fell", fell) not in (0, 1):
            raise InputError(f"fell={fell!r:.80}, which is neither true nor false")
        number, named = _number("cost", cost), ((str(name), _number(name, value)) for name, value in metrics.items())
        termination, reason = (fall or (Termination.CALLED, "")) if float(fell) else (Termination.COMPLETED, "")
        finite = {name: value for name, value in named if math.isfinite(value)}
        return cls(number if math.isfinite(number) else None, termination, finite, reason)

    @classmethod
    def from_record(cls, record: Mapping[str, Any]) -> Self:
        """The inverse of `dataclasses.asdict`. It also reads format 1, which has `fell` in place of `termination`."""
        reason, termination = record["reason"], record.get("termination")
        if termination is None and record["fell"]:
            termination = next(found for pattern, found in _FORMAT_1_REASONS.items() if re.search(pattern, reason))
        return cls(record["cost"], Termination(termination or "completed"), record["metrics"], reason)


def _number(name: Any, value: Any) -> float:
    try:
        return math.nan if value is None else float(value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{name}={value!r:.80}, which is not one number") from None
