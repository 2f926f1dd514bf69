"""A measured topic: what its recent messages say about its rate, its sender's clock, and who sends it."""

import math
import re
import statistics
from collections import deque
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from itertools import islice, pairwise
from typing import NamedTuple

from bo_tuner.config import RmsError, StudyConfig, TrialSection
from bo_tuner.core import SECOND
from bo_tuner.measure.messages import Reader, readers_by_topic

SAMPLES_KEPT = 50
FEWEST_FOR_A_RATE = 10
STREAMING_PERIOD = 0.1  # s; a held topic that comes this often is a stream after all
CLOCK_DRIFT = 2e-4  # what two computers' clocks may part by, as a share of the time that passes
LOSS_MEMORY = 2000  # messages
NAMED_INDEX = re.compile(r"\[\W*([^\W\d][^\]]*)\]")  # as in position[knee]


class Sample(NamedTuple):
    """The values of one message."""

    values: Sequence[float]
    arrived: int  # ns, by our wall clock
    stamp: int | None = None  # from its header
    sent: int = 0  # ns, by its publisher's wall clock. 0 if that is unknown
    sequence: int | None = None  # its publisher's count


class Heard(NamedTuple):
    """A sample, placed in time."""

    stamp: int  # ns, by a clock that may be offset from the trial's
    arrival: int  # ns, by the trial's clock
    heard_at: float  # s, by the steady clock
    sample: Sample


@dataclass(eq=False)
class Topic:
    """The signals of a topic that come in one message. Another publisher's joints on it are another `Topic`."""

    name: str
    signals: Sequence[str]
    needed_before_start: bool = True
    held: bool = False  # its last value stands, so silence is no fault
    ours: bool = False  # we publish it ourselves
    problem: str = ""  # why its messages cannot be read
    absence: str = ""  # why the messages on it are not its own
    heard_at: float = -math.inf  # steady s
    turns: deque[float] = field(default_factory=lambda: deque(maxlen=2))  # when its publisher last changed
    loss: float = 0.0  # the share of its recent messages that never came
    recent: deque[Heard] = field(default_factory=lambda: deque(maxlen=SAMPLES_KEPT))
    _counted: int = 0

    @property
    def latest(self) -> Sequence[float] | None:
        return self.recent[-1].sample.values if self.recent else None

    @property
    def streams(self) -> bool:
        if not self.held:
            return True
        if self.ours or len(self.recent) < FEWEST_FOR_A_RATE:
            return False
        span = self.recent[-1].heard_at - self.recent[-FEWEST_FOR_A_RATE].heard_at
        return span < STREAMING_PERIOD * (FEWEST_FOR_A_RATE - 1)

    @property
    def period(self) -> float:
        """Between stamps, s. 0 until two have come."""
        gaps = sorted(later.stamp - earlier.stamp for earlier, later in pairwise(self.recent))
        if not gaps:
            return 0.0
        # The mean speaks for a publisher that sends in bursts. The longest gaps are drop-outs.
        return max(statistics.median_low(gaps), 0.8 * statistics.fmean(gaps[: -len(gaps) // 10] or gaps)) / SECOND

    @property
    def steady_period(self) -> float:
        """Between arrivals by the steady clock, s, which a slow simulator stretches."""
        last = islice(reversed(self.recent), FEWEST_FOR_A_RATE)
        return statistics.median_low([later.heard_at - earlier.heard_at for later, earlier in pairwise(last)] or [0.0])

    @property
    def jitter(self) -> float:
        """The spread of its recent deliveries' times, less the slowest tenth, s."""
        delays = sorted(heard.sample.arrived - heard.sample.sent for heard in self.recent if heard.sample.sent)
        return (delays[len(delays) * 9 // 10] - delays[0]) / SECOND if delays else 0.0

    @property
    def stamp_offset(self) -> int:
        """What to add to a stamp to get the trial's clock, ns. The quickest delivery shows it."""
        return _least(((heard.arrival, heard.stamp) for heard in self.recent), self.recent[-1].arrival)

    def sender_offset(self, now: int) -> int:
        """What to add to a time of sending to get our wall clock, ns."""
        return _least(((heard.sample.arrived, heard.sample.sent) for heard in self.recent), now)

    def has_heard(self, sample: Sample) -> bool:
        """Whether it is a second copy."""
        if not self.recent or not 0 < sample.sent <= self.recent[-1].sample.sent:
            return False
        return any((heard.sample.sent, heard.sample.stamp) == (sample.sent, sample.stamp) for heard in self.recent)

    def count(self, sequence: int | None) -> bool:
        """Note a message's number. Returns False if it does not follow the last one's, as no one publisher's does."""
        last = self.recent[-1].sample.sequence if self.recent else None
        if sequence is None or last is None:
            return True
        if sequence <= last:
            self.loss, self._counted = 0.0, 0
            return False
        expected = min(sequence - last, FEWEST_FOR_A_RATE)  # a drop-out counts as one event
        self._counted = min(self._counted + expected, LOSS_MEMORY)
        self.loss += (expected - 1 - expected * self.loss) / self._counted
        return True


def _least(pairs: Iterable[tuple[int, int]], now: int) -> int:
    """The least of (arrival - departure), where an old pair's says less, as clocks drift."""
    return min(arrival - departure + int(CLOCK_DRIFT * abs(now - arrival)) for arrival, departure in pairs)


def measured_topics(config: StudyConfig) -> dict[Topic, dict[str, Reader]]:
    """Each with its signals' readers, apart from a shipped robot's joint states."""
    rules, commanded, topics = config.trial, config.commanded, {}
    for name, readers in readers_by_topic(rules).items():
        by_joints: dict[tuple[str, ...], dict[str, Reader]] = {}
        for signal, reader in readers.items():
            joints = NAMED_INDEX.findall(rules.signals[signal].field) if signal in rules.signals else ()
            by_joints.setdefault(tuple(joints), {})[signal] = reader
        flows = {rules.signals[signal].flows if signal in rules.signals else "always" for signal in readers}
        held = name in commanded or "on_change" in flows or list(readers) == [_reference(rules)]
        needed = not held and "in_trials" not in flows
        for group in by_joints.values():
            topics[Topic(name, list(group), needed, held, name in commanded)] = group
    return topics


def _reference(rules: TrialSection) -> str | float | None:
    """The side of `rms_error` that may come only when it changes: the second, unless the first is known to."""
    if not isinstance(rules.cost, RmsError):
        return None
    first, second = rules.cost.rms_error
    source = rules.signals.get(first)
    return first if source and (source.flows == "on_change" or source.topic in rules.commanded) else second
