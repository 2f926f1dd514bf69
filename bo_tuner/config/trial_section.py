"""The `trial` section: how a trial is run, on top of how it is scored."""

from typing import Literal

from pydantic import Field, field_validator

from bo_tuner.config.scoring_section import ScoringSection
from bo_tuner.config.section import Number, Range, RosName
from bo_tuner.config.step_section import Step

STEP_LISTS = ("on_reset", "after_set", "on_start", "on_stop", "on_fall")


class TrialSection(ScoringSection):
    reset: Literal["operator", "auto"] | None = None
    """Who starts each trial. Left out: `auto` for a shipped simulator, else `operator`.
    On hardware `auto` still needs your start after every launch, stop and void."""
    clock: Literal["wall", "sim"] = "wall"
    """`sim` times trials by `/clock`, for your own simulator."""
    target: RosName | None = None
    """Where to publish the target speed, as `Twist` or `TwistStamped`. Left out: nowhere."""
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

    @field_validator("on_start")
    @classmethod
    def _one_goal(cls, steps: list[Step]) -> list[Step]:
        if sum(step.goal is not None for step in steps) > 1:
            raise ValueError("a goal ends the trial, so there can be only one; earlier goals belong in on_reset")
        return steps
