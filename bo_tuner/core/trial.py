"""What is proposed for a trial, and what comes of it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

Scalar = bool | int | float | str
Value = Scalar | list[Any]
Parameters = dict[str, Any]
TrialState = Literal["open", "done", "void", "unknown"]  # only a replay says unknown

CORRECTED = "corrected by the operator"  # the reason of a verdict that was overruled


@dataclass(frozen=True)
class Prediction:
    """What a strategy's model expects of a proposal. A field is None where it has no model of it."""

    cost: float | None = None
    cost_low: float | None = None  # the 90% interval
    cost_high: float | None = None
    fall_chance: float | None = None


@dataclass(frozen=True)
class Outcome:
    """A measured trial. A fall needs no cost. `metrics` holds its features too."""

    cost: float | None
    fell: bool = False
    metrics: dict[str, float] = field(default_factory=dict)
    reason: str = ""


@dataclass(frozen=True)
class Trial:
    """One attempt. `parameters` has the tuned and the fixed ones; `seed` draws a simulator's noise."""

    id: int
    parameters: Parameters
    state: TrialState = "open"
    cost: float | None = None
    fell: bool | None = None
    metrics: dict[str, float] = field(default_factory=dict)
    reason: str = ""
    note: str = ""
    origin: str = ""  # a strategy's name, or baseline, confirm or carried
    prediction: Prediction | None = None
    seed: int = 0
    source: str = ""  # of a carried trial: the UUID of the study in which it ran, `#`, and its id there

    @property
    def succeeded(self) -> bool:
        return self.state == "done" and not self.fell

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)
