"""What a supervisor needs of the world. `ros/` provides it, and tests fake it.

Whatever takes time is a `Task`: a generator that yields while it waits, so one thread stays free to hear a stop.
"""

from collections.abc import Generator, Mapping, Sequence
from typing import Any, Literal, Protocol, TypeVar

from pydantic import BaseModel

from bo_tuner.spec.assignment import NodeValues
from bo_tuner.spec.errors import BoTunerError
from bo_tuner.spec.step_section import Step
from bo_tuner.spec.trial import Parameters

T = TypeVar("T")
Task = Generator[None, None, T]
GoalEnd = Literal["succeeded", "aborted", "cancelled"]


class RigError(BoTunerError):
    """A fault of the rig. It says nothing of the parameters, so the trial is void."""


class RefusedError(RigError):
    """The other side answered, and said no."""


class Orders(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """All that it takes to stop one trial. The guard holds a copy, and so does the journal."""

    format: int = 1
    token: str  # 32 hexadecimal digits, new for each trial
    timeout: float
    on_stop: list[Step] = []
    goals: list[tuple[str, str]] = []  # the action and id of each goal that the trial may send
    target: str | None = None
    stamped_by_wall: bool = True
    originals: NodeValues = {}
    applied: NodeValues = {}
    unsure: list[str] = []  # nodes that hold something other than they were given, such as a clamped value


class Link(Protocol):
    """The way to the user's nodes. A task raises `RigError` once `timeout` seconds have passed."""

    def now(self) -> float:
        """The steady clock, s."""

    def read(self, node: str, names: Sequence[str], timeout: float) -> Task[Parameters]: ...

    def write(self, node: str, values: Mapping[str, Any], timeout: float) -> Task[None]: ...

    def perform(self, step: Step, timeout: float) -> Task[None]:
        """Call a service or publish a message."""

    def send_goal(self, step: Step, goal_id: str, timeout: float) -> Task[None]: ...

    def await_goal(self, action: str, goal_id: str, timeout: float) -> Task[GoalEnd]: ...

    def cancel_goal(self, action: str, goal_id: str, timeout: float) -> Task[None]: ...

    def publish_speed(self, topic: str, speed: float) -> None: ...


class Rig(Protocol):
    """Our own side: the guard and, for a shipped robot, its controller and simulator."""

    def unready(self) -> str:
        """Why no trial can start now. Empty if one can."""

    def arm(self, orders: Orders) -> Task[None]:
        """Hand the orders to the guard, and wait until it can carry them out."""

    def disarm(self) -> None: ...

    def reset(self, seed: int) -> Task[None]: ...

    def drive(self, speed: float) -> None:
        """Called again and again while a trial runs."""

    def check(self) -> None:
        """Raise `RigError` if one of our nodes has failed this trial."""

    def audit(self) -> Task[dict[str, float]]:
        """After a trial: hear from our nodes once more, and return the controller's timing or raise `RigError`."""
