"""Figures of a whole trial, after settling. The built-in costs need nothing else."""

import numpy as np

from bo_tuner.config import ScoringSection
from bo_tuner.core import Array, Signal, Trace
from bo_tuner.core.outcome import MARGIN_PREFIX
from bo_tuner.measure.monitor import Monitor
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.measure.windows import mean, plain, signals_between, value_at
from bo_tuner.system.jit import compiled

SHORTEST_DISTANCE = 0.01  # m; keeps the cost of transport finite on the spot


def trial_metrics(trace: Trace, rules: ScoringSection, monitor: Monitor, end: float) -> dict[str, float]:
    start = min(rules.settle, end)
    duration = end - start
    measured = signals_between(trace, ("x", "speed", "power_per_weight", "saturated"), start, end)
    touchdowns = monitor.touchdowns[(monitor.touchdowns > start) & (monitor.touchdowns <= end)]
    metrics = {"duration": duration}
    if rules.steps:
        metrics["steps"] = len(touchdowns)
    if "x" in trace and len(trace["x"].time):
        x = Signal(*map(plain, trace["x"]))
        metrics["distance"] = value_at(*x, float(end)) - value_at(*x, float(start))
    elif "speed" in measured:
        metrics["distance"] = mean(measured["speed"].values) * duration
    if "distance" in metrics and rules.reverses:
        metrics["distance"] = _distance_as_asked(trace, monitor, end)
    if "distance" in metrics:
        metrics["mean_speed"] = metrics["distance"] / duration if duration > 0 else 0.0
    if rules.speed is not None:
        metrics["mean_target"] = monitor.target_distance(end) / duration if duration > 0 else monitor.target.speed
        if len(touchdowns) and "x" in measured:
            metrics["speed_error"] = _step_speed_error(*x, float(start), touchdowns, monitor.targets(touchdowns))
        elif "speed" in measured:
            time, speeds = measured["speed"]
            metrics["speed_error"] = np.sqrt(mean((speeds - monitor.targets(time)) ** 2))
    if "power_per_weight" in measured and "distance" in metrics:
        work = mean(measured["power_per_weight"].values) * duration
        metrics["cost_of_transport"] = work / max(abs(metrics["distance"]), SHORTEST_DISTANCE)
    if "saturated" in measured:
        metrics["saturated_share"] = mean(measured["saturated"].values)
    return {name: float(value) for name, value in metrics.items()} | _margins(trace, rules, end)


def _margins(trace: Trace, rules: ScoringSection, end: float) -> dict[str, float]:
    """How far each signal stayed from each of its fall limits, settling included."""
    limits, margins = signal_limits(rules), dict[str, float]()
    for name, (_, values) in signals_between(trace, tuple(limits), 0.0, end).items():
        low, high = limits[name]
        sides = {"below": values.min() - low} if low > -np.inf else {}
        sides |= {"above": high - values.max()} if high < np.inf else {}
        margins |= {f"{MARGIN_PREFIX}{side}_{name}": float(room) for side, room in sides.items()}
    return margins


def _distance_as_asked(trace: Trace, monitor: Monitor, end: float) -> float:
    """With each leg counted in its own direction, or going out and back would be the same as standing still."""
    if "x" in trace and len(trace["x"].time):
        x = trace["x"]
    else:
        time, speeds = trace["speed"]
        x = Signal(time, np.cumsum(speeds * np.diff(time, prepend=time[0])))
    return sum(np.sign(speed) * np.diff(x.at([start, stop]))[0] for speed, start, stop in monitor.legs(end))


@compiled
def _step_speed_error(time: Array, x: Array, start: float, touchdowns: Array, targets: Array) -> float:
    """The RMS over the steps. Feet that land together make one step."""
    squares, steps = 0.0, 0
    for index in range(len(touchdowns)):
        end = touchdowns[index]
        if end > start:
            speed = (value_at(time, x, end) - value_at(time, x, start)) / (end - start)
            squares, steps, start = squares + (speed - targets[index]) ** 2, steps + 1, end
    return np.sqrt(squares / steps)
