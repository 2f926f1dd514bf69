"""Steps, falls and the speed profile, in compiled code that live trials, rollouts and replays all use.

Each signal is watched by itself, so the verdict does not depend on how samples are batched or interleaved.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from bo_tuner.config import ScoringSection
from bo_tuner.core import Array
from bo_tuner.system.jit import compiled, per_tick

# A controller in lock-step waits for a new target every this many ticks, and a rollout changes it only then.
TICKS_PER_TARGET = 20
TICKS_PER_SECOND = 1000

LIFT_OFF_SHARE = 0.5  # of the touchdown threshold

RUNNING, COMPLETED, OUT_OF_LIMITS, STALLED = range(4)

SIGNAL = np.dtype(
    [
        ("low", "f8"),
        ("high", "f8"),
        ("broke_at", "f8"),
        ("is_foot", "?"),
        ("loaded", "?"),
        ("lifted_at", "f8"),
    ],
    align=True,
)
SEGMENT = np.dtype([("speed", "f8"), ("steps", "i8"), ("seconds", "f8")])


class MonitorState(NamedTuple):
    """The rules and what has been seen, in arrays that compiled code changes. Times are s."""

    signals: NDArray[np.void]  # a SIGNAL per signal
    profile: NDArray[np.void]  # SEGMENTs
    touchdowns: Array  # s, sorted; the first `step_count[0]` are filled
    step_count: NDArray[np.int64]
    threshold: float
    shortest_swing: float
    stall_after: float
    settle: float
    deadline: float


class Verdict(NamedTuple):
    """How a trial stands."""

    status: int  # RUNNING, COMPLETED, OUT_OF_LIMITS or STALLED
    end: float  # s; when the trial ended, or ends at the latest
    target_speed: float
    signal: int  # the one that is out of limits


def signal_limits(rules: ScoringSection) -> dict[str, tuple[float, float]]:
    """The range of each signal that has one, from all of `fall`."""
    fall = rules.fall
    ranges = [("height", (fall.min_height, None)), ("tilt", (fall.max_tilt and -fall.max_tilt, fall.max_tilt))]
    limits: dict[str, tuple[float, float]] = {}
    for name, (low, high) in [*ranges, *fall.limits.items()]:
        if low is not None or high is not None:
            lowest, highest = limits.get(name, (-math.inf, math.inf))
            limits[name] = (
                lowest if low is None else max(low, lowest),
                highest if high is None else min(high, highest),
            )
    return limits


def new_state(rules: ScoringSection, signal_names: Sequence[str], cut_off: float = math.inf) -> MonitorState:
    """For one trial. A rollout that is shorter than a trial completes at `cut_off` seconds."""
    limits, feet = signal_limits(rules), rules.steps.contacts if rules.steps else []
    signals = [(*limits.get(name, (-math.inf, math.inf)), math.inf, name in feet, True, 0.0) for name in signal_names]
    deadline = min(rules.settle + rules.measured_seconds, cut_off)
    shortest_swing = rules.steps.shortest_swing if rules.steps else 1.0
    return MonitorState(
        signals=np.array(signals, SIGNAL),
        profile=np.array([(s.speed, s.steps or 0, s.seconds or 0.0) for s in rules.segments], SEGMENT),
        touchdowns=np.zeros(len(feet) * (math.ceil(deadline / shortest_swing) + 1)),
        step_count=np.zeros(1, np.int64),
        threshold=rules.steps.threshold if rules.steps else 0.0,
        shortest_swing=shortest_swing,
        stall_after=rules.steps.stall_after if rules.steps else math.inf,
        settle=rules.settle,
        deadline=deadline,
    )


@per_tick
def take_in_samples(state: MonitorState, index: int, time: Array, values: Array) -> None:
    """Take in the next samples of signal number `index`. A value that is not a number is out of limits."""
    signal = state.signals[index]
    for sample in range(len(time)):
        now, value = time[sample], values[sample]
        if now > state.deadline:
            return
        if not signal["low"] <= value <= signal["high"]:
            signal["broke_at"] = min(signal["broke_at"], now)
        if not signal["is_foot"]:
            continue
        if signal["loaded"] and value < LIFT_OFF_SHARE * state.threshold:
            signal["loaded"], signal["lifted_at"] = False, now
        elif not signal["loaded"] and value >= state.threshold:
            signal["loaded"] = True
            if now - signal["lifted_at"] >= state.shortest_swing:
                _add_touchdown(state, now)


@per_tick
def _add_touchdown(state: MonitorState, now: float) -> None:
    place = state.step_count[0]
    if place == len(state.touchdowns):
        return
    while place > 0 and state.touchdowns[place - 1] > now:
        state.touchdowns[place] = state.touchdowns[place - 1]
        place -= 1
    state.touchdowns[place] = now
    state.step_count[0] += 1


@compiled
def segment_ends(state: MonitorState) -> Array:
    """When each part of the profile ends; infinite for one whose steps are still to come."""
    touchdowns = state.touchdowns[: state.step_count[0]]
    ends, start = np.empty(len(state.profile)), state.settle
    for index in range(len(ends)):
        segment = state.profile[index]
        if segment["steps"] == 0:
            start += segment["seconds"]
        else:
            last = np.searchsorted(touchdowns, start, side="right") + segment["steps"] - 1
            start = touchdowns[last] if last < len(touchdowns) else np.inf
        ends[index] = start
    return ends


@compiled
def verdict_at(state: MonitorState, now: float) -> Verdict:
    """The trial's state once every signal has been watched up to `now`."""
    ends = segment_ends(state)
    segment = min(int(np.searchsorted(ends, now, side="right")), len(ends) - 1)
    status, end, culprit = COMPLETED, min(ends[-1], state.deadline), -1

    last_step = state.settle
    for touchdown in state.touchdowns[: state.step_count[0]]:
        if touchdown - last_step > state.stall_after:
            break
        last_step = max(last_step, touchdown)
    stalls_at = last_step + state.stall_after
    if stalls_at < end:
        status, end = STALLED, stalls_at

    # A broken limit is a fall at once, even while a slower signal lags behind it.
    for index in range(len(state.signals)):
        if state.signals[index]["broke_at"] <= end:
            status, end, culprit = OUT_OF_LIMITS, state.signals[index]["broke_at"], index
    if status != OUT_OF_LIMITS and now < end:
        status = RUNNING
    return Verdict(status, end, state.profile[segment]["speed"], culprit)
