"""A trial: what was proposed, and what became of it."""

from dataclasses import asdict, dataclass, field
from typing import Any, Literal

from bo_tuner.core.outcome import Outcome, Termination

Scalar = bool | int | float | str
Value = Scalar | list[Any]
Parameters = dict[str, Any]
TrialState = Literal["open", "done", "void", "unknown"]  # only a replay says unknown

CORRECTED = "corrected by the operator"  # the reason of a verdict that was overruled
PUT_OFF = "put off, as the user changed something or asked for a trial"  # the reason of a void one that never ran


@dataclass(frozen=True)
class Prediction:
    """What a strategy's model expects of a proposal. A field is None where it has no model of it."""

    cost: float | None = None
    cost_low: float | None = None  # the 90% interval
    cost_high: float | None = None
    fall_chance: float | None = None
    unmet_chances: dict[str, float] = field(default_factory=dict)  # by required metric


@dataclass(frozen=True)
class Trial:
    """One attempt. `parameters` has the tuned and the fixed ones; `seed` draws a simulator's noise."""

    id: int
    parameters: Parameters
    state: TrialState = "open"
    outcome: Outcome | None = None  # once it is done
    void_reason: str = ""  # or why a replay cannot judge it
    note: str = ""
    origin: str = ""  # a strategy's name, or baseline, try, confirm or carried
    prediction: Prediction | None = None
    seed: int = 0
    source: str = ""  # of a carried trial: the UUID of the study in which it ran, `#`, and its id there
    condition: str | None = None  # its name, in a study that has conditions
    unmet: list[str] = field(default_factory=list)  # the metrics on which it breaks today's `trial.require`
    is_remeasured: bool = False  # carried by `replay --into`, which measured its recording by this study's rules

    @property
    def cost(self) -> float | None:
        """In the unit of `trial.cost`. None until it is done, and for a fall that has none."""
        return self.outcome.cost if self.outcome else None

    @property
    def fell(self) -> bool | None:
        """None unless it is done."""
        return self.outcome.fell if self.outcome else None

    @property
    def termination(self) -> Termination | None:
        """How it ended. None unless it is done."""
        return self.outcome.termination if self.outcome else None

    @property
    def metrics(self) -> dict[str, float]:
        """What was measured or told beside the cost, by name, in SI units."""
        return self.outcome.metrics if self.outcome else {}

    @property
    def reason(self) -> str:
        """Why it fell or is void, for people to read."""
        return self.outcome.reason if self.outcome else self.void_reason

    @property
    def succeeded(self) -> bool:
        """Whether it is done, and did not fall."""
        return self.fell is False

    @property
    def was_corrected(self) -> bool:
        """Whether the operator overruled its verdict."""
        return self.reason == CORRECTED

    def as_dict(self) -> dict[str, Any]:
        """As `bo-tuner trials --format json` prints it."""
        names = "id parameters condition state cost fell termination metrics unmet reason note origin prediction seed"
        return {name: getattr(self, name) for name in names.split()} | {
            "prediction": self.prediction and asdict(self.prediction),
            "source": self.source,
        }
