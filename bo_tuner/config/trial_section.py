"""The `trial` section: how a trial is run, on top of how it is scored."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from bo_tuner.config.limits import MAX_REQUIREMENTS, MAX_TRIAL_SECONDS
from bo_tuner.config.parameter_section import Place, plain_value
from bo_tuner.config.scoring_section import ScoringSection
from bo_tuner.config.section import Number, Range, RosName, Section
from bo_tuner.core import Requirement
from bo_tuner.core.trial import Value

STEP_LISTS = ("on_reset", "after_set", "on_start", "on_stop", "on_fall")


class Step(Section):
    """One thing to do to the user's nodes: an entry of a list such as `on_start`."""

    call: RosName | None = None
    """A service to call. The step fails if the response has a false `success` or `ok`."""
    publish: RosName | None = None
    """A topic to publish on, once."""
    goal: RosName | None = None
    """An action to send a goal to. In `on_start`, its success ends the trial and its abort is a fall."""
    set: dict[str, Value] | None = Field(None, min_length=1)
    """ROS parameters to set, by name. What `on_reset` and `on_start` set is restored after `on_stop`."""
    node: RosName | None = None
    """The node that has them, if it is not `controller.node`."""
    wait: Number | None = Field(None, ge=0, le=MAX_TRIAL_SECONDS)
    """Seconds to wait."""
    request: dict[str, Any] = {}
    """The fields of the service's request or the action's goal."""
    message: dict[str, Any] = {}
    """The fields of the message to publish."""
    type: str | None = None
    """The ROS type, such as `std_srvs/srv/Trigger`. Left out, it is looked up."""
    timeout: Number | None = Field(None, gt=0)
    """Seconds that this step may take, if not `trial.timeout`."""

    @model_validator(mode="before")
    @classmethod
    def _plain_values(cls, data: Any) -> Any:
        """Not those that were read from a node, which may hold a NaN."""
        if isinstance(data, dict) and isinstance(data.get("set"), dict) and not data.get("type"):
            for value in data["set"].values():
                plain_value(value)
        return data

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if sum(part is not None for part in (self.call, self.publish, self.goal, self.set, self.wait)) != 1:
            raise ValueError("a step has exactly one of call, publish, goal, set and wait")
        if self.node and not self.set:
            raise ValueError("node goes with set")
        for name in self.set or ():
            Place.parse(name)
        if self.request and not (self.call or self.goal):
            raise ValueError("request goes with call or goal; publish takes a message")
        if self.message and not self.publish:
            raise ValueError("message goes with publish; call and goal take a request")
        return self

    @property
    def places(self) -> dict[Place, Any]:
        """What it sets."""
        return {Place.parse(name): value for name, value in (self.set or {}).items()}

    def __str__(self) -> str:
        if self.set:
            return f"set {', '.join(self.set)} of {self.node}"
        verb = next(verb for verb in ("call", "publish", "goal", "wait") if getattr(self, verb) is not None)
        return f"{verb} {getattr(self, verb)}"


class TrialSection(ScoringSection):
    """All of `trial`."""

    require: dict[str, Range] = Field({}, max_length=MAX_REQUIREMENTS)
    """For any metric, the `[low, high]` that a recommended trial keeps. Breaking it stops no trial, and is no fall."""
    reset: Literal["operator", "auto"] | None = None
    """Who starts each trial. Left out: `auto` for a shipped simulator, else `operator`.
    On hardware `auto` still needs your start after every launch, stop and void."""
    clock: Literal["wall", "sim"] = "wall"
    """`sim` times trials by `/clock`, for your own simulator."""
    target: RosName | None = None
    """Where to publish the target speed and any turn, as `Twist` or `TwistStamped`. Left out: nowhere."""
    start_when: dict[str, Range] = {}
    """For any signal, the `[low, high]` in which it must lie for a trial to start."""
    timeout: Number = Field(5.0, gt=0)
    """Seconds that a step or a parameter change may take."""
    silence: Number = Field(1.0, gt=0)
    """Seconds without a message on a measured topic that void a trial. A quarter of it does so once it is scored."""
    on_reset: list[Step] = []
    """Steps after the operator's start, before the parameters are set. All five lists take the same steps."""
    after_set: list[Step] = []
    """Steps that make the controller take up new parameters. They also run once the originals are back."""
    on_start: list[Step] = []
    """Steps that set the robot going."""
    on_stop: list[Step] = []
    """Steps that stop the robot, however the trial ends. They may run many times. `[]` says that none is needed."""
    on_fall: list[Step] = []
    """Steps that run once after a fall, with the original parameters. After your stop they wait for your start."""

    @property
    def all_steps(self) -> list[Step]:
        """Those of all five lists, and one that stands for publishing the target."""
        target = [Step(publish=self.target)] if self.target else []
        return [*(step for key in STEP_LISTS for step in getattr(self, key)), *target]

    @property
    def commanded(self) -> list[str]:
        """The topics that a trial publishes on."""
        return [step.publish for step in self.all_steps if step.publish]

    @property
    def requirements(self) -> tuple[Requirement, ...]:
        sides = ((name, *side) for name, limits in self.require.items() for side in zip(limits, (-1, 1), strict=True))
        return tuple(Requirement(name, limit, sign) for name, limit, sign in sides if limit is not None)

    @property
    def held(self) -> list[str]:
        """The signals whose value stands between messages."""
        return [
            name for name, each in self.signals.items() if each.flows == "on_change" or each.topic in self.commanded
        ]

    @field_validator("on_start")
    @classmethod
    def _one_goal(cls, steps: list[Step]) -> list[Step]:
        if sum(step.goal is not None for step in steps) > 1:
            raise ValueError("a goal ends the trial, so there can be only one; earlier goals belong in on_reset")
        return steps
