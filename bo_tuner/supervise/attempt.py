"""One trial on the robot, from the operator's start until there is a reason to stop."""

import math
import uuid
from collections.abc import Callable
from dataclasses import dataclass

from bo_tuner.measure.scorer import CostError, Scorer
from bo_tuner.measure.watch import signal_limits
from bo_tuner.spec.assignment import assign, assignments, users_nodes
from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.errors import InputError
from bo_tuner.spec.trace import Trace
from bo_tuner.spec.trial import Outcome, Trial
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.rig import Link, Orders, Rig, RigError, Task
from bo_tuner.supervise.signals import SECOND, Signals, outside
from bo_tuner.supervise.stopping import goal_id, pause, run_step, same, write_and_verify

READ_BACK_PERIOD = 0.25  # s
CHUNKS_PER_MERGE = 50  # a chunk of a few samples is mostly overhead
STEPS_BEFORE_STOP = ("on_reset", "after_set", "on_start")


@dataclass(frozen=True)
class Bench:
    """Everything that a trial works with."""

    config: StudyConfig
    namespace: str
    link: Link
    rig: Rig
    signals: Signals
    scorer: Scorer
    journal: Journal
    show_trace: Callable[[int, Trace], None]


class Attempt:
    def __init__(self, bench: Bench, trial: Trial) -> None:
        self._bench, self._trial, self._rules = bench, trial, bench.config.trial
        self._chunks: list[Trace] = []
        self._merged = 0
        self._limits = signal_limits(self._rules)
        self._was_inside: set[str] = set()
        self._timing: dict[str, float] = {}
        self.orders: Orders | None = None
        self.moving = False  # whether on_start has begun
        self.fall = ""
        self.first_stamp = 0
        self.seconds = 0.0
        self.target_speed = 0.0

    def run(self) -> Task[None]:
        """Returns when the trial has ended well or in a fall, and raises `RigError` when it is void."""
        orders = yield from self._prepare()
        yield from _watched(self._apply(orders), self._bench.rig.check)
        self.moving = True
        starting = self._steps("on_start", orders)
        while not self._fell_while_starting():
            self._bench.rig.check()
            if next(starting, "done") == "done":
                yield from self._measure(orders)
                break
            yield

    def verify(self) -> Task[None]:
        """Once stopping has begun: was it really these parameters that ran, and is the trace whole?

        A node that died or restarted lets the robot fall, and that is no fault of the parameters.
        """
        signals = self._bench.signals
        if self.orders:
            yield from self._read_back(self.orders)
        self._timing = yield from self._bench.rig.audit()
        while not self.fall and signals.origin is not None:
            self._take_samples()
            if signals.reach(self.seconds):
                return
            signals.check()
            yield

    def outcome(self) -> Outcome:
        try:
            measured = self._bench.scorer.measure(Trace.join(self._chunks), end=self.seconds, fall=self.fall)
        except CostError as error:
            raise RigError(str(error)) from None
        return Outcome(measured.cost, measured.fell, measured.metrics | self._timing, measured.reason)

    def _prepare(self) -> Task[Orders]:
        """Nothing is changed until the originals are on disk and the guard holds them."""
        bench, rules, token = self._bench, self._rules, uuid.uuid4().hex
        originals, applied = {}, {}
        for node, places in assignments(bench.config, self._trial.parameters, bench.namespace).items():
            names = list(dict.fromkeys(place.name for place in places))
            originals[node] = yield from bench.link.read(node, names, rules.timeout)
            try:
                applied[node] = assign(node, originals[node], places)
            except InputError as error:
                raise RigError(str(error)) from None
        steps = [
            (f"{key} {index}", step) for key in STEPS_BEFORE_STOP for index, step in enumerate(getattr(rules, key))
        ]
        self.orders = Orders(
            token=token,
            timeout=rules.timeout,
            on_stop=rules.on_stop,
            goals=[(step.goal, goal_id(token, label)) for label, step in steps if step.goal],
            target=rules.target,
            stamped_by_wall=rules.clock == "wall",
            originals={node: originals[node] for node in users_nodes(bench.config, bench.namespace)},
            applied=applied,
        )
        bench.journal.write(self.orders)
        yield from bench.rig.arm(self.orders)
        return self.orders

    def _apply(self, orders: Orders) -> Task[None]:
        yield from self._bench.rig.reset(self._trial.seed)
        yield from self._steps("on_reset", orders)
        for node, values in orders.applied.items():
            self.orders = orders.model_copy(update={"unsure": [node]})
            yield from write_and_verify(self._bench.link, node, values, self._rules.timeout)
        self.orders = orders
        yield from self._steps("after_set", orders)

    def _steps(self, key: str, orders: Orders) -> Task[None]:
        link, timeout = self._bench.link, self._rules.timeout
        for index, step in enumerate(getattr(self._rules, key)):
            identity = goal_id(orders.token, f"{key} {index}")
            if step.goal and key == "on_start":
                yield from link.send_goal(step, identity, step.timeout or timeout)
            else:
                yield from run_step(link, step, identity, timeout, self._stopwatch())

    def _stopwatch(self) -> Callable[[], float]:
        """The trial's clock for a wait, safe from a reset that steps it back and from a paused simulator."""
        signals, link = self._bench.signals, self._bench.link
        if self._rules.clock == "wall" or self._bench.config.robot:
            return link.now
        last, elapsed, moved_at = signals.clock(), 0, link.now()

        def read() -> float:
            nonlocal last, elapsed, moved_at
            if (now := signals.clock()) != last:
                last, elapsed, moved_at = now, elapsed + max(now - last, 0), link.now()
            if link.now() - moved_at > self._rules.timeout:
                raise RigError(f"/clock has stood still for {self._rules.timeout:g} s")
            return elapsed / SECOND

        return read

    def _fell_while_starting(self) -> bool:
        latest = {name: value for name, value in self._bench.signals.latest().items() if math.isfinite(value)}
        broken = outside(latest, self._limits)
        self.fall = next(
            (f"{cause}, during on_start" for name, cause in broken.items() if name in self._was_inside), ""
        )
        self._was_inside |= latest.keys() - broken.keys()
        return bool(self.fall)

    def _measure(self, orders: Orders) -> Task[None]:
        bench, signals = self._bench, self._bench.signals
        referee = bench.scorer.referee(signals.names)
        signals.begin()
        self.first_stamp = signals.origin or 0
        goal = self._follow_goal(orders)
        watch_parameters = self._watch_parameters(orders)
        while True:
            chunk = self._take_samples()
            self._refuse_if_never_reset(chunk)
            # Samples from before a fault are sound, so a fall among them stands.
            referee.feed(chunk, self.seconds)
            if not referee.fall:
                signals.check()
                bench.rig.check()
                self.seconds = signals.seconds
                referee.feed(Trace({}), self.seconds)
            if referee.ended:
                self.seconds, self.fall = referee.end, referee.fall
                if goal and not self.fall:
                    self.fall = f"stalled: the goal was not reached in {referee.end:g} s"
                return
            if goal and next(goal, "ended") == "ended":
                return
            next(watch_parameters, None)
            self.target_speed = referee.target_speed
            bench.rig.drive(self.target_speed)
            yield

    def _take_samples(self) -> Trace:
        chunk = self._bench.signals.take()
        if chunk:
            self._chunks.append(chunk)
            if len(self._chunks) - self._merged >= CHUNKS_PER_MERGE:
                self._chunks[self._merged :] = [Trace.join(self._chunks[self._merged :])]
                self._merged += 1
            self._bench.show_trace(self._trial.id, chunk)
        return chunk

    def _refuse_if_never_reset(self, chunk: Trace) -> None:
        firsts = {
            name: float(chunk[name].values[0]) for name in self._limits.keys() - self._was_inside if name in chunk
        }
        for cause in outside(firsts, self._limits).values():
            if not self._bench.config.simulated:
                raise RigError(f"the robot was not reset: {cause}")
        self._was_inside |= firsts.keys()

    def _follow_goal(self, orders: Orders) -> Task[None] | None:
        def follow(action: str, identity: str) -> Task[None]:
            end = yield from self._bench.link.await_goal(action, identity, math.inf)
            if end == "cancelled":
                raise RigError(f"something else cancelled the goal on {action}")
            self.fall = f"{action} aborted the goal" if end == "aborted" else ""

        return follow(*orders.goals[-1]) if any(step.goal for step in self._rules.on_start) else None

    def _watch_parameters(self, orders: Orders) -> Task[None]:
        while orders.originals:
            yield from pause(self._bench.link.now, READ_BACK_PERIOD)
            yield from self._read_back(orders)

    def _read_back(self, orders: Orders) -> Task[None]:
        for node in orders.originals:
            applied = orders.applied[node]
            held = yield from self._bench.link.read(node, list(applied), max(self._rules.silence, 1.0))
            for name, value in applied.items():
                if not same(held[name], value):
                    raise RigError(f"{name} of {node} changed to {held[name]!r} during the trial. Did it restart?")


def _watched(task: Task[None], check: Callable[[], None]) -> Task[None]:
    for _ in task:
        check()
        yield
