"""Features of a trace: the gait score and trajectory summaries of Rai et al. (2019), and duty factors."""

from collections.abc import Mapping

import numpy as np

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, ScoringSection
from bo_tuner.core import Array, Mask, Signal, Trace
from bo_tuner.measure.windows import mean, mean_over, peak_over, signals_between, slice_means, value_at
from bo_tuner.system.jit import compiled

# The thresholds of the determinants of gait, as in the first author's code for the paper.
CLEARANCE = 0.10  # m
HEIGHT_CHANGE = 0.025  # m
TILT_CHANGE = 0.01  # rad
SHORTEST_STEP = 0.05  # s; a shorter one earns only its speed
STEP_EDGE = 0.02  # s that are averaged at each end of a step
LOWEST_GAIT_SCORE = -10.0

SLICES = 5
NO_SAMPLES = Signal(np.zeros(0), np.zeros(0))
END_VALUES = ("height", "tilt", "speed", "vertical_speed", "tilt_rate")
SIGNALS_USED = (*END_VALUES, "x", "clearance", "torque_squared")


def features(whole: Trace, rules: ScoringSection, touchdowns: Array, end: float, window: float) -> dict[str, float]:
    """Whichever features the signals allow, over the `window` seconds after settling of a trial that ended at `end`.

    Rollouts and trials use one window, so that a feature means the same on both sides.
    """
    start, steps = float(min(rules.settle, end)), rules.steps
    end = min(end, start + window)
    trace = signals_between(whole, (*SIGNALS_USED, *(steps.contacts if steps else ())), start, end)
    touchdowns = touchdowns[(touchdowns >= start) & (touchdowns <= end)]
    seconds = end - start
    found = {"seconds": seconds}
    found |= {f"{name}_end": trace[name].values[-1] for name in END_VALUES if name in trace}
    found |= {f"{name}_mean": mean(trace[name].values) for name in ("tilt", "speed") if name in trace}
    if "x" in trace:
        origin = trace["x"].values[0]
        found["x_end"] = trace["x"].values[-1] - origin
        found |= {
            f"x_{n}": value - origin
            for n, value in enumerate(slice_means(*trace["x"], start, window / SLICES, SLICES), 1)
        }
    if "tilt" in trace:
        found |= {
            f"tilt_{n}": value for n, value in enumerate(slice_means(*trace["tilt"], start, window / SLICES, SLICES), 1)
        }
    if "torque_squared" in trace:
        found["torque_squared"] = mean(trace["torque_squared"].values) * seconds
    if steps and all(name in trace for name in steps.contacts):
        if len(steps.contacts) == len(DUTY_FACTORS):
            loaded = [_share(trace[name].values >= steps.threshold) for name in steps.contacts]
            found |= dict(zip(DUTY_FACTORS, loaded, strict=True))
        if all(name in trace for name in ("x", "height", "tilt")):
            found[GAIT_SCORE] = gait_score(trace, touchdowns, seconds / window)
    return {name: float(value) for name, value in found.items()}


def _share(flags: Mask) -> float:
    return np.count_nonzero(flags) / len(flags)


def gait_score(trace: Mapping[str, Signal], touchdowns: Array, share_survived: float) -> float:
    """Rai eq. 2. Without the signal `clearance`, the swing foot's height over the stance foot, M1 is 0."""
    clearance = trace.get("clearance", NO_SAMPLES)
    total = _sum_over_steps(touchdowns, *trace["x"], *trace["height"], *trace["tilt"], *clearance)
    return max(share_survived * total, LOWEST_GAIT_SCORE)


@compiled
def _sum_over_steps(
    touchdowns: Array,
    x_time: Array,
    x: Array,
    height_time: Array,
    height: Array,
    tilt_time: Array,
    tilt: Array,
    clearance_time: Array,
    clearance: Array,
) -> float:
    total = 0.0
    for step in range(1, len(touchdowns)):
        start, end = touchdowns[step - 1], touchdowns[step]
        if end > start:
            total += (value_at(x_time, x, end) - value_at(x_time, x, start)) / (end - start)
        if end - start >= SHORTEST_STEP:
            total += peak_over(clearance_time, clearance, start, end) > CLEARANCE
            total += abs(_change(height_time, height, start, end)) < HEIGHT_CHANGE
            total += abs(_change(tilt_time, tilt, start, end)) < TILT_CHANGE
    return total


@compiled
def _change(time: Array, values: Array, start: float, end: float) -> float:
    return mean_over(time, values, end - STEP_EDGE, end) - mean_over(time, values, start, start + STEP_EDGE)
