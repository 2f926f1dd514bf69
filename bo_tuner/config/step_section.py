"""An entry of a step list, such as `trial.on_start`."""

from typing import Any, Self

from pydantic import Field, model_validator

from bo_tuner.config.limits import MAX_TRIAL_SECONDS
from bo_tuner.config.section import Number, RosName, Section


class Step(Section):
    call: RosName | None = None
    """A service to call. The step fails if the response has a false `success` or `ok`."""
    publish: RosName | None = None
    """A topic to publish on, once."""
    goal: RosName | None = None
    """An action to send a goal to. In `on_start`, its success ends the trial and its abort is a fall."""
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

    @model_validator(mode="after")
    def _one_action(self) -> Self:
        if sum(part is not None for part in (self.call, self.publish, self.goal, self.wait)) != 1:
            raise ValueError("a step has exactly one of call, publish, goal and wait")
        if self.request and not (self.call or self.goal):
            raise ValueError("request goes with call or goal; publish takes a message")
        if self.message and not self.publish:
            raise ValueError("message goes with publish; call and goal take a request")
        return self

    def __str__(self) -> str:
        verb = next(verb for verb in ("call", "publish", "goal", "wait") if getattr(self, verb) is not None)
        return f"{verb} {getattr(self, verb)}"
