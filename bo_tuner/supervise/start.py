"""Setting a robot going, and knowing when it was: `on_start`, and the target speed."""

import math
from collections.abc import Callable, Sequence

from bo_tuner.config import Step
from bo_tuner.core import SECOND, RigError
from bo_tuner.measure.monitor import Twist
from bo_tuner.supervise.link import Answer, Delivery
from bo_tuner.supervise.orders import goal_id
from bo_tuner.supervise.requests import Exchange, Requests
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.tasks import Task, pause

ACKNOWLEDGING = 0.005  # s that Fast DDS waits before it acknowledges
RESENDING = 0.012  # s that it takes on top, at the least, to miss a message and send it again
LOOK_PERIOD = 0.004  # s by which an acknowledgement may have come after our last look for it
TARGET_PERIOD = 0.02  # s
TARGET_PATIENCE = 0.1  # s after which a target is sent again though the last is not acknowledged
COPIES_OF_A_CHANGE = 3


class Start:
    """Second 0 is when the last step took effect at the robot, however late word of that came."""

    def __init__(self, requests: Requests, signals: Signals) -> None:
        self._requests, self._signals = requests, signals
        self.began = self.origin = signals.clock()  # ns, by the trial's clock
        self.early_spans: list[tuple[int, int]] = []  # in which the robot may have set off ahead of its steps
        self.lateness: float | None = None  # s by which it may have arrived late, if the last step is a message
        self.may_be_lost = ""  # a topic whose listener cannot acknowledge
        self.was_answered = False
        self._accepted: tuple[Answer, int] | None = None

    def run(self, steps: Sequence[Step], token: str, timeout: float, stopwatch: Callable[[], float]) -> Task[None]:
        signals, acting = self._signals, [index for index, step in enumerate(steps) if step.wait is None]
        self.began = self.origin = signals.clock()
        for index, step in enumerate(steps):
            if step.wait is not None:
                yield from self._wait(step.wait, stopwatch)
                continue
            exchange = yield from self._requests.send(step, goal_id(token, f"on_start {index}"), timeout)
            sent, self.was_answered = signals.from_wall(exchange.sent), True
            if index != acting[0]:
                self.early_spans.append((self.origin, sent))
            if step.publish:
                self._note_message(step.publish, exchange, is_last=index == acting[-1])
                continue
            answered = self._requests.answered_at(exchange)
            self.origin = signals.from_wall(answered)
            if step.goal:
                self._accepted = (exchange.answer, answered)
            if index == acting[-1]:
                self.early_spans.append((sent, self.origin))

    def goal_ended_at(self, result: Answer) -> int:
        """By the trial's clock, ns. The server's own clock says how long the goal took."""
        acceptance, accepted_at = self._accepted or (result, result.arrived)
        moment = accepted_at + result.sent - acceptance.sent if result.sent else result.arrived
        return self._signals.from_wall(min(moment, result.arrived))

    def _note_message(self, topic: str, exchange: Exchange, is_last: bool) -> None:
        # Samples are timed by their arrival, so the motion shows a whole round trip after the sending.
        trip = min(self._requests.round_trip, max(exchange.waited - ACKNOWLEDGING, 0.0))
        late = lateness(exchange.waited, trip, self._signals.jitter)
        self.origin = self._signals.from_wall(exchange.sent + round(trip * SECOND))
        if is_last:
            self.lateness = late
            self.early_spans.append((self._signals.from_wall(exchange.sent), self.origin))
        else:
            self.origin = max(self.origin, self._signals.from_wall(exchange.answer.arrived - round(late * SECOND)))
        if not exchange.answer.certain:
            self.may_be_lost = topic

    def _wait(self, seconds: float, stopwatch: Callable[[], float]) -> Task[None]:
        signals = self._signals
        if seconds == 0:  # the user's word that the robot is meant to move before this
            self.early_spans = []
        self.origin += round(seconds * SECOND)
        yield from pause(stopwatch, min((self.origin - signals.clock()) / SECOND, seconds))
        self.origin = min(self.origin, signals.clock())


class Target:
    """Publishes the target speed, and notes how late the robot may have got it."""

    def __init__(self, requests: Requests, signals: Signals, topic: str, longest_gap: float) -> None:
        self._requests, self._signals, self._topic, self._longest_gap = requests, signals, topic, longest_gap
        self._twist: Twist | None = None
        self._delivery: Delivery | None = None
        self.first_sent: int | None = None  # ns, by the trial's clock
        self._sent_at, self._called_at = -math.inf, math.inf
        self._awaited_since: float | None = None
        self._changed_at: float | None = None  # while the change is not acknowledged
        self._longest_wait = 0.0  # s, for the acknowledgement of a change

    @property
    def lateness(self) -> float:
        """The most by which the robot got a change late, s."""
        return lateness(self._longest_wait, self._requests.round_trip, self._signals.jitter)

    def send(self, twist: Twist) -> None:
        """Call this often. Raises `RigError` once the robot may have been without a target for too long."""
        now, trip = self._requests.now(), self._requests.round_trip
        last_call, self._called_at = self._called_at, now
        if self._delivery and self._delivery.answer():
            self._delivery = self._awaited_since = self._changed_at = None
        if self._changed_at is not None:
            self._longest_wait = max(self._longest_wait, now - self._changed_at)
        if self._awaited_since is not None and now - self._awaited_since > self._longest_gap + trip:
            raise RigError(f"a listener on {self._topic} has not acknowledged the target for {self._longest_gap:g} s")
        # An acknowledgement covers all that was sent, so sending on and on over a slow link would never get one.
        period = TARGET_PATIENCE + 2 * trip if self._delivery else TARGET_PERIOD
        changed = twist != self._twist
        if changed or now >= self._sent_at + period:
            for _ in range(COPIES_OF_A_CHANGE if changed else 1):
                self._delivery = self._requests.link.send_speed(self._topic, twist, insist=False)
                if self._delivery and self.first_sent is None:
                    self.first_sent = self._signals.from_wall(self._delivery.sent)
            self._twist, self._sent_at = twist, now
            self._awaited_since = now if self._awaited_since is None else self._awaited_since
            if changed and self._changed_at is None:
                # It may have been due since the last call. The first is due when it is sent.
                self._changed_at = min(last_call, self._requests.now())
                self._longest_wait = max(self._longest_wait, now - self._changed_at)


def lateness(waited: float, round_trip: float, jitter: float) -> float:
    """The most by which a message was held up, if its acknowledgement was awaited for this long. All in s."""
    excess = waited - round_trip - ACKNOWLEDGING
    most = max(excess + LOOK_PERIOD, 0.0)
    return most if excess > RESENDING else min(most, jitter)
