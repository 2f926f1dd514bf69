"""Follows a trial's signals as they come, and says when and how it ended."""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.config import ScoringSection
from bo_tuner.core import Array, Fall, Termination, Trace
from bo_tuner.measure import monitor_state
from bo_tuner.measure.windows import plain

NO_SAMPLES = Trace({})


class Twist(NamedTuple):
    """A target, by the robot's own axes."""

    speed: float = 0.0  # m/s
    sideways: float = 0.0  # m/s
    turn: float = 0.0  # rad/s


TARGET_SIGNALS = tuple(f"target_{part}" for part in Twist._fields)


class Monitor:
    """For one trial. A rollout that is shorter than a trial completes at `cut_off` seconds."""

    def __init__(self, rules: ScoringSection, signal_names: Sequence[str], cut_off: float = math.inf) -> None:
        self._rules = rules
        self._names = list(signal_names)
        self._state = monitor_state.new_state(rules, self._names, cut_off)
        ruled = {*monitor_state.signal_limits(rules), *(rules.steps.contacts if rules.steps else ())}
        self._has_rule = [name in ruled for name in self._names]
        self._speeds = self._state.profile["speed"]
        self._twists = [Twist(each.speed, each.sideways, each.turn) for each in rules.segments]
        self.feed(NO_SAMPLES, 0.0)

    def feed(self, chunk: Trace, now: float) -> None:
        """Take in new samples. The trial has been followed up to `now` seconds."""
        for index, name in enumerate(self._names):
            if name in chunk:
                time, values = chunk[name]
                # Where no rule names a signal, only a NaN matters.
                if self._has_rule[index] or math.isnan(values.dot(values)):
                    monitor_state.take_in_samples(self._state, index, plain(time), plain(values))
        self._verdict = monitor_state.verdict_at(self._state, now)
        self._segment_ends = monitor_state.segment_ends(self._state)
        self.target = self._twists[self._segment_ends[:-1].searchsorted(now, "right")]

    @property
    def ended(self) -> bool:
        return self._verdict.status != monitor_state.RUNNING

    @property
    def end(self) -> float:
        """When the trial ended, or will at the latest, in seconds."""
        return self._verdict.end

    @property
    def fall(self) -> Fall | None:
        """Why the robot counts as fallen. None if it does not."""
        status, end, _, signal = self._verdict
        if status == monitor_state.OUT_OF_LIMITS:
            name = self._names[signal]
            low, high = monitor_state.signal_limits(self._rules).get(name, (-math.inf, math.inf))
            return Fall(Termination.LIMIT, f"{name} left [{low:g}, {high:g}] at {end:.2f} s")
        if status == monitor_state.STALLED:
            return Fall(Termination.STALLED, f"stalled: no step for {self._state.stall_after:g} s")
        return None

    @property
    def touchdowns(self) -> Array:
        return self._state.touchdowns[: self._state.step_count[0]]

    @property
    def profile_finished(self) -> bool:
        """False if the profile counts steps that were never taken."""
        return math.isfinite(self._segment_ends[-1])

    def targets(self, time: Array) -> Array:
        """The target speed that held up to each of these times."""
        return np.asarray(self._speeds[self._segment_ends[:-1].searchsorted(time)])

    def target_signals(self) -> Trace:
        """Each part of the target, with a sample at every change."""
        begins = np.concatenate([[0.0], self._segment_ends[:-1]])
        values = np.array(self._twists)[np.isfinite(begins)].T
        return Trace.from_arrays(begins[np.isfinite(begins)], **dict(zip(TARGET_SIGNALS, values, strict=True)))

    def legs(self, until: float) -> list[tuple[float, float, float]]:
        """The speed, start and end of each part of the profile, from the end of settling to `until` seconds."""
        legs, start = [], self._state.settle
        for speed, segment_end in zip(self._speeds.tolist(), self._segment_ends.tolist(), strict=True):
            legs.append((speed, start, max(min(segment_end, until), start)))
            start = legs[-1][2]
        return legs

    def target_distance(self, until: float) -> float:
        """How far the profile asks the robot to go up to `until`, m. Out and back add up."""
        lengths = [speed * (end - start) for speed, start, end in self.legs(until)]
        return sum(map(abs, lengths) if self._rules.reverses else lengths)


def missed_goal(seconds: float) -> Fall:
    return Fall(Termination.GOAL_MISSED, f"stalled: the goal was not reached in {seconds:g} s")
