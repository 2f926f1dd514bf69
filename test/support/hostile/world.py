"""One seed's study, network and run of bad luck."""

import functools
import logging
import random
from collections import Counter

from bo_tuner.config.loader import load_config
from bo_tuner.measure.scorer import Scorer
from bo_tuner.system import log

from .network import Clock, Path
from .processes import Disk, GuardProcess, Killed, Manager, Optimizer, Restore
from .robot import DURATION, LIMIT, WANTED, Robot
from .rules import UNDER_WAY, Rules

TRIALS_PER_WORLD = 20
BUSY_STEP, CALM_STEP = 0.004, 0.02  # s, as the trial manager's
TIMEOUT = 1.0  # s for a step
STARTS = {
    "call": {"on_start": [{"call": "/start"}], "on_stop": [{"call": "/stop"}]},
    "message": {
        "on_start": [{"publish": "/enable", "message": {"data": True}}],
        "on_stop": [{"publish": "/enable", "message": {"data": False}}],
    },
    "goal": {"on_start": [{"goal": "/go"}], "on_stop": [{"call": "/stop"}]},
    "target": {"speed": 0.1, "target": "/cmd_vel"},
}
EXTRAS = {
    "on_reset": [{"call": "/home"}],
    "after_set": [{"call": "/configure"}, {"wait": 0.05}],
    "on_fall": [{"call": "/stand_up"}],
    "reset": "auto",
    "cost": "external",
}


def study(start="call", **changes):
    trial = {
        "duration": DURATION,
        "timeout": TIMEOUT,
        "silence": 0.5,
        "signals": {"angle": {"topic": "/angle"}},
        "fall": {"limits": {"angle": [-LIMIT, LIMIT]}},
        "cost": {"rms_error": ["angle", WANTED]},
    }
    robot = {"parameters": {"gain": {"min": 2, "max": 9}}, "controller": {"node": "/pid"}}
    return load_config(robot | {"trial": trial | STARTS[start] | changes})


@functools.cache
def _drawn_study(start, extras):
    return study(start, **{key: EXTRAS[key] for key in extras})


def hostile_world(seed):
    rng = random.Random(f"world {seed}")
    shares = {"on_reset": 0.5, "after_set": 0.3, "on_fall": 0.3, "reset": 0.5, "cost": 0.1}
    config = _drawn_study(rng.choice(list(STARTS)), tuple(key for key in EXTRAS if rng.random() < shares[key]))
    world = World(config, seed, guard_is_remote=rng.random() < 0.5)
    quality = (rng.choice([0.0, 0.0, 0.02, 0.15]), rng.choice([0.0002, 0.002]), rng.choice([0.0, 0.004, 0.02]))
    for path in (world.to_robot, world.from_robot):
        path.loss, path.latency, path.jitter = quality
    world.misfortunes_per_second, world.cost_delay = rng.choice([0.1, 0.3, 1.0]), rng.choice([0.0, 0.3, 1.2])
    world.robot.clock_offset = rng.choice([0.0, 0.0, -0.05, -0.2, 0.2, 3600.0])
    world.robot.has_stamps, world.robot.slow_share = rng.random() < 0.7, rng.choice([0.0, 0.0, 0.3])
    return world


class World:
    """As it is made, nothing in it goes wrong. A test may script it with `wait` and `press`, in place of `run`."""

    def __init__(self, config, seed=0, guard_is_remote=False):
        self.config, self.scorer, self.seed, self.guard_is_remote = config, Scorer(config), seed, guard_is_remote
        self.clock, self.rng = Clock(), random.Random(seed)
        self.to_robot, self.from_robot, self.local = (Path(self.clock, self.rng) for _ in range(3))
        self.misfortunes_per_second, self.cost_delay = 0.1, 0.0
        self.robot = Robot(self.clock, self.rng, bool(config.trial.after_set), self._publish, self._on_event)
        self.disk = Disk(self.maybe_kill)
        self.guard_disk = Disk(self.maybe_kill) if guard_is_remote else self.disk
        self.current = self.doomed = self.restore = self.relaunch_at = None
        self.is_kind = False
        self.rules, self.optimizer = Rules(self), Optimizer(self)
        self.manager, self.guard = Manager(self), GuardProcess(self)

    def wait(self, seconds):
        end = self.clock.now + seconds
        while self.clock.now < end:
            self._step()

    def press(self, action):
        self._deliver("command", action)

    def run(self):
        """Returns how many trials had a cost, fell or were void."""
        self.clock.after(1.0, self._misfortune)
        self.clock.after(0.2, self._operate)
        while len(self.optimizer.results) < TRIALS_PER_WORLD and self.clock.now < 600:
            self._step()
        self.is_kind, self.doomed = True, None
        self.to_robot.loss = self.from_robot.loss = self.robot.slow_share = 0.0
        calm_at, end = self.clock.now + 3.5, self.clock.now + 30
        while self.clock.now < end and not (self.clock.now > calm_at and self._is_at_rest()):
            self._step()
        self.rules.check_end()
        return self.rules.counts

    def maybe_kill(self):
        if self.doomed and self.doomed is self.current and self.rng.random() < 0.3:
            self.doomed = None
            raise Killed

    def to_manager(self, kind, content):
        self.local.send(self._deliver, kind, content)

    def to_guard(self, heartbeat):
        (self.to_robot if self.guard_is_remote else self.local).send(lambda: self.guard.inbox.append(heartbeat))

    def from_guard(self, report):
        (self.from_robot if self.guard_is_remote else self.local).send(self._deliver, "report", report)

    def _deliver(self, kind, content):
        if self.manager.is_alive:
            self.manager.inbox.append(
                (kind, content._replace(arrived=self.clock.wall()) if kind == "sample" else content)
            )

    def _publish(self, sample):
        self.from_robot.send(self._deliver, "sample", sample)

    def _on_event(self, event):
        self.rules.note_event(event)
        if event == "stopped" and self.config.trial.cost == "external":
            self.clock.after(self.cost_delay, self._deliver, "cost", self.robot.gain_in_use)

    def _is_at_rest(self):
        supervisor = self.manager.supervisor
        waits = self.manager.is_running and supervisor.status.state in ("awaiting the operator", "awaiting a cost")
        return waits and not supervisor.is_stopping and self.guard.is_alive and self.guard.guard.idle

    def _step(self):
        status = self.rules.status
        is_starting = status and status.state in UNDER_WAY and status.seconds < 0.1 and self.manager.is_running
        self.clock.advance(BUSY_STEP if is_starting else CALM_STEP)
        for process in (self.manager, self.guard, self.restore):
            if process:
                process.run()
        self.rules.check_robot()
        self._relaunch()

    def _relaunch(self):
        """As a user would: `restore` or `run` again, some time after the tuner has ended."""
        manager, now = self.manager, self.clock.now
        if manager.is_alive and self.guard.is_alive:
            return
        if manager.is_alive and not self.guard_is_remote:  # the launcher ends every node when one dies
            if not manager.is_leaving:
                self._deliver("interrupt", None)
            return
        if self.relaunch_at is None:
            self.relaunch_at = now + self.rng.choice([0.1, 0.6, 2.0])
        if now < self.relaunch_at or (self.restore and self.restore.is_alive):
            return
        if (
            not (manager.is_alive or self.guard.is_alive or self.restore)
            and self.disk.orders
            and self.rng.random() < 0.5
        ):
            self.restore = Restore(self)
            return
        self.restore = self.relaunch_at = None
        if not self.guard.is_alive:
            self.guard = GuardProcess(self)
        if not manager.is_alive:
            self.manager = Manager(self)
            self.rules.new_manager()

    def _operate(self):
        """A diligent operator, who also puts a fallen robot back."""
        self.clock.after(0.1, self._operate)
        status = self.rules.status
        if status and "not back: after_set" in status.awaiting and self.rng.random() < 0.03:
            self._deliver("interrupt", None)  # and launches it again, which is safer than a skip
        elif self.is_kind:
            if status.state in UNDER_WAY or status.state == "awaiting a proposal":
                self.press("stop")
        elif status and "start" in status.actions:
            self.robot.has_fallen &= self.rng.random() < 0.5
            self.press("start")
        elif status and status.state == "awaiting a cost" and self.rng.random() < 0.02:
            self.press("discard")

    def _misfortune(self):
        if self.is_kind:
            return
        rng, now, robot = self.rng, self.clock.now, self.robot
        self.clock.after(rng.expovariate(self.misfortunes_per_second), self._misfortune)
        seconds = 2.0 * rng.random() ** 2
        kind = rng.choices(*zip(*MISFORTUNES.items(), strict=True))[0]
        if kind == "drop-out":
            for path in rng.choice([[self.to_robot], [self.from_robot], [self.to_robot, self.from_robot]]):
                path.down_until = max(path.down_until, now + seconds)
            if rng.random() < 0.4:
                self.clock.after(seconds * rng.random(), self.press, "stop")
        elif kind == "press":
            self.press(rng.choice(["stop", "stop", "stop", "start", "discard", "skip", "fall"]))
        elif kind == "busy":
            robot.busy_until = max(robot.busy_until, now + seconds)
        elif kind == "silence":
            robot.silent_until = now + seconds
        elif kind == "twin":
            robot.twin_until = now + seconds
        elif kind == "push":
            robot.fall()
        elif kind == "restart":
            robot.restart(0.25 + seconds)
        elif kind == "freeze":
            rng.choice([self.manager, self.guard]).frozen_until = now + seconds
        elif kind == "interrupt":
            self._deliver("interrupt", None)
        elif kind == "kill":
            for process in rng.choice([[self.manager], [self.guard], [self.manager, self.guard]]):
                process.is_alive = False
        else:
            self.doomed = rng.choice([self.manager, self.manager, self.guard])


MISFORTUNES = {
    **{"drop-out": 6, "press": 6, "busy": 2, "silence": 1, "twin": 1, "push": 2, "restart": 1},
    **{"freeze": 2, "interrupt": 1, "kill": 1, "kill in a step": 1},
}


class _Output(logging.Handler):
    world = None

    def emit(self, record):
        self.world.rules.note_output()


def simulate(seeds):
    """Raises `BrokenRule`, which names the seed. Returns how many trials had a cost, fell or were void."""
    counts, output = Counter(), _Output()
    handlers, propagates = log.handlers, log.propagate
    log.handlers, log.propagate = [output], False
    try:
        for seed in seeds:
            output.world = hostile_world(seed)
            counts += output.world.run()
    finally:
        log.handlers, log.propagate = handlers, propagates
    return counts
