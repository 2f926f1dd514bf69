"""The trial manager, the guard and `restore`, wired to the simulated world as their nodes are to ROS."""

from bo_tuner.core import RigError, Trial
from bo_tuner.protocol.wire import Progress
from bo_tuner.supervise.attempt import TrialContext
from bo_tuner.supervise.guard import HEARTBEAT_PERIOD, Guard, GuardLine, Heartbeat
from bo_tuner.supervise.reports import Reports
from bo_tuner.supervise.requests import Requests
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.stop import finish_stop
from bo_tuner.supervise.supervisor import Supervisor
from bo_tuner.supervise.tasks import advance, together
from bo_tuner.supervise.topics import measured_topics

from .network import SimulatedLink


class Killed(BaseException):
    """A process ends between two of its statements."""


class Disk:
    """A journal and an outbox. `before_write` may kill the writer."""

    def __init__(self, before_write):
        self._before_write, self.orders, self._results = before_write, None, {}

    def write(self, orders):
        self._before_write()
        self.orders = orders

    def note_landed(self, orders):
        self.orders = self.orders and self.orders.model_copy(update={"in_flight": False})

    def clear(self, orders):
        self._before_write()
        self.orders = None if self.orders and self.orders.token == orders.token else self.orders

    def pending(self, nodes=None):
        return [self.orders] if self.orders else []

    def put(self, result):
        self._before_write()
        self._results[result.trial_id] = result

    def remove(self, trial_id):
        del self._results[trial_id]

    def results(self):
        return list(self._results.values())


class Optimizer:
    """It keeps the first result of each trial, unless a discard overrules it."""

    def __init__(self, world):
        self._world, self.results, self.waiting, self.origin = world, {}, 1, "random"

    def gain(self, trial_id):
        return 2.0 + (3 * trial_id + self._world.seed) % 7

    def propose(self):
        self._tell(Progress("study", 9, [self.waiting]))
        self._world.to_manager("proposal", Trial(self.waiting, {"gain": self.gain(self.waiting)}, origin=self.origin))

    def store(self, result):
        if result.trial_id not in self.results or result.discarded:
            self.results[result.trial_id] = result
            self._world.rules.check_result(result)
        self.waiting = max(self.waiting, result.trial_id + 1)
        self._tell(Progress("study", 9, [], result.trial_id, self.results[result.trial_id].outcome is None))

    def _tell(self, progress):
        self._world.to_manager("progress", progress)


class Process:
    def __init__(self, world, paths):
        self.world, self.is_alive, self.frozen_until, self.inbox = world, True, 0.0, []
        self.has_sent_stop = False
        self.link = SimulatedLink(world.clock, world.robot, *paths, lambda: self.is_running, self._sends)

    @property
    def is_running(self):
        return self.is_alive and self.world.clock.now >= self.frozen_until

    def run(self):
        if self.is_running:
            self.world.current = self
            try:
                inbox, self.inbox = self.inbox, []
                self.step(inbox)
            except Killed:
                self.is_alive = False
            self.world.current = None

    def _sends(self, name, content):
        self.world.maybe_kill()
        self.world.rules.note_sending(self, name, content)


class Manager(Process):
    """It is its own `Rig`."""

    def __init__(self, world):
        super().__init__(world, (world.to_robot, world.from_robot))
        clock, optimizer, config, local = world.clock, world.optimizer, world.config, world.local
        self.signals = Signals(measured_topics(config), config.trial, clock.wall, self.link.now)
        self.guard = GuardLine(Heartbeat(manager=""), world.to_guard, self.link.now)
        self.reports = Reports(
            "study",
            world.disk,
            lambda result: local.send(optimizer.store, result),
            lambda: local.send(optimizer.propose),
            self.link.now,
        )
        requests = Requests(self.link)
        bench = TrialContext(config, "", requests, self, self.signals, world.scorer, world.disk, lambda *_: None)
        self.supervisor, self.is_leaving = Supervisor(bench, self.reports), False
        clock.after(0.05, optimizer.propose)

    def step(self, inbox):
        supervisor, rules = self.supervisor, self.world.rules
        for kind, content in inbox:
            if kind == "sample":
                self.signals.add(self.signals.topics[0], content)
                rules.note_sample(content)
            elif kind == "report":
                self.guard.hear(content)
            elif kind == "progress":
                self.reports.hear_progress(content)
            elif kind == "proposal":
                self.reports.hear_proposal("study", content)
            elif kind == "cost":
                supervisor.hear_cost(content)
            elif kind == "interrupt":
                self.is_leaving = True
                supervisor.interrupt()
                rules.note_command(self, "stop", supervisor.status)
            else:
                status = supervisor.status
                if supervisor.command(content)[0]:
                    rules.note_command(self, content, status)
        self.guard.poll()
        self.is_alive = supervisor.step()
        self.reports.repeat()
        rules.check_manager(self)

    def unready(self):
        return self.guard.unready() or ("/pid is not running" if self.world.robot.known_life is None else "")

    def arm(self, orders):
        return self.guard.arm(orders)

    def amend(self, orders):
        self.guard.tell(orders)

    def reset(self, seed):
        return together([])

    def drive(self, speed):
        pass

    def check(self):
        self.guard.check()

    def audit(self):
        yield from self.guard.hear_once_more()
        return {}


class GuardProcess(Process):
    def __init__(self, world):
        super().__init__(
            world, (world.local, world.local) if world.guard_is_remote else (world.to_robot, world.from_robot)
        )
        self.guard, self._due = Guard(self.link, world.guard_disk, world.guard_is_remote), 0.0

    def step(self, inbox):
        for heartbeat in inbox:
            self.guard.hear(heartbeat)
        self.guard.step()
        if inbox or self.link.now() >= self._due:
            self._due = self.link.now() + HEARTBEAT_PERIOD
            self.world.from_guard(
                self.guard.report("" if self.world.robot.known_life is not None else "/pid is absent")
            )


class Restore(Process):
    def __init__(self, world):
        super().__init__(world, (world.to_robot, world.from_robot))
        self._task = finish_stop(Requests(self.link), world.disk, world.disk.orders)

    def step(self, inbox):
        try:
            self.is_alive = advance(self._task)
            if not self.is_alive:
                self.world.rules.check_restored()
        except RigError:
            self.is_alive = False
