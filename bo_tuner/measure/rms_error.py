"""The cost `rms_error`: the root of the mean over time of a squared difference."""

from collections.abc import Collection

import numpy as np

from bo_tuner.config import RmsError
from bo_tuner.core import Array, InputError, Signal, Trace
from bo_tuner.measure.odometry import wrapped

LONGEST_RAMP = 0.1  # s; across a longer interval a reference holds its value
UNSTEADY = 4.0  # times the usual interval
FIRST_SAMPLE = 0.05  # s by which a reference may begin after the signal that follows it


def rms_error(cost: RmsError, trace: Trace, start: float, end: float, horizon: float, angles: Collection[str]) -> float:
    """From `start` to `horizon` seconds, with the error at `end` standing for the time after it.

    The order of the two signals does not matter: the one that changes less often is the reference.
    """
    names = sorted(name for name in cost.rms_error if isinstance(name, str))
    is_angle = any(name in angles for name in names)
    signals = {name: _up_to(trace[name], end, is_angle) for name in names}
    *others, name = sorted(names, key=lambda name: _liveliness(signals[name], end))
    measured = signals[name]
    inside = measured.time[measured.time >= start]
    if not len(inside):
        raise InputError(f"signal '{name}' has no sample between {start:g} and {end:g} s")
    reference = signals[others[0]] if others else Signal(np.zeros(1), np.array([cost.rms_error[1]]))
    if not len(reference.time) or reference.time[0] > inside[0] + FIRST_SAMPLE:
        when = f"before {reference.time[0]:.2f} s" if len(reference.time) else "at all"
        raise InputError(f"signal '{others[0]}' has no value {when}. Publish one before the start")

    times = np.unique(np.clip(np.concatenate([[start, end], measured.time, reference.time]), start, end))
    if len(times) == 1:
        return float(abs(_error(measured.at(times) - reference.at(times), is_angle)[0]))
    differences = _either_side(measured, times, np.inf) - _either_side(reference, times, LONGEST_RAMP)
    first, last = _error(differences, is_angle) ** 2
    integral = np.dot((first + last) / 2, np.diff(times)) + last[-1] * (horizon - end)
    return float(np.sqrt(integral / (horizon - start)))


def _liveliness(signal: Signal, end: float) -> tuple[bool, int, int]:
    """A measurement comes at a steady rate, and changes more often than its reference."""
    gaps = np.diff(signal.time, append=end)
    is_steady = len(gaps) > 2 and gaps.max() <= max(UNSTEADY * np.median(gaps), LONGEST_RAMP)
    return bool(is_steady), int(np.count_nonzero(np.diff(signal.values))), len(gaps)


def _up_to(signal: Signal, end: float, is_angle: bool) -> Signal:
    count = signal.time.searchsorted(end, "right")
    values = signal.values[:count]
    return Signal(signal.time[:count], np.unwrap(values) if is_angle else values)


def _error(difference: Array, is_angle: bool) -> Array:
    return wrapped(difference) if is_angle else difference


def _either_side(signal: Signal, times: Array, longest_ramp: float) -> Array:
    """Two rows: its values at the beginning and at the end of each interval of `times`.

    It is a straight line between its samples, but a step where it is flat on both sides or they lie far apart.
    """
    time, values = signal
    is_flat = np.concatenate([[True], np.diff(values) == 0, [True, True]])
    is_step = (is_flat[:-2] & is_flat[2:]) | (np.diff(time, append=time[-1]) > longest_ramp)  # after each sample
    sample = np.maximum(time.searchsorted(times[:-1], "right") - 1, 0)
    ramp = signal.at(times)
    return np.where(is_step[sample], values[sample], [ramp[:-1], ramp[1:]])
