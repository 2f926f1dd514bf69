"""Bringing a robot to rest: a zero target, goals cancelled and the stop steps, repeated until each is acknowledged."""

import functools
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from bo_tuner.config import Step
from bo_tuner.core import RigError
from bo_tuner.measure.monitor import Twist
from bo_tuner.protocol.wire import STOP_PATIENCE
from bo_tuner.supervise.orders import Orders, RefusedError
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.tasks import Task, advance, pause

MESSAGE_HEAD_START = 0.05  # s for which the next step waits for a message's acknowledgement
LINK_DOWN_AFTER = 0.1  # s without any
REPEAT_PERIOD = 0.2  # s between rounds while an earlier step may overtake them
REFUSAL_PAUSE = 0.2  # s
REFUSALS_BELIEVED = 3


@dataclass
class Part:
    """One thing that a round sends."""

    label: str
    began: float
    task: Task[None] | None = None  # None once it is acknowledged
    failure: str = ""
    unanswered: bool = False  # whether a try has ended with no answer at all


class Halt:
    """Works in rounds. A round confirms the stop only if no step that moves the robot can take effect after it."""

    def __init__(self, requests: Requests, orders: Orders, *, may_be_at_rest: bool) -> None:
        """A robot that `may_be_at_rest` may say so by refusing to stop."""
        self._requests, self._orders, self._now = requests, orders, requests.now
        self._may_be_at_rest = may_be_at_rest
        self._accepted: set[str] = set()  # parts that any round has had acknowledged
        self._parts: list[Part] = []
        self._rounds: Task[None] | None = None
        self._began = 0.0
        self._all_sent = False
        self.steps_are_out = True  # whether each step has been acknowledged, or has failed, at least once

    @property
    def confirmed(self) -> bool:
        return self._rounds is None

    @property
    def has_failed(self) -> bool:
        """Whether every part that is left has had a whole try."""
        left = [part for part in self._parts if part.task]
        return self._all_sent and bool(left) and all(part.failure for part in left)

    @property
    def problem(self) -> str:
        """Empty while a stop goes as it should."""
        if self.confirmed:
            return ""
        overdue = self._now() - self._began > STOP_PATIENCE
        causes = [
            part.failure or f"{part.label} is not acknowledged"
            for part in self._parts
            if part.task and (part.failure or overdue)
        ]
        return "; ".join(causes or [f"{label} may still set it going" for label in self._overtaking() if overdue])

    def begin(self) -> None:
        """Send the stop now, unless its steps are on their way."""
        self._requests.abandon_open()
        if self.confirmed or self._all_sent:
            self._restart()
            self.step()

    def waive(self) -> None:
        """On the operator's word that the robot is at rest."""
        for request in self._requests.open:
            request.deadline = 0.0
        self._requests.withdraw_awaited()  # or the stop would arrive in the middle of the next trial
        self._rounds, self._parts, self.steps_are_out = None, [], True

    def step(self) -> None:
        if self._requests.open and self._requests.take_late_answers():
            self._restart()
        if self._rounds and not advance(self._rounds):
            self._rounds = None

    def _restart(self) -> None:
        self._began = self._now() if self.confirmed else self._began
        self.steps_are_out &= not self.confirmed
        self._rounds = self._until_final()

    def _overtaking(self) -> list[str]:
        return [request.label for request in self._requests.open if self._now() < request.deadline]

    def _until_final(self) -> Task[None]:
        sound_rounds = 0
        while True:
            began, overtaking = self._now(), bool(self._overtaking())
            in_order = yield from self._round(overtaking)
            sound_rounds = sound_rounds + 1 if in_order and not overtaking else 0
            # A node that was busy may serve an old request just after our stop, so that takes one round more.
            if sound_rounds > bool(self._requests.open):
                return
            yield from pause(self._now, REPEAT_PERIOD if sound_rounds else began + REPEAT_PERIOD - self._now())

    def _round(self, overtaking: bool) -> Task[bool]:
        """Returns whether everything was acknowledged, with the steps in their order."""
        requests, orders, began = self._requests, self._orders, self._now()
        self._parts, self._all_sent = [], False
        if target := orders.target:
            self._add(f"the zero target on {target}", functools.partial(self._zero, target))
        for action, identity in dict.fromkeys([*orders.goals, *sorted(requests.open_goals)]):
            self._add(f"the cancellation on {action}", functools.partial(self._cancel, action, identity))
        first_step, sending = len(self._parts), self._send_steps()
        while True:
            self._parts = [self._advanced(part) for part in self._parts]
            self._all_sent = self._all_sent or not advance(sending)
            steps, age = self._parts[first_step:], self._now() - began
            self.steps_are_out |= self._all_sent
            if self._all_sent and not any(part.task for part in self._parts):
                return not any(part.unanswered for part in steps[:-1])
            if age > LINK_DOWN_AFTER and all(part.task for part in self._parts):
                requests.withdraw_open()  # or they would set the robot going when the link is back
            if overtaking and age > REPEAT_PERIOD and (self._all_sent or (len(steps) == 1 and steps[0].task)):
                return False
            yield

    def _send_steps(self) -> Task[None]:
        """In their order, since a robot may have to sit down before its motors go off."""
        any_was_sent = False
        for index, step in enumerate(self._orders.on_stop, 1):
            if step.wait is not None:
                yield from pause(self._now, step.wait)
                continue
            # What is absent is awaited only if an earlier step may be bringing it up.
            awaited = any_was_sent = any_was_sent or self._requests.link.reaches(step)
            part = self._add(str(step), functools.partial(self._stop_step, step))
            part.unanswered = not awaited
            # The next message on a topic takes the place of one that has not arrived.
            may_overlap = step.publish and all(later.publish != step.publish for later in self._orders.on_stop[index:])
            while awaited and part.task and not part.failure:
                if may_overlap and self._now() - part.began > MESSAGE_HEAD_START:
                    break
                yield

    def _add(self, label: str, attempt: Callable[[], Task[None]]) -> Part:
        part = Part(label, self._now())
        part.task = self._insist(part, attempt)
        self._parts.append(self._advanced(part))
        return part

    @staticmethod
    def _advanced(part: Part) -> Part:
        if part.task and not advance(part.task):
            part.task = None
        return part

    def _insist(self, part: Part, attempt: Callable[[], Task[None]]) -> Task[None]:
        refusals = 0
        while True:
            try:
                yield from attempt()
                self._accepted.add(part.label)
                return
            except RefusedError as error:
                refusals += 1
                if part.label in self._accepted or (self._may_be_at_rest and refusals >= REFUSALS_BELIEVED):
                    return
                part.failure = "" if self._may_be_at_rest else str(error)
                yield from pause(self._now, REFUSAL_PAUSE)
            except RigError as error:
                part.failure, part.unanswered = str(error), True
                yield

    def _zero(self, topic: str) -> Task[None]:
        link = self._requests.link
        yield from self._requests.exchange(
            lambda: link.send_speed(topic, Twist(), insist=True),
            topic,
            self._orders.timeout,
            absence=lambda: link.absence(Step(publish=topic)),
        )

    def _cancel(self, action: str, identity: str) -> Task[None]:
        link = self._requests.link
        yield from self._requests.exchange(lambda: link.cancel(action, identity), action, self._orders.timeout)

    def _stop_step(self, step: Step) -> Task[None]:
        return self._requests.run(step, uuid.uuid4().hex, self._orders.timeout, stops=True)
