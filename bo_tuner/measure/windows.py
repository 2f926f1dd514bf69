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
    return values.mean()


@compiled
def value_at(time: Array, values: Array, moment: float) -> float:
    """By linear interpolation. Beyond the samples, the nearest one."""
    after = np.searchsorted(time, moment)
    if after == len(time):
        return values[-1]
    if after == 0 or time[after] == moment:
        return values[after]
    share = (moment - time[after - 1]) / (time[after] - time[after - 1])
    return values[after - 1] + share * (values[after] - values[after - 1])


@compiled
def mean_over(time: Array, values: Array, start: float, end: float) -> float:
    """An interval with no samples takes the next sample, or the last."""
    first = min(int(np.searchsorted(time, start)), len(time) - 1)
    return mean(values[first : max(int(np.searchsorted(time, end)), first + 1)])


@compiled
def slice_means(time: Array, values: Array, start: float, length: float, count: int) -> Array:
    found = np.empty(count)
    for index in range(count):
        found[index] = mean_over(time, values, start + index * length, start + (index + 1) * length)
    return found


@compiled
def peak_over(time: Array, values: Array, start: float, end: float) -> float:
    inside = values[np.searchsorted(time, start) : np.searchsorted(time, end)]
    return inside.max() if len(inside) else -np.inf
