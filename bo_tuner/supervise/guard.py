"""The guard: stops the robot when the trial manager's heartbeat ends. Also the manager's side of their talk."""

import math
import uuid
from collections.abc import Callable
from contextlib import suppress

from pydantic import BaseModel

from bo_tuner.config import Step
from bo_tuner.core import RigError
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.link import Link
from bo_tuner.supervise.orders import ORDERS_FORMAT, Orders
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.stop import Stop, take_over
from bo_tuner.supervise.tasks import Task
from bo_tuner.system import log

HEARTBEAT_PERIOD = 0.05  # s
MANAGER_SILENCE = 0.35  # s after which the guard acts
GUARD_SILENCE = 0.5  # s after which the manager ends the trial


class Heartbeat(BaseModel, ser_json_inf_nan="constants"):
    """From the trial manager."""

    manager: str  # new for each process, so that a new manager's word never cancels a dead one's orders
    count: int = 0  # so that a late heartbeat never undoes a newer one
    orders: Orders | None = None
    # What orders will name. Discovery can take seconds, so the guard finds these before a trial may start.
    nodes: list[str] = []
    actions: list[str] = []
    steps: list[Step] = []
    zero_torque: Step | None = None  # what to publish if our controller falls silent


class GuardReport(BaseModel):
    """From the guard."""

    format: int = 1  # of the newest orders that it can carry out. The first release did not say
    guard: str = ""  # new for each process, which knows nothing of what an earlier one did
    manager: str = ""  # whose heartbeat it last took
    count: int = 0  # of that heartbeat
    holding: str = ""  # the token of the orders that it is ready to carry out
    acted_on: str = ""
    busy: str = ""  # why it cannot take new orders
    lacks: str = ""  # why it could not carry out those that it has, or those to come


class Guard:
    """It holds one trial's orders, and carries them out if their manager falls silent."""

    def __init__(self, link: Link, journal: Journal, is_remote: bool) -> None:
        """A remote guard's journal is out of the trial manager's sight."""
        self._link, self._journal, self._is_remote = link, journal, is_remote
        self._identity = uuid.uuid4().hex
        self.orders: Orders | None = None
        self._manager, self._count, self._heard_at = "", 0, 0.0
        self._stopping: Stop | None = None
        self._acted_on = self._unwritten = ""
        self._logged: set[bool] = set()  # a stop's problem is told when it is overdue, and again when it has failed
        self.leaving = False  # once set, it takes no new orders

    @property
    def idle(self) -> bool:
        return self.orders is None

    @property
    def is_stopping(self) -> bool:
        return self._stopping is not None

    @property
    def has_failed(self) -> bool:
        """Whether a whole try at the present stop has."""
        return self._stopping is not None and self._stopping.has_failed

    def report(self, lacks: str) -> GuardReport:
        lacks = lacks or self._unwritten
        return GuardReport(
            format=ORDERS_FORMAT,
            guard=self._identity,
            manager=self._manager,
            count=self._count,
            holding=self.orders.token if self.orders and not lacks and not self._stopping else "",
            acted_on=self._acted_on,
            busy=f"the guard is stopping the robot. {self._stopping.problem}".strip(" .") if self._stopping else "",
            lacks=lacks,
        )

    def hear(self, heartbeat: Heartbeat) -> None:
        is_known = heartbeat.manager == self._manager
        if self._stopping or (self.orders and not is_known) or (is_known and heartbeat.count < self._count):
            return
        if self._is_remote and not is_known and not self.leaving:
            self._resume(heartbeat.nodes)
        if self._stopping:
            self._manager, self._count = heartbeat.manager, 0
            return
        held, given = self.orders, heartbeat.orders
        if given != held and not (self.leaving and given and (held is None or held.token != given.token)):
            self._take(given)
        self._manager, self._count, self._heard_at = heartbeat.manager, heartbeat.count, self._link.now()

    def step(self) -> None:
        orders, stopping = self.orders, self._stopping
        if orders and stopping:
            stopping.step()
            self._follow(orders, stopping)
        elif orders and self._link.now() - self._heard_at > MANAGER_SILENCE:
            self._stop(orders)

    def _resume(self, nodes: list[str]) -> None:
        """Finish a stop that an earlier guard died in, once a study names its nodes again."""
        for orders in self._journal.pending(nodes):
            if orders.restoring and self.idle:
                self.orders = orders
                self._stop(orders)

    def _take(self, given: Orders | None) -> None:
        """Orders that it has carried out are taken again: a manager that was only cut off may have gone on."""
        held, self.orders, self._unwritten = self.orders, given, ""
        try:
            if held and not (given and given.token == held.token):
                self._journal.clear(held)
            if given and not (held and (held.token, held.unsure) == (given.token, given.unsure)):
                self._journal.write(given.model_copy(update={"restoring": given.token == self._acted_on}))
        except OSError as error:
            self._unwritten = str(error)

    def _stop(self, orders: Orders) -> None:
        self._stopping = take_over(Requests(self._link), self._journal, orders)
        self._stopping.begin()
        self._acted_on = orders.token
        log.warning("guard: the trial manager fell silent; stopping the robot")

    def _follow(self, orders: Orders, stopping: Stop) -> None:
        if stopping.confirmed:
            with suppress(OSError):
                self._journal.clear(orders)
            log.info("guard: the robot is stopped, and has its original parameters")
        elif stopping.problem and stopping.has_failed not in self._logged:
            self._logged.add(stopping.has_failed)
            log.warning("guard: %s", stopping.problem)
        # With nobody here to waive `after_set`, the journal passes it on to the next run.
        if stopping.confirmed or (stopping.given_up and stopping.halt.confirmed):
            self.orders, self._stopping, self._logged = None, None, set()


class GuardLine:
    """The trial manager's heartbeat to the guard, and what it makes of the guard's reports."""

    def __init__(self, needs: Heartbeat, publish: Callable[[Heartbeat], None], clock: Callable[[], float]) -> None:
        self._heartbeat = needs.model_copy(update={"manager": uuid.uuid4().hex})
        self._publish, self._now = publish, clock
        self._report, self.heard_at, self._due = GuardReport(), -math.inf, 0.0
        self._last_token = self._armed_guard = ""

    def hear(self, report: GuardReport) -> None:
        self._report, self.heard_at = report, self._now()

    def poll(self) -> None:
        if self._now() >= self._due:
            self._due = self._now() + HEARTBEAT_PERIOD
            self._publish(self._heartbeat)

    def tell(self, orders: Orders | None) -> None:
        self._heartbeat = self._heartbeat.model_copy(update={"orders": orders, "count": self._heartbeat.count + 1})
        self._due = 0.0
        self.poll()

    def arm(self, orders: Orders) -> Task[None]:
        self.tell(orders)
        self._last_token, self._armed_guard = orders.token, self._report.guard
        deadline = self._now() + orders.timeout
        while self._report.holding != orders.token:
            self.check()
            if self._now() > deadline:
                raise RigError(f"the guard could not stop this trial: {self._report.lacks or 'it does not answer'}")
            yield

    def hear_once_more(self) -> Task[None]:
        """After a trial: raise `RigError` unless a report from after its end says that the guard left it alone."""
        self.tell(self._heartbeat.orders)
        count, deadline = self._heartbeat.count, self._now() + GUARD_SILENCE
        while (self._report.manager, self._report.count >= count) != (self._heartbeat.manager, True):
            self.check()
            if self._now() > deadline:
                raise RigError("the guard does not hear the trial manager")
            yield
        self.check()

    def unready(self) -> str:
        if self._now() - self.heard_at > GUARD_SILENCE:
            return "the guard is not heard"
        report = self._report
        if report.format < ORDERS_FORMAT:
            return "the guard is of an older bo_tuner. Run the same on both machines"
        if report.busy:
            return report.busy
        # Just after a trial it may not yet have said that it let ours go, which must not look like a fault.
        if report.holding not in ("", self._last_token):
            return "the guard still holds an earlier trial's orders"
        if report.manager != self._heartbeat.manager:
            return "the guard does not hear the trial manager"
        return report.lacks and f"as far as the guard can see, {report.lacks}"

    def check(self) -> None:
        if self._now() - self.heard_at > GUARD_SILENCE:
            raise RigError("the guard fell silent")
        if self._heartbeat.orders and self._report.guard != self._armed_guard:
            raise RigError("the guard was restarted")
        if self._heartbeat.orders and self._report.acted_on == self._heartbeat.orders.token:
            raise RigError("the guard stopped the robot, as it could not hear the trial manager")
