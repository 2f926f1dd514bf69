"""Stopping a robot and giving its nodes their parameters back, for the trial manager, the guard and `restore` alike."""

import uuid
from contextlib import suppress

from bo_tuner.core import RigError
from bo_tuner.protocol.wire import USE_HARDWARE_STOP
from bo_tuner.supervise.halt import Halt
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.orders import Orders, RefusedError
from bo_tuner.supervise.requests import OpenRequest, Requests, overrun, same
from bo_tuner.supervise.tasks import Task, advance, pause, together, until
from bo_tuner.system import log

RETRY_PAUSE = 0.5  # s
TAKE_UP_TRIES = 3  # `after_set` may move the robot, so it is not repeated without end
RESTART_PATIENCE = 0.2  # s for nodes to show that they have restarted, before they are stopped


class Stop:
    """The halt, the original parameters with a read-back, `after_set`, and the halt again. Call `step` throughout."""

    def __init__(self, requests: Requests, journal: Journal, orders: Orders, *, may_be_at_rest: bool) -> None:
        self._requests, self._journal, self._orders = requests, journal, orders
        self.halt = Halt(requests, orders, may_be_at_rest=may_be_at_rest)
        self._restoring: Task[None] | None = None
        self._unrestored: dict[str, str] = {}  # by node, why. Empty until a try has failed
        self._not_taken_up = ""
        self.given_up = False  # on `after_set`

    def begin(self, before_restoring: Task[None] | None = None) -> None:
        """The stop goes out in this call. `before_restoring` is the last chance to look at the trial's parameters."""
        self.halt.begin()
        self._unrestored = dict.fromkeys(self._orders.originals, "")
        self._restoring = self._restore_all(before_restoring)

    def step(self) -> None:
        self.halt.step()
        if self._restoring and not advance(self._restoring):
            self._restoring = None

    @property
    def confirmed(self) -> bool:
        return self._restoring is None and self.halt.confirmed

    @property
    def has_failed(self) -> bool:
        """Whether all that is left has had a whole try."""
        failures = [self.halt.has_failed, self._not_taken_up, *self._unrestored.values()]
        return any(failures) and all(self._unrestored.values()) and (self.halt.confirmed or self.halt.has_failed)

    @property
    def problem(self) -> str:
        """For the operator. Empty while all goes as it should."""
        if cause := self.halt.problem:
            return f"{USE_HARDWARE_STOP} It is not confirmed stopped: {cause.rstrip('.')}."
        causes = "; ".join(filter(None, [*self._unrestored.values(), self._not_taken_up]))
        return causes and f"The robot's original parameters are not back: {causes.rstrip('.')}."

    @property
    def can_waive(self) -> bool:
        return bool(self.problem) and not self._unrestored

    def waive(self) -> None:
        """On the operator's word, go on past whichever steps cannot be confirmed."""
        if self.halt.confirmed:
            self._restoring, self._not_taken_up = None, ""
        self.halt.waive()

    def _restore_all(self, before_restoring: Task[None] | None) -> Task[None]:
        yield from together([until(lambda: self.halt.steps_are_out), *filter(None, [before_restoring])])
        yield from together(self._restore_in_the_end(node) for node in self._orders.originals)
        for _ in range(TAKE_UP_TRIES if self._orders.after_set else 0):
            yield from until(lambda: self.halt.confirmed)
            self._note_restoring()
            self._not_taken_up = yield from self._take_up()
            self.halt.begin()  # `after_set` may have switched the controller on
            if not self._not_taken_up:
                return
            yield from pause(self._requests.now, RETRY_PAUSE)
        self.given_up = bool(self._not_taken_up)
        yield from until(lambda: not self._not_taken_up)

    def _restore_in_the_end(self, node: str) -> Task[None]:
        while True:
            try:
                yield from self._restore(node)
                del self._unrestored[node]
                return
            except RigError as error:
                self._unrestored[node] = str(error)
            yield from pause(self._requests.now, RETRY_PAUSE)

    def _restore(self, node: str) -> Task[None]:
        requests, orders = self._requests, self._orders
        originals, applied = orders.originals[node], orders.applied[node]
        held = yield from requests.read(node, list(originals), orders.timeout)
        # A node with none of the trial's values has restarted, and has its owner's, maybe new ones.
        changed = [name for name in originals if not same(held[name], originals[name])]
        if node not in orders.unsure and not any(same(held[name], applied[name]) for name in changed):
            return
        self._note_restoring()
        try:
            yield from requests.write(node, originals, orders.timeout)
        except RefusedError:
            if changed:
                raise
        yield from requests.verify(node, originals, orders.timeout)

    def _note_restoring(self) -> None:
        """From here on, a node with its original values may be one that we are not done with."""
        with suppress(OSError):  # a full disk must not keep the originals from the robot
            self._journal.write(self._orders.model_copy(update={"restoring": True}))

    def _take_up(self) -> Task[str]:
        """Returns what failed. It goes on past a refusal, as an interrupted trial may have left the steps half done."""
        failure, requests = "", self._requests
        for step in self._orders.after_set:
            while not requests.link.reaches(step) and step.type is None:
                self._not_taken_up = requests.link.absence(step)
                yield
            self._not_taken_up = ""
            try:
                yield from requests.run(step, uuid.uuid4().hex, self._orders.timeout)
            except RefusedError as error:
                failure = failure or f"after_set: {error}"
            except RigError as error:
                return f"after_set: {error}"
        return failure


def take_over(requests: Requests, journal: Journal, orders: Orders) -> Stop:
    """The stop of a trial manager that has fallen silent, whose last step may still be on its way."""
    if orders.in_flight:
        deadline = requests.now() + orders.timeout + overrun(orders.timeout)
        requests.open.append(OpenRequest("the trial manager's last step", None, deadline))
    return Stop(requests, journal, orders, may_be_at_rest=True)


def finish_stop(requests: Requests, journal: Journal, orders: Orders) -> Task[None]:
    """One whole try at the stop that a dead tuner left undone. Raises `RigError` if it cannot be confirmed."""
    if (yield from was_left_undone(requests, orders)):
        stopping, told = take_over(requests, journal, orders), False
        stopping.begin()
        while not stopping.confirmed:
            if stopping.has_failed:
                raise RigError(stopping.problem)
            if stopping.problem and not told:
                told = True
                log.warning("%s", stopping.problem)
            yield
            stopping.step()
    journal.clear(orders)


def was_left_undone(requests: Requests, orders: Orders) -> Task[bool]:
    """Whether a dead tuner's trial may still be on the robot. If all its nodes have restarted since, it is not."""
    if orders.unsure or orders.restoring:
        return True
    for node in orders.originals:
        applied = orders.applied[node]
        try:
            held = yield from requests.read(node, list(applied), RESTART_PATIENCE)
        except RigError:
            return True
        # A guard on another computer may have set the originals, and died before they were taken up.
        signs = [applied, *([orders.originals[node]] if orders.after_set else [])]
        if any(all(same(held[name], values[name]) for name in applied) for values in signs):
            return True
    return False
