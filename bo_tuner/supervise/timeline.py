"""One topic's samples on a trial's own time axis, with those that the network lost filled in."""

import math
from collections.abc import Collection, Sequence
from dataclasses import dataclass, field

from bo_tuner.core import SECOND, RigError
from bo_tuner.measure.odometry import wrapped
from bo_tuner.supervise.topics import CLOCK_DRIFT, FEWEST_FOR_A_RATE, Heard, Topic

JUMP = SECOND // 2
EARLY = SECOND // 20  # no message is this much quicker than the quickest before it
MISSED_PERIODS = 3
SHORTEST_TAIL = 0.05  # s
SIM_HINT = ". If they are simulated time, set trial.clock: sim"

Row = Sequence[float]  # seconds, then the topic's values


@dataclass(frozen=True)
class Tolerances:
    """What all of a trial's timelines share."""

    same_clock: int  # ns; stamps this close to their arrival are by the trial's own clock
    silence: float  # s without a message that void a trial
    longest_gap: float  # s that may be filled in, from `settle` on
    settle: float
    angles: Collection[str] = ()
    lock_step: bool = False


@dataclass
class Timeline:
    """Stamps come in as ns, and rows go out in seconds from the trial's second 0."""

    topic: Topic
    origin: int  # the trial's second 0, ns by its clock
    set_off: int  # from when on the robot may have moved
    tolerances: Tolerances
    rows: list[Row] = field(default_factory=list)  # from second 0 on, and not yet taken
    lead_in: list[Row] = field(default_factory=list)
    gaps: list[tuple[float, float]] = field(default_factory=list)  # s; between the samples on either side

    def __post_init__(self) -> None:
        topic = self.topic
        self.holds = not topic.streams
        self._offset = self._offset_now() if topic.recent else None
        self._period = topic.period if len(topic.recent) >= FEWEST_FOR_A_RATE else 0.0
        self._last: Row | None = None
        self._unfilled: list[tuple[float, float]] = []  # between samples that came before its rate was known
        self._sequence: int | None = None
        self._changed_by: Heard | None = None

    @property
    def has_samples(self) -> bool:
        return self._last is not None

    @property
    def silence_at_start(self) -> float:
        """Until when it missed several samples around second 0, s."""
        spans = (gap for gap in self.gaps[:1] if gap[0] <= self._period)
        return next((end for start, end in spans if end - start > (MISSED_PERIODS - 0.5) * self._period), 0.0)

    def changes_publisher(self, heard: Heard) -> bool:
        """Whether this sample shows a second publisher. A step may restart the one, once, before `on_start`."""
        before, self._sequence = self._sequence, heard.sample.sequence
        if before is None or self._sequence is None or self.holds or self._sequence > before:
            return False
        was_changed, self._changed_by = self._changed_by is not None, heard
        self.lead_in, self._last = [], None
        return was_changed or heard.arrival >= self.set_off

    def add(self, heard: Heard) -> None:
        """Raises `RigError` if the stamps cannot be trusted, or too much is missing before this sample."""
        if self.holds:
            return self._hold((heard.arrival - self.origin) / SECOND, heard.sample.values)
        if heard is self._changed_by:
            return None  # it may be a stray
        if self._offset is None:
            self._offset = self._offset_now()
        seconds = (heard.stamp + self._offset - self.origin) / SECOND
        if heard.arrival >= self.origin:
            self._check_stamp(heard.stamp + self._offset - heard.arrival, seconds)
        last, row = self._last, (seconds, *heard.sample.values)
        if last and seconds < last[0]:
            return None  # it was overtaken
        self._last = row
        if seconds < 0:
            return self.lead_in.append(row)
        if last and not self.tolerances.lock_step:
            self._fill(last, row)
        self.rows.append(row)
        if not self.tolerances.lock_step:
            self._check_gap(last[0] if last else 0.0, seconds, self.tolerances.longest_gap)
        return None

    def reaches(self, end: float) -> bool:
        """Whether it has samples up to about `end` seconds, and so did not die just before."""
        return self.holds or (self._last[0] if self._last else 0.0) >= end - max(2 * self.topic.period, SHORTEST_TAIL)

    def _hold(self, seconds: float, values: Sequence[float]) -> None:
        if seconds <= 0 and self.rows and self.rows[-1][0] == 0:
            self.rows.pop()
        self._last = (max(seconds, self._last[0] if self._last else 0.0), *values)
        self.rows.append(self._last)

    def _offset_now(self) -> int:
        offset = self.topic.stamp_offset
        return offset if abs(offset) > self.tolerances.same_clock else 0

    def _check_stamp(self, lead: int, seconds: float) -> None:
        name, tolerances = self.topic.name, self.tolerances
        if lead > max(EARLY, 2 * tolerances.same_clock) + (self._period + CLOCK_DRIFT * seconds) * SECOND:
            raise RigError(f"the stamps on {name} jumped {lead / SECOND:.2f} s ahead{SIM_HINT}")
        if -lead > max(JUMP, tolerances.silence * SECOND):
            raise RigError(f"the stamps on {name} fell {-lead / SECOND:.2f} s behind{SIM_HINT}")

    def _fill(self, before: Row, after: Row) -> None:
        """At the topic's own rate, so that a cost that averages over samples weighs each moment alike."""
        if not self._period and len(self.topic.recent) >= FEWEST_FOR_A_RATE:
            self._period = self.topic.period
            for start, end in self._unfilled:
                self._check_gap(start, end, SHORTEST_TAIL)
        if not self._period:
            self._unfilled.append((before[0], after[0]))
        length = after[0] - before[0]
        slots = round(length / self._period) if self._period else 1
        if slots < 2:
            return
        self.gaps.append((before[0], after[0]))
        is_angle = [False, *(name in self.tolerances.angles for name in self.topic.signals)]
        changes = [wrapped(b - a) if angle else b - a for a, b, angle in zip(before, after, is_angle, strict=True)]
        for slot in range(max(math.ceil(-before[0] * slots / length), 1), slots):
            row = [value + change * slot / slots for value, change in zip(before, changes, strict=True)]
            row[0] = max(row[0], 0.0)
            self.rows.append([wrapped(value) if angle else value for value, angle in zip(row, is_angle, strict=True)])

    def _check_gap(self, start: float, end: float, longest: float) -> None:
        missing = end - max(start, self.tolerances.settle)
        if missing <= longest:
            return
        if missing > (MISSED_PERIODS + 0.5) * (self._period or self.topic.period):
            hint = "" if self.lead_in or start > 0 else ". If it always begins late, give trial.settle"
            raise RigError(f"{self.topic.name} has no samples from {max(start, 0):.2f} to {end:.2f} s{hint}")
