"""A trial's signals from the robot's own topics, for a bag that has no `trace` or a signal that it lacks."""

from bisect import bisect_right
from collections.abc import Callable, Collection, Iterable
from dataclasses import replace
from itertools import pairwise

import numpy as np

from bo_tuner.core import SECOND, InputError, RigError, Trace
from bo_tuner.measure.joint_order import JointOrder
from bo_tuner.measure.messages import Reader, header_stamp
from bo_tuner.recording.recorded_trials import RecordedTrial
from bo_tuner.recording.topics import CLOCK_TOPIC, Topics
from bo_tuner.supervise.signals import Signals
from bo_tuner.supervise.topics import Sample, Topic, measured_topics

SUSPICIOUS_GAP = 0.03  # s; less than one message of `trace` covers
OVERRUN = SECOND // 20  # read past the trial's end, as the trial manager does


class UnknownError(Exception):
    """The bag cannot tell how this trial would be scored."""


def raw_signals(trial: RecordedTrial, topics: Topics, names: Collection[str] | None = None) -> Trace:
    """The signals of these names, or else all."""
    if trial.result is None or not trial.result.first_stamp:
        raise UnknownError("the bag has no result, which says when the trial began")
    source, config = _Source(trial, topics, trial.result.first_stamp, trial.result.last_stamp), topics.config
    parts = []
    for topic, readers in measured_topics(config).items():
        if wanted := {name: reader for name, reader in readers.items() if names is None or name in names}:
            parts.append(source.read_fields(replace(topic, signals=list(wanted)), wanted))
    if topics.joint_states and (names is None or not {name for part in parts for name in part} >= set(names)):
        parts.append(source.read_joints(topics.joint_states))
    return Trace.join(parts)


class _Source:
    def __init__(self, trial: RecordedTrial, topics: Topics, first: int, last: int) -> None:
        self._trial, self._config, self._first, self._last = trial, topics.config, first, last
        self._by_wall = not (topics.config.backend.lock_step or topics.config.backend.follows_clock_topic)

    def read_fields(self, topic: Topic, readers: dict[str, Reader]) -> Trace:
        # A value that stands may have been sent long before.
        start = 0 if topic.held else self._trial.start
        samples, problem = list[Sample](), ""
        for message in self._trial.bag.messages(topic.name.__eq__, start, self._trial.end):
            content = message.decode()
            try:
                values = [read(content) for read in readers.values()]
                # A value that stands opens a bag, at another time than that of its arrival.
                sent = 0 if topic.held and message.arrived <= self._first else message.sent
                samples.append(Sample(values, message.arrived, header_stamp(content), sent))
            except InputError as error:  # it may be another publisher's, of other joints
                problem = str(error)
        if problem and not samples:
            raise InputError(f"{self._config.source.label}: trial.signals: {topic.name}: {problem}")
        return self._as_trace(topic, samples, None if self._by_wall else self._sim_clock())

    def read_joints(self, name: str) -> Trace:
        from bo_tuner.robots.registry import load_robot

        robot, lock_step = load_robot(self._config), self._config.backend.lock_step
        order, rows, moments = JointOrder(robot.joints), [], list[tuple[int, int | None]]()
        for message in self._trial.messages([name]):
            state = message.decode()
            stamp = header_stamp(state)
            arrival = stamp or 0 if lock_step else message.arrived
            near = self._first - SECOND <= arrival <= self._last + OVERRUN
            if near and not (stamp and moments and stamp == moments[-1][1]):
                try:
                    rows.append(order.read(state))
                except InputError as error:
                    raise UnknownError(f"{name}: {error}") from None
                moments.append((arrival, stamp))
        values = np.column_stack(list(robot.observe(*np.stack(rows, axis=1)).values())).tolist() if rows else []
        samples = [
            Sample(row, arrival, None if lock_step else stamp)
            for (arrival, stamp), row in zip(moments, values, strict=True)
        ]
        return self._as_trace(Topic(name, robot.signal_names), samples, int if lock_step else None)

    def _sim_clock(self) -> Callable[[int], int]:
        """From arrival to simulated time. A reset may set that back, so only the run that spans the trial counts."""
        decoded = ((message.arrived, message.decode().clock) for message in self._trial.messages([CLOCK_TOPIC]))
        readings = [(arrived, clock.sec * SECOND + clock.nanosec) for arrived, clock in decoded]
        resets = [n for n, (earlier, later) in enumerate(pairwise(readings), 1) if later[1] < earlier[1]]
        runs = [readings[start:end] for start, end in pairwise([0, *resets, len(readings)]) if end > start]
        spanning = [run for run in runs if run[0][1] <= self._first and run[-1][1] >= self._last - OVERRUN]
        if not spanning:
            raise UnknownError(f"the bag has no {CLOCK_TOPIC} that spans the trial")
        arrivals, values = zip(*spanning[-1], strict=True)

        def at(arrived: int) -> int:
            if arrived > arrivals[-1] + OVERRUN:
                return self._last + 2 * OVERRUN
            return int(values[max(bisect_right(arrivals, arrived) - 1, 0)])

        return at

    def _as_trace(self, topic: Topic, samples: Iterable[Sample], from_wall: Callable[[int], int] | None) -> Trace:
        """By the trial manager's own code, on a clock that follows the samples."""
        now, config = 0, self._config
        signals = Signals(
            [topic], config.trial, lambda: self._first, lambda: now / SECOND, from_wall, config.backend.lock_step
        )
        signals.watch({})
        try:
            for sample in samples:
                arrival = signals.from_wall(sample.arrived)
                if arrival > self._last + OVERRUN:
                    break
                if signals.origin is None and arrival > self._first:
                    now = self._first
                    signals.begin(self._first)
                now = arrival
                signals.add(topic, sample)
                if signals.origin is not None and now <= self._last:
                    signals.check()
            if signals.origin is None:
                signals.begin(self._first)
        except RigError as error:
            raise UnknownError(f"in the bag, {error}") from None
        longest = max((end - start for gaps in signals.gaps().values() for start, end in gaps), default=0.0)
        if longest > SUSPICIOUS_GAP + 2 * topic.period:
            raise UnknownError(f"the bag lacks {longest:.2f} s of {topic.name}")
        trace = signals.take()
        if not trace or not signals.reach((self._last - self._first) / SECOND):
            raise UnknownError(f"the bag lacks {'the end of ' if trace else ''}{topic.name}")
        return trace
