"""Overshoot, rise time and settling time, as shares of a step and in seconds from it."""

from typing import Any, NamedTuple

import numpy as np

from bo_tuner.core import Array, InputError
from bo_tuner.measure.odometry import wrapped

SHORTEST_HOLD = 0.02  # of the measured time, for which a target must stand to be a step's level
SMALLEST_STEP = 0.1  # of the largest. The robot's offset before the first step is none
RISE_FROM, RISE_TO = 0.1, 0.9
USUAL_BAND = 0.02


class Response(NamedTuple):
    """From a step of the target until its next."""

    time: Array  # s since the step
    progress: Array  # 0 at the level before, and 1 at the target


def steps(time: Array, signal: Array, target: Array, is_angle: bool) -> list[Response]:
    """The first step is from the signal's first value, and each later one from the target's level before."""
    edges = np.concatenate([[0], np.flatnonzero(target[1:] != target[:-1]) + 1, [len(time)]])
    holds = np.flatnonzero(time[edges[1:] - 1] - time[edges[:-1]] > SHORTEST_HOLD * (time[-1] - time[0]))
    difference: Any = wrapped if is_angle else np.asarray
    sizes = difference(np.diff(target[edges[holds]], prepend=signal[0]))
    if not np.abs(sizes).max(initial=0.0) > 0:
        raise InputError("there is no step: its target never stands at another value than the signal's first")
    spans = (slice(edges[hold], edges[hold + 1]) for hold in holds)
    return [
        Response(time[span] - time[span.start], 1 + difference(signal[span] - target[span]) / size)
        for span, size in zip(spans, sizes, strict=True)
        if abs(size) >= SMALLEST_STEP * np.abs(sizes).max()
    ]


def overshoot(response: Response) -> float:
    return max(float(response.progress.max()) - 1, 0.0)


def rise_time(response: Response) -> float:
    """From 10% to 90% of the step. One that never gets there takes all of the response's time."""
    time, progress = response
    if not progress.max() >= RISE_TO:
        return float(time[-1])
    first, last = (
        _crossing(time, progress, int(np.argmax(progress >= level)), level) for level in (RISE_FROM, RISE_TO)
    )
    return last - first


def settling_time(response: Response, band: float = USUAL_BAND) -> float:
    """Until it stays within `band` of the target. One that ends outside takes all of the response's time."""
    time, error = response.time, np.abs(response.progress - 1)
    if np.ndim(band) or not band > 0:
        raise InputError("the band of settling_time is one number above 0, such as 0.02 for 2% of the step")
    settled = int(np.flatnonzero(~(error <= band)).max(initial=-1)) + 1
    return float(time[-1]) if settled == len(time) else _crossing(time, error, settled, band)


def _crossing(time: Array, values: Array, after: int, level: float) -> float:
    """When the line to sample `after` from the one before it passes the level."""
    if after == 0:
        return 0.0
    share = (level - values[after - 1]) / (values[after] - values[after - 1])
    return float(time[after - 1] + share * (time[after] - time[after - 1]))


MEASURES: dict[str, Any] = {"overshoot": overshoot, "rise_time": rise_time, "settling_time": settling_time}
