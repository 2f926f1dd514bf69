"""The keys under `trial` that say what is measured and how it is scored."""

import difflib
import re
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from bo_tuner.config.limits import MAX_METRICS, MAX_TRIAL_SECONDS
from bo_tuner.config.section import Count, Number, Range, RosName, Section, expression_of, key_error
from bo_tuner.core import Expression, InputError
from bo_tuner.core.expression import OVER_ARRAYS, OVER_TIME, parse
from bo_tuner.system import PLUGIN_PATTERN

BUILT_IN_COSTS = ("tracking", "smooth", "transport")
RESERVED_NAMES = ("cost", "fell", "external", "first_stamp", "last_stamp")  # which a result has beside its metrics
FIELD_PATH = re.compile(r"(\.?[A-Za-z_]\w*|\[[^\]]+\])+")
# Features that exist only where `trial.steps` is given.
GAIT_SCORE, DUTY_FACTORS = "gait_score", ("duty_left", "duty_right")
DEFAULT_DURATION = 10.0  # s
LONGEST_STEP = 2.0  # s


class Segment(Section):
    """A part of the profile in `trial.speed`."""

    speed: Number = 0.0
    """The target speed, m/s."""
    sideways: Number = 0.0
    """The target speed to the robot's left, m/s."""
    turn: Number = 0.0
    """The target rate of turning to the left, rad/s."""
    steps: Count | None = Field(None, gt=0)
    """How many steps it lasts."""
    seconds: Number | None = Field(None, gt=0)
    """How long it lasts, in place of `steps`."""

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.steps is None) == (self.seconds is None):
            raise ValueError("give either steps or seconds")
        if not self.model_fields_set & {"speed", "sideways", "turn"}:
            raise key_error(("speed",), "this key is required")
        return self


class SignalSection(Section):
    """An entry of `trial.signals`."""

    topic: RosName
    """The topic that carries the signal."""
    field: str = "data"
    """The number in its message: `pose.position.z`, `values[0]`, `position[knee]` by joint name, or an
    [expression](objectives.md#expressions) of such, as in `max(abs(effort))`."""
    flows: Literal["always", "in_trials", "on_change"] = "always"
    """When the topic has messages. `in_trials` need not flow before a start, and `on_change` may fall silent."""
    angle: bool = False
    """Whether it is an angle in rad that wraps, so that differences are taken the short way. `heading` is one."""

    @field_validator("field")
    @classmethod
    def _path_or_expression(cls, text: str) -> str:
        if not FIELD_PATH.fullmatch(text) and not parse(text, OVER_ARRAYS).all_names:
            raise ValueError(f"'{text}' names no field, such as pose.position.z, values[0] or position[knee]")
        return text


class StepsSection(Section):
    """How touchdowns are found in the signals."""

    contacts: list[str] = Field(min_length=1)
    """One signal per foot, high while the foot bears load."""
    threshold: Number = 0.5
    """A contact signal rises through this at touchdown."""
    shortest_swing: Number = Field(0.05, ge=0.01)
    """A foot that is loaded again within this many seconds has bounced, and not stepped."""
    stall_after: Number = Field(LONGEST_STEP, gt=0)
    """Seconds without a step that count as a fall."""


class FallSection(Section):
    """The limits outside which a trial is a fall."""

    min_height: Number | None = None
    """The robot has fallen when `height` is below this, m."""
    max_tilt: Number | None = Field(None, gt=0)
    """The robot has fallen when the size of `tilt` is above this, rad."""
    limits: dict[str, Range] = {}
    """For any signal, the `[low, high]` outside which the trial ends as a fall. `null` leaves a side open."""


class RmsError(Section):
    """The form of `trial.cost` that compares two signals."""

    rms_error: tuple[str, str | Number]
    """The cost is the RMS difference between a signal and another signal or a number."""

    def __str__(self) -> str:
        return f"rms_error: [{self.rms_error[0]}, {self.rms_error[1]}]"


Formula = Annotated[str, expression_of(OVER_TIME)]


class Maximize(Section):
    """The form of `trial.cost` for something of which more is better."""

    maximize: Formula
    """An expression over metrics. The cost is its negative."""

    def __str__(self) -> str:
        return f"maximize {self.maximize}"


def _form_of_cost(value: Any) -> str:
    if isinstance(value, Maximize) or (isinstance(value, dict) and any(str(key).startswith("max") for key in value)):
        return "<maximize>"
    return "<mapping>" if isinstance(value, dict | RmsError) else "<name>"


# The tags pick the branch, so that an error speaks of the form that the user meant.
Speed = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[list[Segment], Field(min_length=1), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<number>"),
]
Cost = Annotated[
    Annotated[str, Tag("<name>")] | Annotated[RmsError, Tag("<mapping>")] | Annotated[Maximize, Tag("<maximize>")],
    Discriminator(_form_of_cost),
]


class ScoringSection(Section):
    """As much of `trial` as measuring needs."""

    settle: Number = Field(0.0, ge=0, le=MAX_TRIAL_SECONDS)
    """Seconds at the start that do not enter the cost. A fall in them still counts."""
    duration: Number | None = Field(None, gt=0, le=MAX_TRIAL_SECONDS)
    """Measured seconds: the longest a trial may run. Left out: long enough for the profile, or else 10."""
    speed: Speed | None = None
    """The target speed in m/s, or a profile: a list of `{speed, steps}` or `{speed, seconds}`, which may turn."""
    odometry: RosName | None = None
    """A `nav_msgs/Odometry` topic, which gives the signals `x`, `y`, `heading`, `height`, `tilt` and `speed`."""
    imu: RosName | None = None
    """A `sensor_msgs/Imu` topic, which gives the signal `tilt`."""
    signals: dict[str, SignalSection] = {}
    """Any other numbers to measure, by name."""
    steps: StepsSection | None = None
    """How steps are detected. A shipped robot has its own."""
    fall: FallSection = FallSection()
    """What counts as a fall. A shipped robot has its own rules, which these add to or replace."""
    metrics: dict[str, Formula] = Field({}, max_length=MAX_METRICS)
    """One number a trial for each name: an [expression](objectives.md#expressions), such as `rms(angle - wanted)`."""
    cost: Cost | None = None
    """An expression over metrics, `{maximize: expression}`, `tracking`, `smooth`, `transport`, `external`,
    `{rms_error: [a, b]}` or `module:function`. Left out: `tracking` if there is a `speed`, else `external`."""

    @model_validator(mode="after")
    def _known_names(self) -> Self:
        for name in self.metrics:
            if not name.isidentifier() or name in (*RESERVED_NAMES, "and", "or", "not"):
                cause = "is taken" if name.isidentifier() else "must be a word such as peak_torque"
                raise key_error(("metrics", name), f"the name '{name}' {cause}")
        try:
            formula = self.cost_formula
        except InputError as error:
            raise key_error(("cost",), str(error)) from None
        if formula and formula.text == "external":
            raise key_error(("cost",), "an external cost is minimised, so give its negative")
        if formula and formula.text.isidentifier() and formula.text not in self.metrics:
            for meant in difflib.get_close_matches(formula.text.lower(), [*BUILT_IN_COSTS, "external"], 1, 0.8):
                if meant != formula.text:
                    raise key_error(("cost",), f"unknown cost '{formula.text}'. Did you mean '{meant}'?")
        return self

    @property
    def metric_formulas(self) -> dict[str, Expression]:
        return {name: parse(text, OVER_TIME) for name, text in self.metrics.items()}

    @property
    def cost_function(self) -> str | None:
        """The cost as `module:function`, if it is that."""
        return self.cost if isinstance(self.cost, str) and re.fullmatch(PLUGIN_PATTERN, self.cost) else None

    @property
    def built_in_cost(self) -> str | None:
        """The cost's name, if it is one of ours. A metric of that name comes first."""
        cost = self.chosen_cost
        return cost if isinstance(cost, str) and cost in BUILT_IN_COSTS and cost not in self.metrics else None

    @property
    def cost_formula(self) -> Expression | None:
        """The cost or what is to be maximised, if that is an expression."""
        cost = self.chosen_cost
        if isinstance(cost, RmsError) or cost == "external" or self.cost_function or self.built_in_cost:
            return None
        return parse(cost if isinstance(cost, str) else cost.maximize, OVER_TIME)

    @property
    def maximizes(self) -> bool:
        return isinstance(self.cost, Maximize)

    @property
    def formulas(self) -> list[Expression]:
        """The metrics' and the cost's."""
        return [*self.metric_formulas.values(), *filter(None, [self.cost_formula])]

    @property
    def built_in_costs(self) -> list[str]:
        """Those that are the cost, or that an expression names."""
        named = {self.built_in_cost, *(name for each in self.formulas for name in each.names)} - self.metrics.keys()
        return [name for name in BUILT_IN_COSTS if name in named]

    @property
    def segments(self) -> list[Segment]:
        """The profile. One speed, or none, is a segment that outlasts any trial."""
        return self.speed if isinstance(self.speed, list) else [Segment(speed=self.speed or 0.0, seconds=1e9)]

    @property
    def steers(self) -> bool:
        """Whether the profile turns or goes sideways."""
        return isinstance(self.speed, list) and any(segment.turn or segment.sideways for segment in self.speed)

    @property
    def measured_seconds(self) -> float:
        if self.duration is not None:
            return self.duration
        if isinstance(self.speed, list):
            return sum(segment.seconds or LONGEST_STEP * (segment.steps or 0) for segment in self.speed)
        return DEFAULT_DURATION

    @property
    def angles(self) -> set[str]:
        """The signals that wrap."""
        built_in = {"heading"} - self.signals.keys() if self.odometry else set()
        return built_in | {name for name, signal in self.signals.items() if signal.angle}

    @property
    def reverses(self) -> bool:
        """Whether the profile goes both forward and back."""
        speeds = [segment.speed for segment in self.speed] if isinstance(self.speed, list) else [0.0]
        return min(speeds) < 0 < max(speeds)

    @property
    def chosen_cost(self) -> str | RmsError | Maximize:
        return self.cost or ("external" if self.speed is None else "tracking")
