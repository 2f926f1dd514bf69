"""The guard: stops the robot when the trial manager's heartbeat ends."""

from pydantic import BaseModel

from bo_tuner.spec.console import log
from bo_tuner.spec.step_section import Step
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.rig import Link, Orders, Task
from bo_tuner.supervise.stopping import Stopping, pause

HEARTBEAT_PERIOD = 0.05  # s
MANAGER_SILENCE = 0.35  # s after which the guard acts
RETRY_PAUSE = 1.0  # s


class Heartbeat(BaseModel, ser_json_inf_nan="constants"):
    """From the trial manager."""

    manager: str  # new for each process, so that a new manager's word never cancels a dead one's orders
    orders: Orders | None = None
    # What orders will name. Discovery can take seconds, so the guard finds these before a trial may start.
    nodes: list[str] = []
    actions: list[str] = []
    zero_torque: Step | None = None  # what to publish if our controller falls silent


class GuardReport(BaseModel):
    """From the guard."""

    manager: str = ""  # whose heartbeat it last took
    holding: str = ""  # the token of the orders that it is ready to carry out
    acted_on: str = ""
    busy: str = ""  # why it cannot take new orders
    lacks: str = ""  # why it could not carry out those that it has, or those to come


class Guard:
    def __init__(self, link: Link, journal: Journal) -> None:
        self._link, self._journal = link, journal
        self.orders: Orders | None = None
        self._manager, self._heard_at = "", 0.0
        self._stopping: Task[None] | None = None
        self._acted_on = self._busy = ""
        self.has_failed = False  # whether a whole try at the present stop has
        self.leaving = False  # once set, it takes no new orders

    @property
    def idle(self) -> bool:
        return self.orders is None

    def report(self, lacks: str) -> GuardReport:
        holding = self.orders.token if self.orders and not lacks and not self._stopping else ""
        return GuardReport(
            manager=self._manager, holding=holding, acted_on=self._acted_on, busy=self._busy, lacks=lacks
        )

    def hear(self, heartbeat: Heartbeat) -> None:
        if self._stopping or (self.orders and heartbeat.manager != self._manager):
            return
        held, given = self.orders, heartbeat.orders
        if (held and held.token) != (given and given.token) and not self._declines(given):
            if held:
                self._journal.clear(held)
            if given:
                self._journal.write(given)
            self.orders = given
        self._manager, self._heard_at = heartbeat.manager, self._link.now()

    def _declines(self, orders: Orders | None) -> bool:
        return orders is not None and (self.leaving or orders.token == self._acted_on)

    def step(self) -> None:
        if self.orders and not self._stopping and self._link.now() - self._heard_at > MANAGER_SILENCE:
            self._stopping = self._stop(self.orders)
        if self._stopping:
            next(self._stopping, None)

    def _stop(self, orders: Orders) -> Task[None]:
        log.warning("guard: the trial manager fell silent; stopping the robot")
        self._acted_on, self._busy = orders.token, "the guard is stopping the robot"
        stopping = Stopping(self._link, orders, refusal_is_fine=True)
        yield from stopping.attempt()
        while not stopping.confirmed:
            busy = f"the guard cannot confirm the last stop: {'; '.join(stopping.problems)}"
            if busy != self._busy:
                log.warning("%s", busy)
            self._busy, self.has_failed = busy, True
            yield from pause(self._link.now, RETRY_PAUSE)
            yield from stopping.attempt()
        self._journal.clear(orders)
        log.info("guard: the robot is stopped, and has its original parameters")
        self.orders, self._stopping, self._busy, self.has_failed = None, None, "", False
