"""Turns stamped samples from several topics into one trial's trace, and notices when they cannot be trusted."""

import math
import statistics
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.scoring_section import RmsError
from bo_tuner.spec.trace import Trace
from bo_tuner.spec.trial_section import STEP_LISTS
from bo_tuner.supervise.rig import RigError

SECOND = 1_000_000_000  # ns
SAME_CLOCK = SECOND // 4  # stamps this close to their arrival are by the trial's own clock
STAMP_DISORDER = SECOND // 20  # two publishers on one topic may be this far out of order
JUMP = SECOND // 2
MISSED_PERIODS = 3
STREAMING_PERIOD = 0.1  # s; a held topic that comes this often is a stream after all
SHORTEST_TAIL = 0.05  # s


@dataclass
class Topic:
    name: str
    signals: Sequence[str]
    needed_before_start: bool = True
    held: bool = False  # its last value stands, so silence is no fault
    ours: bool = False  # we publish it ourselves
    problem: str = ""  # why its messages cannot be read
    heard_at: float = -math.inf  # steady s
    latest: Sequence[float] | None = None
    recent: deque[tuple[int, int, float]] = field(default_factory=lambda: deque(maxlen=10))  # stamp, arrival, heard
    origin: int | None = None  # the stamp of the trial's second 0
    newest: float = 0.0  # s into the trial

    @property
    def period(self) -> float:
        """Between messages, by the steady clock. 0 until two have come."""
        gaps = [later[2] - earlier[2] for earlier, later in pairwise(self.recent)]
        return statistics.fmean(gaps) if gaps else 0.0

    @property
    def streams(self) -> bool:
        full = len(self.recent) == self.recent.maxlen
        return not self.held or (not self.ours and full and self.period < STREAMING_PERIOD)


def describe_topic(config: StudyConfig, topic: str, names: Sequence[str]) -> Topic:
    rules = config.trial
    ours = topic == rules.target or any(step.publish == topic for key in STEP_LISTS for step in getattr(rules, key))
    flows = {rules.signals[name].flows if name in rules.signals else "always" for name in names}
    reference_only = isinstance(rules.cost, RmsError) and list(names) == [rules.cost.rms_error[1]]
    held = ours or reference_only or "on_change" in flows
    return Topic(topic, names, needed_before_start=not held and "in_trials" not in flows, held=held, ours=ours)


class Signals:
    """`clock` is the trial's clock, in ns. Silence is judged by `steady`, in s, which nothing can stop."""

    def __init__(
        self,
        topics: Sequence[Topic],
        clock: Callable[[], int],
        steady: Callable[[], float],
        silence: float,
        lock_step: bool = False,
    ) -> None:
        """In lock-step, a value that is not finite is the simulation diverging: a fall, and not a fault."""
        self.topics = {topic.name: topic for topic in topics}
        self.names = [name for topic in topics for name in topic.signals]
        self.clock, self._steady, self._silence, self._lock_step = clock, steady, silence, lock_step
        self.explain_silence: Callable[[str], str] = lambda topic: ""
        self.origin: int | None = None
        self._began_at = 0.0
        self._patience: dict[str, float] = {}
        self._rows: dict[str, list[Sequence[float]]] = {}
        self._fault = ""

    def add(self, name: str, stamp: int | None, arrival: int, values: Sequence[float]) -> None:
        """One message's values. `arrival` is by the trial's clock, and stands in for a missing stamp."""
        topic, stamp = self.topics[name], arrival if stamp is None else stamp
        if topic.recent and stamp < topic.recent[-1][0] - STAMP_DISORDER:
            self.fail(f"the stamps on {name} stepped back by {(topic.recent[-1][0] - stamp) / SECOND:.2f} s")
            topic.recent.clear()
        topic.heard_at, topic.latest, topic.problem = self._steady(), values, ""
        topic.recent.append((stamp, arrival, topic.heard_at))
        if self.origin is None or self._fault:
            return None
        if not self._lock_step and not all(map(math.isfinite, values)):
            return self.fail(self._not_finite(topic))
        if topic.origin is None:
            topic.origin = self._origin_of(topic)
        lead = (stamp - topic.origin) - (arrival - self.origin)
        if topic.held:
            stamp = max(stamp - lead, topic.origin)  # it holds from when it came, whenever it was stamped
        elif lead > JUMP:
            return self.fail(f"the stamps on {name} jumped {lead / SECOND:.2f} s ahead{_SIM_HINT}")
        elif -lead > max(JUMP, self._silence * SECOND):
            return self.fail(f"the stamps on {name} fell {-lead / SECOND:.2f} s behind{_SIM_HINT}")
        if stamp >= topic.origin:
            topic.newest = max((stamp - topic.origin) / SECOND, topic.newest)
            self._rows[name].append((topic.newest, *values))
        return None

    def fail(self, cause: str) -> None:
        """Void the trial that is being measured, if there is one."""
        if self.origin is not None:
            self._fault = self._fault or cause

    def latest(self) -> dict[str, float]:
        heard = [topic for topic in self.topics.values() if topic.latest is not None]
        return {name: value for topic in heard for name, value in zip(topic.signals, topic.latest or (), strict=True)}

    def unready(self, topics: Sequence[Topic] = ()) -> str:
        """Why these topics, or else all, could not measure a trial that started now."""
        for topic in topics or self.topics.values():
            if topic.problem:
                return f"{topic.name}: {topic.problem}"
            if topic.needed_before_start and (topic.latest is None or self._is_silent(topic)):
                return self._silent(topic)
            if topic.needed_before_start and not self._lock_step and (cause := self._not_finite(topic)):
                return cause
        return ""

    def begin(self) -> None:
        self.origin, self._began_at, self._fault = self.clock(), self._steady(), ""
        self._rows = {name: [] for name in self.topics}
        for topic in self.topics.values():
            self._patience[topic.name] = self._patience_for(topic)
            if not topic.needed_before_start and self._is_silent(topic):
                topic.recent.clear()
            topic.origin, topic.newest = None, 0.0
            if topic.latest is not None and (topic.held or self._lock_step):
                self._rows[topic.name].append((0.0, *topic.latest))

    def end(self) -> None:
        self.origin, self._rows = None, {}

    @property
    def seconds(self) -> float:
        return 0.0 if self.origin is None else (self.clock() - self.origin) / SECOND

    def take(self) -> Trace:
        """The sound samples since the last call."""
        signals: dict[str, tuple[Sequence[float], Sequence[float]]] = {}
        for name, rows in self._rows.items():
            if rows:
                time, *columns = zip(*rows, strict=True)
                signals |= {
                    signal: (time, column) for signal, column in zip(self.topics[name].signals, columns, strict=True)
                }
                rows.clear()
        return Trace(signals)

    def check(self) -> None:
        """Raise `RigError` if the trial cannot be measured any more."""
        if self._fault:
            raise RigError(self._fault)
        for topic in self.topics.values():
            if topic.problem:
                raise RigError(f"{topic.name}: {topic.problem}")
            quiet_for = self._steady() - max(topic.heard_at, self._began_at)
            if topic.streams and quiet_for > self._patience[topic.name]:
                raise RigError(self._silent(topic))

    def reach(self, end: float) -> bool:
        """Whether every stream has samples up to about `end` seconds, so that none died just before it."""
        streams = [topic for topic in self.topics.values() if topic.streams]
        return all(topic.newest >= end - max(2 * self._stamp_period(topic), SHORTEST_TAIL) for topic in streams)

    def _stamp_period(self, topic: Topic) -> float:
        gaps = [later[0] - earlier[0] for earlier, later in pairwise(topic.recent)]
        return statistics.median(gaps) / SECOND if gaps else 0.0

    def _origin_of(self, topic: Topic) -> int:
        """A robot's clock may differ from ours. The quickest delivery shows by how much."""
        offset = min(arrival - stamp for stamp, arrival, _ in topic.recent)
        return (self.origin or 0) - (offset if abs(offset) > SAME_CLOCK else 0)

    def _patience_for(self, topic: Topic) -> float:
        gaps = [later[2] - earlier[2] for earlier, later in pairwise(topic.recent)]
        return max(self._silence, MISSED_PERIODS * statistics.median_low(gaps or [0.0]))

    def _is_silent(self, topic: Topic) -> bool:
        return topic.streams and self._steady() - topic.heard_at > self._patience_for(topic)

    def _silent(self, topic: Topic) -> str:
        return f"{topic.name} is silent{self.explain_silence(topic.name)}"

    def _not_finite(self, topic: Topic) -> str:
        values = zip(topic.signals, topic.latest or (), strict=False)
        return next((f"{name} on {topic.name} is {value}" for name, value in values if not math.isfinite(value)), "")


_SIM_HINT = ". If they are simulated time, set trial.clock: sim"


def outside(values: Mapping[str, float], ranges: Mapping[str, tuple[float | None, float | None]]) -> dict[str, str]:
    """For each value that is known and outside its range, a sentence that says so."""
    found = {}
    for name, (low, high) in ranges.items():
        lowest, highest = -math.inf if low is None else low, math.inf if high is None else high
        if name in values and not lowest <= values[name] <= highest:
            found[name] = f"{name} is {values[name]:.3g}, outside [{lowest:g}, {highest:g}]"
    return found
