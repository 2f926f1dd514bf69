"""Features of a trace: the gait score and trajectory summaries of Rai et al. (2019), and duty factors."""

import itertools
from collections.abc import Sequence

import numpy as np

from bo_tuner.measure.watch import SHORTEST_SWING
from bo_tuner.spec.scoring_section import ScoringSection
from bo_tuner.spec.table import DUTY_FACTORS, GAIT_SCORE
from bo_tuner.spec.trace import Array, Signal, Trace

# The thresholds of the determinants of gait, as in the first author's code for the paper.
CLEARANCE = 0.10  # m
HEIGHT_CHANGE = 0.025  # m
TILT_CHANGE = 0.01  # rad
STEP_EDGE = 0.02  # s that are averaged at each end of a step
LOWEST_GAIT_SCORE = -10.0

SLICES = 5
END_VALUES = ("height", "tilt", "speed", "vertical_speed", "tilt_rate")


def features(trace: Trace, rules: ScoringSection, touchdowns: Array, end: float, window: float) -> dict[str, float]:
    """Whichever features the signals allow, over the `window` seconds after settling of a trial that ended at `end`.

    Rollouts and trials use one window, so that a feature means the same on both sides.
    """
    start, steps = min(rules.settle, end), rules.steps
    end = min(end, start + window)
    trace = Trace({name: signal for name, signal in trace.between(start, end).items() if len(signal.time)})
    touchdowns = touchdowns[(touchdowns >= start) & (touchdowns <= end)]
    seconds = end - start
    found = {"seconds": seconds}
    found |= {f"{name}_end": trace[name].values[-1] for name in END_VALUES if name in trace}
    found |= {f"{name}_mean": trace[name].values.mean() for name in ("tilt", "speed") if name in trace}
    edges = np.linspace(start, start + window, SLICES + 1)
    if "x" in trace:
        origin = trace["x"].values[0]
        found["x_end"] = trace["x"].values[-1] - origin
        found |= {f"x_{n}": mean - origin for n, mean in enumerate(_means(trace["x"], edges[:-1], edges[1:]), 1)}
    if "tilt" in trace:
        found |= {f"tilt_{n}": mean for n, mean in enumerate(_means(trace["tilt"], edges[:-1], edges[1:]), 1)}
    if "torque_squared" in trace:
        found["torque_squared"] = trace["torque_squared"].values.mean() * seconds
    if steps and all(name in trace for name in steps.contacts):
        if len(steps.contacts) == len(DUTY_FACTORS):
            loaded = [np.mean(trace[name].values >= steps.threshold) for name in steps.contacts]
            found |= dict(zip(DUTY_FACTORS, loaded, strict=True))
        if all(name in trace for name in ("x", "height", "tilt")):
            found[GAIT_SCORE] = gait_score(trace, touchdowns, seconds / window)
    return {name: float(value) for name, value in found.items()}


def gait_score(trace: Trace, touchdowns: Array, share_survived: float) -> float:
    """Rai eq. 2. Without the signal `clearance`, the swing foot's height over the stance foot, M1 is 0."""
    starts, ends = touchdowns[:-1], touchdowns[1:]
    starts, ends = starts[ends > starts], ends[ends > starts]
    points = np.zeros(len(starts))
    for name, threshold in (("height", HEIGHT_CHANGE), ("tilt", TILT_CHANGE)):
        change = _means(trace[name], ends - STEP_EDGE, ends) - _means(trace[name], starts, starts + STEP_EDGE)
        points += np.abs(change) < threshold
    if "clearance" in trace:
        points += _peaks(trace["clearance"], starts, ends) > CLEARANCE
    speeds = (trace["x"].at(ends) - trace["x"].at(starts)) / (ends - starts)
    score = share_survived * np.sum(points * (ends - starts >= SHORTEST_SWING) + speeds)
    return max(float(score), LOWEST_GAIT_SCORE)


def _means(signal: Signal, starts: Array, ends: Array) -> Array:
    """The mean over each interval. One with no samples takes the next sample, or the last."""
    first = np.minimum(np.searchsorted(signal.time, starts), len(signal.time) - 1)
    last = np.maximum(np.searchsorted(signal.time, ends), first + 1)
    sums = np.concatenate(([0.0], np.cumsum(signal.values)))
    return np.asarray((sums[last] - sums[first]) / (last - first))


def _peaks(signal: Signal, starts: Sequence[float] | Array, ends: Sequence[float] | Array) -> Array:
    bounds = zip(np.searchsorted(signal.time, starts), np.searchsorted(signal.time, ends), strict=True)
    return np.array([signal.values[window].max(initial=-np.inf) for window in itertools.starmap(slice, bounds)])
