"""Requests to the user's nodes, each with a deadline, and a record of those that may yet move the robot."""

import math
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

from bo_tuner.config import Place, Step, assign
from bo_tuner.core import SECOND, InputError, Parameters, RigError
from bo_tuner.supervise.link import Answer, Delivery, Link
from bo_tuner.supervise.orders import RefusedError
from bo_tuner.supervise.tasks import Task, pause

READ_AGAIN = 0.5  # s; a reply to a client that the node has only just found can be dropped
TYPED = "rcl_interfaces/srv/SetParametersAtomically"  # the `type` of a `set` whose values are as its node takes them
READS_KEPT = 8
TRIPS_KEPT = 100
FEWEST_TRIPS = 10  # the quickest of fewer may be a slow one, which would hide that a start came late
LONGEST_OVERRUN = 5.0  # s past its timeout for which a step is still expected to take effect


class Exchange(NamedTuple):
    """A request with its answer."""

    answer: Answer
    sent: int  # ns, by our wall clock
    waited: float  # s for which it was seen to be unanswered. A stall of ours does not add to it


@dataclass
class OpenRequest:
    """A step that can move the robot, and that has no answer yet."""

    label: str
    delivery: Delivery | None  # None if its answer cannot be heard
    deadline: float
    abandoned: bool = False  # for a stop


class Requests:
    """A task raises `RigError` once its `timeout` seconds have passed, and `RefusedError` on a refusal."""

    def __init__(self, link: Link) -> None:
        self.link, self.now = link, link.now
        self.open: list[OpenRequest] = []
        self._latest: dict[str, Delivery] = {}  # of what cannot move the robot, by name
        self._earlier: list[OpenRequest] = []
        self.open_goals: set[tuple[str, str]] = set()  # by action and id
        self._offsets: deque[int] = deque(maxlen=READS_KEPT)  # ns from the tuned nodes' clocks to ours
        self._trips: deque[float] = deque(maxlen=TRIPS_KEPT)

    def read(self, node: str, names: Sequence[str], timeout: float) -> Task[Parameters]:
        deadline, copies, due = self.now() + timeout, list[Delivery](), -math.inf
        while True:
            for delivery in copies:
                if answer := delivery.answer():
                    self._offsets.append(answer.arrived - answer.sent)
                    self._trips.append(max(answer.arrived - delivery.sent, 0) / SECOND)
                    return _accepted(answer).value
            if self.now() > deadline:
                raise RigError(f"{node} did not answer within {timeout:.2g} s" if copies else f"{node} is not running")
            if self.now() >= due and (copy := self.link.get_parameters(node, names)):
                copies, due = [*copies, copy], self.now() + READ_AGAIN
            yield

    def time_round_trips(self, node: str, names: Sequence[str], timeout: float) -> Task[None]:
        while len(self._trips) < FEWEST_TRIPS:
            yield from self.read(node, names, timeout)

    def write(self, node: str, values: Mapping[str, Any], timeout: float) -> Task[None]:
        yield from self.exchange(lambda: self.link.set_parameters(node, values), node, timeout)

    def verify(self, node: str, values: Mapping[str, Any], timeout: float) -> Task[None]:
        """That the node holds what it has accepted."""
        held = yield from self.read(node, list(values), timeout)
        for name, value in values.items():
            if not same(held[name], value):
                raise RigError(f"{node} accepted {name} = {value!r}, but holds {held[name]!r}")

    def send(self, step: Step, identity: str, timeout: float, stops: bool = False) -> Task[Exchange]:
        """A call, a message or a `set`, or a goal up to its acceptance. Unless it `stops` the robot, it may move it."""
        if step.goal and not stops:
            self.open_goals.add((step.goal, identity))
        if step.node and step.type != TYPED:
            held = yield from self.read(step.node, list({place.name for place in step.places}), step.timeout or timeout)
            step = step.replace(set=typed_values(step.node, held, step.places))
        name = step.call or step.publish or step.goal or step.node or ""
        return (
            yield from self.exchange(
                lambda: self.link.send(step, identity, stops),
                name,
                step.timeout or timeout,
                absence=lambda: self.link.absence(step),
                moves=not stops,
            )
        )

    def run(
        self, step: Step, identity: str, timeout: float, stops: bool = False, clock: Callable[[], float] | None = None
    ) -> Task[None]:
        """Carry a step out to its end. `identity` is its goal's id, and `clock` times a wait."""
        if step.wait is not None:
            yield from pause(clock or self.now, step.wait)
            return
        yield from self.send(step, identity, timeout, stops)
        if step.goal:
            end = (yield from self.result(step.goal, identity, step.timeout or timeout)).value
            if end != "succeeded":
                raise RefusedError(f"{step}: the goal was {end}")

    def result(self, action: str, identity: str, timeout: float) -> Task[Answer]:
        exchange = yield from self.exchange(lambda: self.link.get_result(action, identity), action, timeout)
        self.open_goals.discard((action, identity))
        return exchange.answer

    def exchange(
        self,
        send: Callable[[], Delivery | None],
        name: str,
        timeout: float,
        absence: Callable[[], str] | None = None,
        moves: bool = False,
    ) -> Task[Exchange]:
        """Send once, as soon as somebody is there, and await the answer."""
        deadline = self.now() + timeout
        while (delivery := send()) is None:
            if self.now() > deadline:
                raise RigError(absence() if absence else f"{name} is not running")
            yield
        request, began, waited = OpenRequest(name, delivery, deadline + overrun(timeout)), self.now(), 0.0
        if moves:
            self.open.append(request)
        else:
            self._latest[name] = delivery
        while (answer := delivery.answer()) is None:
            waited = self.now() - began
            if self.now() > deadline:
                raise RigError(f"{name} did not answer within {timeout:.2g} s")
            yield
        if request in self.open:
            self.open.remove(request)
        return Exchange(_accepted(answer), delivery.sent, waited)

    def abandon_open(self) -> None:
        for request in self.open:
            request.abandoned = True

    def take_late_answers(self) -> bool:
        """Whether an abandoned request has just been answered."""
        return bool(_take_answered(self.open))

    def check_earlier(self) -> None:
        """Raise `RigError` if a step of the trial before has taken effect only now."""
        for request in _take_answered(self._earlier):
            raise RigError(f"{request.label} answered a request of the trial before")

    def withdraw_open(self) -> None:
        """They may have arrived already, so they stay open."""
        for request in self.open:
            if request.delivery:
                request.delivery.withdraw()
                request.delivery = None

    def withdraw_awaited(self) -> None:
        """Whatever else has not been delivered."""
        while self._latest:
            self._latest.popitem()[1].withdraw()

    def begin_trial(self) -> None:
        self._earlier, self.open, self.open_goals = self.open, [], set()
        self._offsets.clear()

    @property
    def round_trip(self) -> float:
        """The quickest of the latest, s."""
        return min(self._trips, default=0.0)

    def answered_at(self, exchange: Exchange) -> int:
        """When a reply would have come over a quick network, in ns by our wall clock.

        The sender's clock is taken to be a tuned node's. If that cannot be, this is when the reply did come.
        """
        moments = (exchange.answer.sent + offset for offset in self._offsets)
        return min([exchange.answer.arrived, *(moment for moment in moments if moment >= exchange.sent)])


def typed_values(node: str, held: Parameters, places: Mapping[Place, Any]) -> Parameters:
    try:
        return assign(node, held, places)
    except InputError as error:
        raise RigError(str(error)) from None


def overrun(timeout: float) -> float:
    return min(timeout, LONGEST_OVERRUN)


def same(one: object, other: object) -> bool:
    """Equality in which NaN, a usual way to say "no limit" in an array of gains, equals itself."""
    return repr(one) == repr(other)


def _take_answered(requests: list[OpenRequest]) -> list[OpenRequest]:
    answered = []
    for request in [request for request in requests if request.abandoned]:
        try:
            if request.delivery and request.delivery.answer():
                requests.remove(request)
                answered.append(request)
        except RigError:
            requests.remove(request)
    return answered


def _accepted(answer: Answer) -> Answer:
    if answer.refusal:
        raise RefusedError(answer.refusal)
    return answer
