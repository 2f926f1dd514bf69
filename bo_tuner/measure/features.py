"""Features of a trace: the gait score and trajectory summaries of Rai et al. (2019), and duty factors."""

from collections.abc import Mapping

import numpy as np

from bo_tuner.measure.watch import SHORTEST_SWING
from bo_tuner.measure.windows import mean, means, peaks, signals_between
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


def features(whole: Trace, rules: ScoringSection, touchdowns: Array, end: float, window: float) -> dict[str, float]:
    """Whichever features the signals allow, over the `window` seconds after settling of a trial that ended at `end`.

    Rollouts and trials use one window, so that a feature means the same on both sides.
    """
    start, steps = min(rules.settle, end), rules.steps
    end = min(end, start + window)
    trace = signals_between(whole, start, end)
    touchdowns = touchdowns[(touchdowns >= start) & (touchdowns <= end)]
    seconds = end - start
    found = {"seconds": seconds}
    found |= {f"{name}_end": trace[name].values[-1] for name in END_VALUES if name in trace}
    found |= {f"{name}_mean": mean(trace[name].values) for name in ("tilt", "speed") if name in trace}
    edges = start + window / SLICES * np.arange(SLICES + 1)
    if "x" in trace:
        origin = trace["x"].values[0]
        found["x_end"] = trace["x"].values[-1] - origin
        found |= {f"x_{n}": value - origin for n, value in enumerate(means(*trace["x"], edges[:-1], edges[1:]), 1)}
    if "tilt" in trace:
        found |= {f"tilt_{n}": value for n, value in enumerate(means(*trace["tilt"], edges[:-1], edges[1:]), 1)}
    if "torque_squared" in trace:
        found["torque_squared"] = mean(trace["torque_squared"].values) * seconds
    if steps and all(name in trace for name in steps.contacts):
        if len(steps.contacts) == len(DUTY_FACTORS):
            loaded = [mean(trace[name].values >= steps.threshold) for name in steps.contacts]
            found |= dict(zip(DUTY_FACTORS, loaded, strict=True))
        if all(name in trace for name in ("x", "height", "tilt")):
            found[GAIT_SCORE] = gait_score(trace, touchdowns, seconds / window)
    return {name: float(value) for name, value in found.items()}


def gait_score(trace: Mapping[str, Signal], touchdowns: Array, share_survived: float) -> float:
    """Rai eq. 2. Without the signal `clearance`, the swing foot's height over the stance foot, M1 is 0."""
    starts, ends = touchdowns[:-1], touchdowns[1:]
    starts, ends = starts[ends > starts], ends[ends > starts]
    points = np.zeros(len(starts))
    for name, threshold in (("height", HEIGHT_CHANGE), ("tilt", TILT_CHANGE)):
        change = means(*trace[name], ends - STEP_EDGE, ends) - means(*trace[name], starts, starts + STEP_EDGE)
        points += np.abs(change) < threshold
    if "clearance" in trace:
        points += peaks(*trace["clearance"], starts, ends) > CLEARANCE
    speeds = (trace["x"].at(ends) - trace["x"].at(starts)) / (ends - starts)
    score = share_survived * np.sum(points * (ends - starts >= SHORTEST_SWING) + speeds)
    return max(float(score), LOWEST_GAIT_SCORE)
