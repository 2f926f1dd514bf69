"""Figures of a signal over intervals of time. Compiled, as a short rollout must not cost more to score than to run."""

from collections.abc import Iterable

import numpy as np

from bo_tuner.core import Array, Signal, Trace
from bo_tuner.system.jit import compiled


def plain(array: Array) -> Array:
    """Contiguous and writable, so that one compiled version serves arrays from anywhere."""
    return array if array.flags.carray else array.copy()


def signals_between(trace: Trace, names: Iterable[str], start: float, end: float) -> dict[str, Signal]:
    """Those of the named signals that have samples from `start` to `end`, both included."""
    kept, stamps, window, inside = {}, None, slice(0), np.zeros(0)
    for name in names:
        if name in trace:
            time, values = trace[name]
            if time is not stamps:
                stamps, window = time, slice(int(time.searchsorted(start)), int(time.searchsorted(end, "right")))
                inside = plain(time[window])
            if len(inside):
                kept[name] = Signal(inside, plain(values[window]))
    return kept


@compiled
def mean(values: Array) -> float:
    total = 0.0
    for value in values:
        total += value
    return total / len(values)


@compiled
def _first_from(time: Array, moment: float) -> int:
    low, high = 0, len(time)
    while low < high:
        middle = (low + high) // 2
        low, high = (middle + 1, high) if time[middle] < moment else (low, middle)
    return low


@compiled
def value_at(time: Array, values: Array, moment: float) -> float:
    """By linear interpolation. Beyond the samples, the nearest one."""
    after = _first_from(time, moment)
    if after == len(time):
        return values[-1]
    if after == 0 or time[after] == moment:
        return values[after]
    share = (moment - time[after - 1]) / (time[after] - time[after - 1])
    return values[after - 1] + share * (values[after] - values[after - 1])


@compiled
def mean_over(time: Array, values: Array, start: float, end: float) -> float:
    """An interval with no samples takes the next sample, or the last."""
    first = min(_first_from(time, start), len(time) - 1)
    return mean(values[first : max(_first_from(time, end), first + 1)])


@compiled
def slice_means(time: Array, values: Array, start: float, length: float, count: int) -> Array:
    found = np.empty(count)
    for index in range(count):
        found[index] = mean_over(time, values, start + index * length, start + (index + 1) * length)
    return found


@compiled
def peak_over(time: Array, values: Array, start: float, end: float) -> float:
    peak = -np.inf
    for sample in range(_first_from(time, start), _first_from(time, end)):
        peak = max(peak, values[sample])
    return peak
