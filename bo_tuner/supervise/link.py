"""The way to the user's nodes, as a supervisor needs it. `ros/` provides it, and tests simulate it.

It promises what DDS does and no more: what is sent may arrive late, and requests to different services in any order.
"""

from collections.abc import Mapping, Sequence
from typing import Any, Literal, NamedTuple, Protocol

from bo_tuner.config import Step
from bo_tuner.measure.monitor import Twist

GoalEnd = Literal["succeeded", "aborted", "cancelled"]


class Answer(NamedTuple):
    """A service's reply, or the acknowledgement of a published message."""

    value: Any = None
    refusal: str = ""
    sent: int = 0  # ns, by the other side's wall clock. 0 for an acknowledgement
    arrived: int = 0  # ns, by ours
    certain: bool = True  # False if a best-effort listener may have missed the message


class Delivery(Protocol):
    """Something that was sent. The middleware sends it again until it arrives."""

    sent: int
    """When it was handed to the middleware, ns by our wall clock. A busy computer can get to that late."""

    def answer(self) -> Answer | None:
        """None while there is none. Raises `RigError` once there can be none, as the other side has gone."""

    def withdraw(self) -> None:
        """Send it no more, unless something later is queued behind it. Its answer is then never heard."""


class Link(Protocol):
    """Each method that sends returns None, and sends nothing, while nobody is there to take it."""

    def now(self) -> float:
        """The steady clock, s."""

    def reaches(self, step: Step) -> bool:
        """Whether somebody is there to take the step."""

    def absence(self, step: Step) -> str:
        """A sentence for a step that reaches nobody."""

    def types(self) -> dict[str, str]:
        """The message type of each topic that a step has been found to reach."""

    def send(self, step: Step, goal_id: str, insist: bool) -> Delivery | None:
        """Any step but a wait. With `insist`, a message is repeated for listeners that cannot acknowledge it."""

    def send_speed(self, topic: str, target: Twist, insist: bool) -> Delivery | None:
        """A target of the profile."""

    def get_parameters(self, node: str, names: Sequence[str]) -> Delivery | None:
        """The answer's value has them by name."""

    def set_parameters(self, node: str, values: Mapping[str, Any]) -> Delivery | None:
        """All or none. Requests to one node arrive in the order of sending."""

    def get_result(self, action: str, goal_id: str) -> Delivery | None:
        """The answer is sent at the moment that the goal ends, and its value is a `GoalEnd`."""

    def cancel(self, action: str, goal_id: str) -> Delivery | None:
        """A goal that is unknown or over is no refusal."""
