"""Turns samples from several topics into one trial's trace, and notices when they cannot be trusted."""

import math
import time
from collections import deque
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import replace

from bo_tuner.config import TrialSection
from bo_tuner.core import SECOND, RigError, Trace
from bo_tuner.supervise.timeline import MISSED_PERIODS, Row, Timeline, Tolerances
from bo_tuner.supervise.topics import Heard, Sample, Topic

SAME_WALL_CLOCK = SECOND // 1000
SAME_SIMULATED_CLOCK = SECOND // 4  # `/clock` may tick slowly
STAMP_DISORDER = SECOND // 20  # a message may be overtaken by this much
PROMPT = 0.03 * SECOND  # a message that took no longer than this was not sent twice
LEAD_IN = 30.0  # s that are kept, since a trial can turn out to have begun a while ago
GAP_SHARE = 0.25  # of `trial.silence`
NEGLIGIBLE_LOSS = 1e-4
MIXED_FOR = 3.0  # s within which two changes of publisher are no restart
LOCK_STEP_SILENCE = 30.0  # s; a busy machine only slows a lock-step trial down

Ranges = Mapping[str, tuple[float | None, float | None]]


class Signals:
    """`clock` is the trial's clock, in ns. Silence is judged by `steady`, in s, which nothing can stop."""

    def __init__(
        self,
        topics: Iterable[Topic],
        rules: TrialSection,
        clock: Callable[[], int] = time.time_ns,
        steady: Callable[[], float] = time.monotonic,
        from_wall: Callable[[int], int] | None = None,
        lock_step: bool = False,
    ) -> None:
        """`from_wall` gives what a simulated clock read at a time of the wall clock.

        In lock-step, a value that is not finite is the simulation diverging: a fall, and not a fault.
        """
        self.topics = list(topics)
        self.names = [name for topic in self.topics for name in topic.signals]
        self.clock, self._steady, self._lock_step = clock, steady, lock_step
        self.by_wall, self.from_wall = from_wall is None, from_wall or int
        self._silence = LOCK_STEP_SILENCE if lock_step else rules.silence
        same_clock = SAME_WALL_CLOCK if self.by_wall else SAME_SIMULATED_CLOCK
        self._tolerances = Tolerances(
            same_clock, self._silence, GAP_SHARE * self._silence, rules.settle, rules.angles, lock_step
        )
        self.explain_silence: Callable[[str], str] = lambda topic: ""
        self.name_publishers: Callable[[str], str] = lambda topic: ""
        self.end()

    def end(self) -> None:
        """Forget the trial."""
        self.origin: int | None = None
        self.breach = ""  # the first limit that was broken since `watch`
        self._limits: dict[Topic, list[tuple[int, str, float, float]]] = {}
        self._sound_at: dict[Topic, float] = {}
        self._lead_in: dict[Topic, deque[Heard]] = {}
        self._timelines: dict[Topic, Timeline] = {}
        self._patience: dict[Topic, float] = {}
        self._began_at, self._fault, self._closed = 0.0, "", False

    def add(self, topic: Topic, sample: Sample) -> None:
        last = topic.recent[-1] if topic.recent else None
        if topic.has_heard(sample):
            return
        heard = self._placed(topic, sample)
        if not topic.count(sample.sequence) and not topic.ours and topic.streams:
            topic.turns.append(heard.heard_at)
        if last and not topic.ours and (back := last.stamp - heard.stamp) > STAMP_DISORDER:
            # Before the first sample, a step may have reset the sender.
            if topic in self._timelines and self._timelines[topic].has_samples:
                self._fail_on(topic, f"the stamps on {topic.name} stepped back by {back / SECOND:.2f} s")
            self._lead_in.get(topic, deque()).clear()
            topic.recent.clear()
        topic.heard_at, topic.problem = heard.heard_at, ""
        topic.recent.append(heard)
        if topic.held and not topic.ours and not topic.streams and self.by_wall and not self._is_timed(topic):
            self._fail_on(topic, f"a message on {topic.name} may have come late, so its time is not known")
        if topic in self._limits:
            self._watch(topic, heard)
        if self.origin is not None:
            self._measure(topic, heard)
        elif (kept := self._lead_in.get(topic)) is not None:
            kept.append(heard)
            while len(kept) > 2 and heard.heard_at - kept[1].heard_at > LEAD_IN:
                kept.popleft()

    def fail(self, cause: str) -> None:
        """Void the trial that is being measured, if there is one."""
        if self.origin is not None and not self._closed:
            self._fault = self._fault or cause

    def latest(self) -> dict[str, float]:
        return _values(self.topics)

    def current(self) -> dict[str, float]:
        """Without what is left of the last trial on topics that flow only in trials."""
        return _values(topic for topic in self.topics if topic.needed_before_start or topic.held)

    @property
    def loss(self) -> float:
        """The share of messages that the network has lately lost, where the middleware counts them."""
        loss = max((topic.loss for topic in self.topics if not topic.ours), default=0.0)
        return loss if loss > NEGLIGIBLE_LOSS else 0.0

    @property
    def jitter(self) -> float:
        """How much longer than the quickest a delivery has lately taken, but for the very slowest, s."""
        return max((topic.jitter for topic in self.topics if topic.streams), default=0.0)

    def unready(self, topics: Sequence[Topic] = ()) -> str:
        """Why these topics, or else all, could not measure a trial that started now."""
        for topic in topics or self.topics:
            if topic.problem:
                return f"{topic.name}: {topic.problem}"
            if len(topic.turns) > 1 and self._steady() - topic.turns[0] < MIXED_FOR:
                return self._mixed(topic)
            if topic.needed_before_start and (topic.latest is None or self._is_silent(topic)):
                return self._silent(topic)
            if topic.needed_before_start and not self._lock_step and (cause := _not_finite(topic, topic.latest or ())):
                return cause
        return ""

    def watch(self, limits: Mapping[str, tuple[float, float]], settle: float | None = None) -> None:
        """From now on, note a broken limit in `breach`, and keep the samples that `begin` may need."""
        self.end()
        if settle is not None:  # a condition may have its own
            self._tolerances = replace(self._tolerances, settle=settle)
        for topic in self.topics:
            standing = topic.held or topic.needed_before_start
            # A topic that flows only in trials begins anew in each, but for a value that stands.
            if not standing or (topic.held and self._is_silent(topic)):
                topic.recent = deque(list(topic.recent)[-1:] * topic.held, topic.recent.maxlen)
            self._lead_in[topic] = deque([topic.recent[-1]] if topic.recent and standing else [])
            ruled = [(index, name, *limits[name]) for index, name in enumerate(topic.signals) if name in limits]
            if ruled and standing:
                self._limits[topic], self._sound_at[topic] = ruled, self._steady()

    def check_watch(self) -> None:
        """Raise `RigError` if a limit can no longer be watched."""
        for topic, sound_at in self._sound_at.items():
            quiet_for = self._steady() - sound_at
            if quiet_for > self._silence and topic.streams and quiet_for > self._patience_for(topic):
                raise RigError(_not_finite(topic, topic.latest or ()) or self._silent(topic))

    def begin(self, origin: int, set_off: int | None = None) -> None:
        """By its clock, `origin` is the trial's second 0, which may have passed. At `set_off`, `on_start` began."""
        self.origin, self._began_at = origin, self._steady()
        for topic in self.topics:
            self._patience[topic] = self._patience_for(topic)
            self._timelines[topic] = Timeline(topic, origin, min(set_off or origin, origin), self._tolerances)
            earlier = list(self._lead_in.get(topic, ()))
            for heard in earlier[-1:] if self._lock_step else earlier:
                if heard.arrival >= origin or all(map(math.isfinite, heard.sample.values)):
                    self._measure(topic, heard)
        self._lead_in = {}

    def close(self) -> None:
        """What the streams do from now on is no part of the trial. A held topic's message may still be on its way."""
        self._closed = True

    @property
    def seconds(self) -> float:
        return 0.0 if self.origin is None else (self.clock() - self.origin) / SECOND

    def take(self) -> Trace:
        """The sound samples since the last call."""
        taken = self._as_trace(lambda timeline: timeline.rows)
        for timeline in self._timelines.values():
            timeline.rows = []
        return taken

    def lead_in(self) -> Trace:
        """The streams' samples from before second 0."""
        return self._as_trace(lambda timeline: timeline.lead_in)

    def gaps(self) -> dict[str, list[tuple[float, float]]]:
        """By signal, where samples were filled in."""
        return {name: line.gaps for topic, line in self._timelines.items() for name in topic.signals if line.gaps}

    def silence_at_start(self) -> float:
        """A robot that sent nothing until this many seconds may have stalled, and acted on nothing either."""
        return max((timeline.silence_at_start for timeline in self._timelines.values()), default=0.0)

    def check(self) -> None:
        """Raise `RigError` if the trial cannot be measured any more."""
        if self._fault:
            raise RigError(self._fault)
        for topic in () if self._closed else self.topics:
            if topic.problem:
                raise RigError(f"{topic.name}: {topic.problem}")
            if self._steady() - max(topic.heard_at, self._began_at) > self._patience[topic] and topic.streams:
                raise RigError(self._silent(topic))

    def reach(self, end: float) -> bool:
        """Whether every stream has samples up to about `end` seconds, so that none died just before it."""
        return all(timeline.reaches(end) for timeline in self._timelines.values())

    def may_lack_a_change(self, end: float) -> bool:
        """Whether a held topic's message from before `end` seconds could still be on its way."""
        moment = (self.origin or 0) + (end - 2 * STAMP_DISORDER / SECOND) * SECOND
        held = [topic for topic, timeline in self._timelines.items() if timeline.holds and not topic.ours]
        return any(not topic.recent or topic.recent[-1].arrival < moment for topic in held)

    def _placed(self, topic: Topic, sample: Sample) -> Heard:
        """A message with no stamp is timed by its sending, and so is a held value, whenever that was stamped."""
        arrived, stamp = sample.arrived, sample.stamp
        if not topic.streams and not topic.ours and topic.recent and sample.sent >= topic.recent[-1].sample.sent > 0:
            arrived = min(sample.sent + topic.sender_offset(arrived), arrived)
        arrival = self.from_wall(arrived)
        if self.by_wall:
            stamp = (sample.sent if topic.held else stamp or sample.sent) or arrival
        elif not stamp or topic.held or abs(stamp - sample.arrived) < SECOND:  # else it is by the wall clock
            stamp = arrival
        return Heard(stamp, arrival, self._steady(), sample)

    def _is_timed(self, topic: Topic) -> bool:
        """Whether its sender's clock is known: as ours, as a stream's, or by two of its messages that agree."""
        if not topic.recent[-1].sample.sent:
            return True
        now = topic.recent[-1].sample.arrived
        offset = topic.sender_offset(now)
        known = [0, *(other.sender_offset(now) for other in self.topics if other.recent and other.streams)]
        own = sorted(heard.sample.arrived - heard.sample.sent for heard in topic.recent)
        return any(abs(offset - other) < PROMPT for other in (*known, *own[1:2]))

    def _watch(self, topic: Topic, heard: Heard) -> None:
        values, sound = heard.sample.values, True
        for index, name, low, high in self._limits[topic]:
            if not math.isfinite(values[index]):
                sound = False
            elif not low <= values[index] <= high:
                self.breach = self.breach or outside({name: values[index]}, {name: (low, high)})[name]
        if sound:
            self._sound_at[topic] = heard.heard_at

    def _measure(self, topic: Topic, heard: Heard) -> None:
        timeline = self._timelines[topic]
        if self._fault or (self._closed and not timeline.holds):
            return
        try:
            if not self._lock_step and not all(map(math.isfinite, heard.sample.values)):
                raise RigError(_not_finite(topic, heard.sample.values))
            if timeline.changes_publisher(heard):
                raise RigError(self._mixed(topic))
            timeline.add(heard)
        except RigError as error:
            self.fail(str(error))

    def _fail_on(self, topic: Topic, cause: str) -> None:
        """This also holds while `on_start` runs, and for a held topic until its last change has come."""
        if topic in self._lead_in or (topic in self._timelines and (not self._closed or self._timelines[topic].holds)):
            self._fault = self._fault or cause

    def _as_trace(self, rows_of: Callable[[Timeline], list[Row]]) -> Trace:
        signals: dict[str, tuple[Sequence[float], Sequence[float]]] = {}
        for topic, timeline in self._timelines.items():
            if rows := rows_of(timeline):
                seconds, *columns = zip(*rows, strict=True)
                signals |= {name: (seconds, column) for name, column in zip(topic.signals, columns, strict=True)}
        return Trace(signals)

    def _patience_for(self, topic: Topic) -> float:
        return max(self._silence, MISSED_PERIODS * topic.steady_period)

    def _is_silent(self, topic: Topic) -> bool:
        quiet_for = self._steady() - topic.heard_at
        return quiet_for > self._silence and topic.streams and quiet_for > self._patience_for(topic)

    def _silent(self, topic: Topic) -> str:
        if topic.absence and not topic.recent:
            return f"{topic.name}: {topic.absence}"
        return f"{topic.name} is silent{self.explain_silence(topic.name)}"

    def _mixed(self, topic: Topic) -> str:
        publishers = self.name_publishers(topic.name)
        return f"{topic.signals[0]} on {topic.name} came from two publishers, or from one that restarted{publishers}"


def _values(topics: Iterable[Topic]) -> dict[str, float]:
    return {name: value for topic in topics for name, value in zip(topic.signals, topic.latest or (), strict=False)}


def _not_finite(topic: Topic, values: Sequence[float]) -> str:
    named = zip(topic.signals, values, strict=False)
    return next((f"{name} on {topic.name} is {value}" for name, value in named if not math.isfinite(value)), "")


def outside(values: Mapping[str, float], ranges: Ranges) -> dict[str, str]:
    """For each value that is known and outside its range, a sentence that says so."""
    found = {}
    for name, (low, high) in ranges.items():
        lowest, highest = -math.inf if low is None else low, math.inf if high is None else high
        if name in values and not lowest <= values[name] <= highest:
            found[name] = f"{name} is {values[name]:.3g}, outside [{lowest:g}, {highest:g}]"
    return found
