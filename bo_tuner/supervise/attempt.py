"""One trial on the robot, from the operator's start until there is a reason to stop."""

import functools
import math
import uuid
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from dataclasses import dataclass, field, replace

from bo_tuner.config import NodeValues, Step, StudyConfig, assignments, users_nodes
from bo_tuner.core import SECOND, Fall, Outcome, Parameters, RigError, Termination, Trace, Trial
from bo_tuner.measure.ambiguity import Ambiguity
from bo_tuner.measure.monitor import Twist, missed_goal
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.measure.scorer import CostError, Scorer
from bo_tuner.supervise.journal import Journal
from bo_tuner.supervise.orders import Orders, OwnNodes, RefusedError, goal_id
from bo_tuner.supervise.requests import Requests, same, typed_values
from bo_tuner.supervise.set_steps import with_sets_resolved
from bo_tuner.supervise.signals import GAP_SHARE, Signals, outside
from bo_tuner.supervise.start import Start, Target
from bo_tuner.supervise.tasks import Task, advance, pause

READ_BACK_PERIOD = 0.25  # s
RESEND_PERIOD = 3.1  # s; Fast DDS asks for a lost message of the robot's this seldom
TWO_RESENDS = 2 * RESEND_PERIOD + 1  # s
MOST_RESENDS = 8
TOLERATED_CHANCE = 1e-3  # that a held topic's change is still on its way when the trial is scored
MOVING_LISTS = ("on_reset", "after_set", "on_start", "on_fall")
CHUNKS_PER_MERGE = 50  # a chunk of a few samples is mostly overhead


@dataclass(frozen=True)
class TrialContext:
    """Everything that a trial works with."""

    config: StudyConfig
    namespace: str
    requests: Requests
    own_nodes: OwnNodes
    signals: Signals
    scorer: Scorer
    journal: Journal
    show_trace: Callable[[int, Trace], None]
    scorers: Mapping[str | None, Scorer] = field(default_factory=dict)  # by condition, each with its own study
    keep_trace: Callable[[int, Trace], None] = lambda trial_id, trace: None  # before its result is reported

    def under(self, condition: str | None) -> "TrialContext":
        scorer = self.scorers.get(condition)
        return replace(self, config=scorer.config, scorer=scorer) if scorer else self


class Attempt:
    """`seconds` and `fall` say how far it has come. `first_stamp` is its second 0, in ns."""

    def __init__(self, context: TrialContext, trial: Trial, owed_steps: list[Step]) -> None:
        """`owed_steps` is the `on_fall` of an earlier trial, which a stop put off. It is emptied as they begin."""
        self._context, self._trial, self._rules, self._owed_steps = context, trial, context.config.trial, owed_steps
        self._chunks: list[Trace] = []
        self._merged = 0
        self._limits = signal_limits(self._rules) if context.config.backend.is_real else {}
        self._unseen: set[str] = set()  # limited signals that had no value at the start
        self._originals: NodeValues = {}
        self._timing: dict[str, float] = {}
        self._start = Start(context.requests, context.signals)
        self._target: Target | None = None
        self._goal: Task[None] | None = None
        self.orders: Orders | None = None
        self.moving = False  # whether on_start has begun
        self.was_refused = False  # whether a node would not take these very parameters
        self.fall: Fall | None = None
        self.first_stamp = 0
        self.seconds = 0.0
        self.target_speed = 0.0

    @property
    def was_set_going(self) -> bool:
        return self._start.was_answered

    def run(self) -> Task[None]:
        """Returns when the trial has ended well or in a fall, and raises `RigError` when it is void."""
        signals = self._context.signals
        orders = yield from self._prepare()
        for _ in self._reset(orders):
            self._check_rig()
            yield
        signals.watch(self._limits, self._rules.settle)
        starting = self._apply_and_start(orders)
        while not signals.breach:
            signals.check_watch()
            self._check_rig()
            if not advance(starting):
                yield from self._measure(orders)
                return
            yield
        steps = "on_start" if self.moving else "after_set"
        self.fall = Fall(Termination.LIMIT_BEFORE_START, f"{signals.breach}, during {steps}")

    def verify(self) -> Task[None]:
        """Once stopping has begun: was it really these parameters that ran, and is the trace whole?

        A node that died or restarted lets the robot fall, and that is no fault of the parameters.
        """
        signals = self._context.signals
        while self.fall in (None, missed_goal(self.seconds)) and signals.origin is not None:
            self._take_samples()
            signals.check()
            if signals.reach(self.seconds):
                break
            yield
        signals.close()
        if self.orders:
            yield from self._read_back(self.orders)
        self._timing = yield from self._context.own_nodes.audit()

    def await_stragglers(self) -> Task[None]:
        """On a network that loses messages, a goal's result or a reference's last change can come seconds late."""
        signals, now = self._context.signals, self._context.requests.now
        if signals.origin is None or not signals.loss:
            return
        # Each round of resending takes three messages.
        rounds = math.log(TOLERATED_CHANCE / signals.loss) / math.log(min(3 * signals.loss, 0.9))
        deadline = now() + RESEND_PERIOD * min(1 + max(math.floor(rounds), 0), MOST_RESENDS)
        while now() < deadline and not self.fall and signals.may_lack_a_change(self.seconds):
            yield

    def await_result(self) -> Task[None]:
        """A goal that seemed to be missed may have been reached, with its result still on the way."""
        now = self._context.requests.now
        deadline = now() + TWO_RESENDS
        while self._goal and self.fall == missed_goal(self.seconds) and advance(self._goal):
            if now() > deadline:
                raise RigError("the goal's result never came")
            yield

    def outcome(self) -> Outcome:
        """Raises `RigError` if there is none, or if what the network hid could change it."""
        context, signals = self._context, self._context.signals
        if not self.fall:
            self._take_samples()
            signals.check()
        trace = Trace.join(self._chunks)
        try:
            measured = context.scorer.measure(trace, end=self.seconds, fall=self.fall)
            if not self.fall and not context.config.backend.lock_step:
                rescore = functools.partial(context.scorer.measure, end=self.seconds)
                self._find_ambiguity().refute(trace, self.seconds, measured, rescore, context.config.objective)
        except CostError as error:
            raise RigError(str(error)) from None
        context.keep_trace(self._trial.id, trace.between(0.0, self.seconds))
        return replace(measured, metrics=measured.metrics | self._timing)

    def run_steps(self, key: str, steps: Sequence[Step], token: str) -> Task[None]:
        for index, step in enumerate(steps):
            identity = goal_id(token, f"{key} {index}")
            yield from self._context.requests.run(step, identity, self._rules.timeout, clock=self._stopwatch())

    def _check_rig(self) -> None:
        self._context.own_nodes.check()
        self._context.requests.check_earlier()

    def _prepare(self) -> Task[Orders]:
        """Nothing is changed until the originals are on disk and the guard holds them."""
        context, token = self._context, uuid.uuid4().hex
        rules = self._rules = yield from with_sets_resolved(
            context.requests, self._rules, self._patience(self._rules.timeout)
        )
        originals, applied = self._originals, {}
        for node, places in assignments(context.config, self._trial.parameters, context.namespace).items():
            names = list(dict.fromkeys(place.name for place in places))
            yield from context.requests.time_round_trips(node, names, self._patience(rules.timeout))
            originals[node] = yield from context.requests.read(node, names, self._patience(rules.timeout))
            applied[node] = typed_values(node, originals[node], places)
        lists = {key: getattr(rules, key) for key in MOVING_LISTS} | {"owed": self._owed_steps}
        labelled = [(f"{key} {index}", step) for key, steps in lists.items() for index, step in enumerate(steps)]
        nodes = users_nodes(context.config, context.namespace)
        orders = Orders(
            token=token,
            timeout=rules.timeout,
            on_stop=rules.on_stop,
            after_set=rules.after_set,
            goals=[(step.goal, goal_id(token, label)) for label, step in labelled if step.goal],
            target=rules.target,
            types=context.requests.link.types(),
            stamped_by_wall=rules.clock == "wall",
            originals={node: originals[node] for node in nodes},
            applied=applied,
            unsure=nodes,
            in_flight=True,
        )
        # The guard and the journal cannot know how far we have come. We know that nothing is set yet.
        self.orders = orders.model_copy(update={"after_set": [], "unsure": []})
        context.journal.write(orders)
        yield from context.own_nodes.arm(orders)
        return orders

    def _reset(self, orders: Orders) -> Task[None]:
        context, signals = self._context, self._context.signals
        yield from context.own_nodes.reset(self._trial)
        owed, self._owed_steps[:] = list(self._owed_steps), []
        yield from self.run_steps("owed", owed, orders.token)
        yield from self.run_steps("on_reset", self._rules.on_reset, orders.token)
        # The signals may take a moment to show what the steps did.
        deadline = context.requests.now() + (self._rules.silence if owed or self._rules.on_reset else 0.0)
        while broken := outside(signals.current(), self._limits):
            if context.requests.now() >= deadline:
                raise RigError(f"the robot was not reset: {next(iter(broken.values()))}")
            yield
        self._unseen = self._limits.keys() - signals.current().keys()

    def _apply_and_start(self, orders: Orders) -> Task[None]:
        context, rules = self._context, self._rules
        self.orders = orders
        for node, values in orders.applied.items():
            yield from self._write(node, values)
            yield from context.requests.verify(node, values, self._patience(rules.timeout))
        self.orders = orders = orders.model_copy(update={"unsure": []})
        context.journal.write(orders)
        context.own_nodes.amend(orders)
        yield from self.run_steps("after_set", rules.after_set, orders.token)
        yield  # for a last look at the limits
        self.moving = True
        yield from self._start.run(rules.on_start, orders.token, rules.timeout, self._stopwatch())
        if not rules.after_set and not rules.on_fall:
            context.own_nodes.amend(orders.model_copy(update={"in_flight": False}))
            context.journal.note_landed(orders)

    def _write(self, node: str, values: Parameters) -> Task[None]:
        requests, patience = self._context.requests, self._patience(self._rules.timeout)
        try:
            yield from requests.write(node, values, patience)
        except RefusedError:
            # A node that will not take its own values either refuses everything, which is a fault of the rig.
            with suppress(RefusedError):
                yield from requests.write(node, self._originals[node], patience)
                self.was_refused = not same(values, self._originals[node])
            raise

    def _stopwatch(self) -> Callable[[], float]:
        """The trial's clock for a wait, safe from a reset that steps it back and from a paused simulator."""
        signals, steady = self._context.signals, self._context.requests.now
        if not self._context.config.backend.follows_clock_topic:
            return steady
        last, elapsed, moved_at = signals.clock(), 0, steady()

        def read() -> float:
            nonlocal last, elapsed, moved_at
            if (now := signals.clock()) != last:
                last, elapsed, moved_at = now, elapsed + max(now - last, 0), steady()
            if steady() - moved_at > self._rules.timeout:
                raise RigError(f"/clock has stood still for {self._rules.timeout:g} s")
            return elapsed / SECOND

        return read

    def _measure(self, orders: Orders) -> Task[None]:
        context, signals = self._context, self._context.signals
        monitor = context.scorer.monitor(signals.names)
        self.first_stamp = self._set_off(monitor.target)
        signals.begin(self.first_stamp, self._start.began)
        self._goal = self._follow_goal(orders)
        watch_parameters = self._watch_parameters(orders)
        while True:
            chunk = self._take_samples()
            self._refuse_if_never_reset(chunk)
            # Samples from before a fault are sound, so a fall among them stands.
            monitor.feed(chunk, self.seconds)
            if not monitor.fall:
                signals.check()
                self._check_rig()
                self.seconds = signals.seconds
                monitor.feed(Trace({}), self.seconds)
            if monitor.ended:
                self.seconds, self.fall = monitor.end, monitor.fall
                self.fall = self.fall or (missed_goal(self.seconds) if self._goal else None)
                return
            if signals.breach:  # by a sample that came late, from before second 0 or before a later one
                self.fall = Fall(Termination.LIMIT, signals.breach)
                return
            if self._goal and not advance(self._goal):
                return
            advance(watch_parameters)
            self.target_speed = monitor.target.speed
            context.own_nodes.drive(self.target_speed)
            if self._target:
                self._target.send(monitor.target)
            yield

    def _set_off(self, twist: Twist) -> int:
        """Returns second 0. A robot that follows our target sets off when that is first sent."""
        signals, rules = self._context.signals, self._rules
        if rules.target:
            self._target = Target(self._context.requests, signals, rules.target, GAP_SHARE * rules.silence)
            self._target.send(twist)
            if self._target.first_sent is not None:
                return self._target.first_sent
        # A step may have set a simulator's clock back.
        return signals.clock() if self._is_driven() else min(self._start.origin, signals.clock())

    def _is_driven(self) -> bool:
        return bool(self._rules.target) or self._context.config.backend.runs_policy

    def _take_samples(self) -> Trace:
        chunk = self._context.signals.take()
        if chunk:
            self._chunks.append(chunk)
            if len(self._chunks) - self._merged >= CHUNKS_PER_MERGE:
                self._chunks[self._merged :] = [Trace.join(self._chunks[self._merged :])]
                self._merged += 1
            self._context.show_trace(self._trial.id, chunk)
        return chunk

    def _refuse_if_never_reset(self, chunk: Trace) -> None:
        firsts = {name: float(chunk[name].values[0]) for name in self._unseen if name in chunk}
        for cause in outside(firsts, self._limits).values():
            raise RigError(f"the robot was not reset: {cause}")
        self._unseen -= firsts.keys()

    def _find_ambiguity(self) -> Ambiguity:
        signals, start = self._context.signals, self._start
        spans = [] if self._is_driven() else start.early_spans
        # A message is acknowledged when it arrives, and not when the node gets to it.
        stall = signals.silence_at_start()
        return Ambiguity(
            lead_in=signals.lead_in(),
            gaps=signals.gaps(),
            ours={name for topic in signals.topics if topic.ours for name in topic.signals},
            early_spans=[((a - self.first_stamp) / SECOND, (b - self.first_stamp) / SECOND) for a, b in spans],
            late_start=0.0 if self._is_driven() or start.lateness is None else max(start.lateness, stall),
            late_target=max(self._target.lateness, stall) if self._target else 0.0,
            may_be_lost=start.may_be_lost if signals.loss else "",
        )

    def _follow_goal(self, orders: Orders) -> Task[None] | None:
        def follow(action: str, identity: str) -> Task[None]:
            result = yield from self._context.requests.result(action, identity, math.inf)
            seconds = max((self._start.goal_ended_at(result) - self.first_stamp) / SECOND, 0.0)
            if self.fall and (result.value != "succeeded" or seconds > self.seconds):
                return  # we had given it up by then
            if result.value == "cancelled":
                raise RigError(f"something else cancelled the goal on {action}")
            self.seconds = min(seconds, self.seconds)
            aborted = Fall(Termination.GOAL_ABORTED, f"{action} aborted the goal")
            self.fall = aborted if result.value == "aborted" else None

        goals = [(step.goal, goal_id(orders.token, f"on_start {n}")) for n, step in enumerate(self._rules.on_start)]
        return next((follow(action, identity) for action, identity in goals if action), None)

    def _watch_parameters(self, orders: Orders) -> Task[None]:
        while orders.originals:
            yield from pause(self._context.requests.now, READ_BACK_PERIOD)
            yield from self._read_back(orders)

    def _read_back(self, orders: Orders) -> Task[None]:
        for node in orders.originals:
            applied = orders.applied[node]
            held = yield from self._context.requests.read(node, list(applied), self._patience())
            for name, value in applied.items():
                if not same(held[name], value):
                    raise RigError(f"{name} of {node} changed to {held[name]!r} during the trial. Did it restart?")

    def _patience(self, usual: float | None = None) -> float:
        """For a reply, s. A lost one comes again only after seconds, and holds up all later ones."""
        usual = usual or max(self._rules.silence, 1.0)
        return max(usual, TWO_RESENDS) if self._context.signals.loss else usual
