"""The orders for stopping a trial, and the interface to our other nodes, with which they are left."""

import hashlib
from typing import Protocol

from pydantic import BaseModel

from bo_tuner.config import NodeValues, Step
from bo_tuner.core import RigError, Trial
from bo_tuner.supervise.tasks import Task

ORDERS_FORMAT = 2  # 1 has no `after_set`, `types`, `in_flight` or `restoring`


class RefusedError(RigError):
    """The other side answered, and said no."""


class Orders(BaseModel, frozen=True, ser_json_inf_nan="constants"):
    """All that it takes to stop one trial. The guard holds a copy, and so does the journal."""

    format: int = ORDERS_FORMAT
    token: str  # 32 hexadecimal digits, new for each trial
    timeout: float
    on_stop: list[Step] = []
    after_set: list[Step] = []  # which makes the nodes take up their originals
    goals: list[tuple[str, str]] = []  # the action and id of each goal that the trial may send
    target: str | None = None
    types: dict[str, str] = {}  # by topic, so that `restore` is not misled by a listener of another type
    stamped_by_wall: bool = True
    originals: NodeValues = {}
    applied: NodeValues = {}
    unsure: list[str] = []  # nodes that may hold a clamped value, or have a change still on its way to them
    in_flight: bool = False  # whether a step that moves the robot may be on its way, and overtake a stop
    restoring: bool = False  # whether the originals may be back although the stop is unfinished


def goal_id(token: str, label: str) -> str:
    """Derived from the trial's token, so that the guard can cancel a goal that it never saw."""
    return hashlib.sha256(f"{token} {label}".encode()).hexdigest()[:32]


class OwnNodes(Protocol):
    """Our own side: the guard and, for a shipped robot, its controller and simulator."""

    def unready(self) -> str:
        """Why no trial can start now. Empty if one can."""

    def arm(self, orders: Orders) -> Task[None]:
        """Hand the orders to the guard, and wait until it can carry them out."""

    def amend(self, orders: Orders | None) -> None:
        """Tell the guard that its orders have become lighter or, with None, that they are done with."""

    def reset(self, trial: Trial) -> Task[None]: ...

    def drive(self, speed: float) -> None:
        """Called again and again while a trial runs."""

    def check(self) -> None:
        """Raise `RigError` if one of our nodes has failed this trial."""

    def audit(self) -> Task[dict[str, float]]:
        """After a trial: hear from our nodes once more, and return the controller's timing or raise `RigError`."""
