"""The keys under `trial` that say what is measured and how it is scored."""

import re
from typing import Annotated, Any, Literal, Self

from pydantic import Discriminator, Field, Tag, field_validator, model_validator

from bo_tuner.config.limits import MAX_TRIAL_SECONDS
from bo_tuner.config.section import Count, Number, Range, RosName, Section
from bo_tuner.core import suggest
from bo_tuner.system import PLUGIN_PATTERN

BUILT_IN_COSTS = ("tracking", "smooth", "transport", "external")
# Features that exist only where `trial.steps` is given.
GAIT_SCORE, DUTY_FACTORS = "gait_score", ("duty_left", "duty_right")
DEFAULT_DURATION = 10.0  # s
LONGEST_STEP = 2.0  # s


class Segment(Section):
    """A part of the profile in `trial.speed`."""

    speed: Number
    """The target speed, m/s."""
    steps: Count | None = Field(None, gt=0)
    """How many steps it lasts."""
    seconds: Number | None = Field(None, gt=0)
    """How long it lasts, in place of `steps`."""

    @model_validator(mode="after")
    def _one_length(self) -> Self:
        if (self.steps is None) == (self.seconds is None):
            raise ValueError("give either steps or seconds")
        return self


class SignalSection(Section):
    """An entry of `trial.signals`."""

    topic: RosName
    """The topic that carries the signal."""
    field: str = "data"
    """The number in its message: `pose.position.z`, `values[0]`, or `position[knee]` by joint name."""
    flows: Literal["always", "in_trials", "on_change"] = "always"
    """When the topic has messages. `in_trials` need not flow before a start, and `on_change` may fall silent."""
    angle: bool = False
    """Whether it is an angle in rad that wraps, so that differences are taken the short way. `heading` is one."""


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


# The tags pick the branch, so that an error speaks of the form that the user meant.
Speed = Annotated[
    Annotated[Number, Tag("<number>")] | Annotated[list[Segment], Field(min_length=1), Tag("<list>")],
    Discriminator(lambda value: "<list>" if isinstance(value, list) else "<number>"),
]
Cost = Annotated[
    Annotated[str, Tag("<name>")] | Annotated[RmsError, Tag("<mapping>")],
    Discriminator(lambda value: "<mapping>" if isinstance(value, dict | RmsError) else "<name>"),
]


class ScoringSection(Section):
    """As much of `trial` as measuring needs."""

    settle: Number = Field(0.0, ge=0, le=MAX_TRIAL_SECONDS)
    """Seconds at the start that do not enter the cost. A fall in them still counts."""
    duration: Number | None = Field(None, gt=0, le=MAX_TRIAL_SECONDS)
    """Measured seconds: the longest a trial may run. Left out: long enough for the profile, or else 10."""
    speed: Speed | None = None
    """The target speed in m/s, or a profile: a list of `{speed, steps}` or `{speed, seconds}`."""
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
    cost: Cost | None = None
    """`tracking`, `smooth`, `transport`, `external`, `{rms_error: [a, b]}` or `module:function`.
    Left out: `tracking` if there is a `speed`, else `external`."""

    @field_validator("cost")
    @classmethod
    def _known_cost(cls, cost: Any) -> Any:
        if isinstance(cost, str) and cost not in BUILT_IN_COSTS and not re.fullmatch(PLUGIN_PATTERN, cost):
            raise ValueError(f"unknown cost '{cost}'. {suggest(cost, [*BUILT_IN_COSTS, 'module:function'])}")
        return cost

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
    def chosen_cost(self) -> str | RmsError:
        return self.cost or ("external" if self.speed is None else "tracking")
