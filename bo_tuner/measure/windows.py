"""Figures of a signal over intervals of time. Compiled, as a short rollout must not cost more to score than to run."""

import numpy as np

from bo_tuner.spec.compiled import compiled
from bo_tuner.spec.trace import Array, Signal, Trace


def plain(array: Array) -> Array:
    """Contiguous and writable, so that one compiled version serves arrays from anywhere."""
    return array if array.flags.carray else array.copy()


def signals_between(trace: Trace, start: float, end: float) -> dict[str, Signal]:
    """The signals that have samples from `start` to `end`, both included."""
    kept, stamps, window = {}, None, slice(0)
    for name, (time, values) in trace.items():
        if time is not stamps:
            stamps, window = time, slice(time.searchsorted(start, "left"), time.searchsorted(end, "right"))
        if window.stop > window.start:
            kept[name] = Signal(plain(time[window]), plain(values[window]))
    return kept


def mean(values: Array) -> float:
    return float(values.sum()) / len(values)


@compiled
def _first_from(time: Array, moment: float) -> int:
    low, high = 0, len(time)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if time[middle] < moment else (low, middle)
    return low


@compiled
def means(time: Array, values: Array, starts: Array, ends: Array) -> Array:
    """The mean over each interval. One with no samples takes the next sample, or the last."""
    found = np.empty(len(starts))
    for interval in range(len(starts)):
        first = min(_first_from(time, starts[interval]), len(time) - 1)
        last = max(_first_from(time, ends[interval]), first + 1)
        total = 0.0
        for sample in range(first, last):
            total += values[sample]
        found[interval] = total / (last - first)
    return found


@compiled
def peaks(time: Array, values: Array, starts: Array, ends: Array) -> Array:
    found = np.empty(len(starts))
    for interval in range(len(starts)):
        found[interval] = -np.inf
        for sample in range(_first_from(time, starts[interval]), _first_from(time, ends[interval])):
            found[interval] = max(found[interval], values[sample])
    return found
