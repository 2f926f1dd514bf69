"""Figures of a whole trial, after settling. The built-in costs need nothing else."""

import numpy as np

from bo_tuner.measure.referee import Referee
from bo_tuner.measure.windows import mean, signals_between
from bo_tuner.spec.scoring_section import ScoringSection
from bo_tuner.spec.trace import Trace

SHORTEST_DISTANCE = 0.01  # m; keeps the cost of transport finite on the spot


def trial_metrics(trace: Trace, rules: ScoringSection, referee: Referee, end: float) -> dict[str, float]:
    start = min(rules.settle, end)
    duration = end - start
    measured = signals_between(trace, start, end)
    touchdowns = referee.touchdowns[(referee.touchdowns > start) & (referee.touchdowns <= end)]
    metrics = {"duration": duration}
    if rules.steps:
        metrics["steps"] = len(touchdowns)
    if "x" in trace and len(trace["x"].time):
        x = trace["x"]
        metrics["distance"] = float(x.at(end) - x.at(start))
    elif "speed" in measured:
        metrics["distance"] = mean(measured["speed"].values) * duration
    if "distance" in metrics:
        metrics["mean_speed"] = metrics["distance"] / duration if duration > 0 else 0.0
    if rules.speed is not None:
        metrics["mean_target"] = referee.target_distance(end) / duration if duration > 0 else referee.target_speed
        if len(touchdowns) and "x" in measured:
            edges = np.unique([start, *touchdowns])
            errors = np.diff(trace["x"].at(edges)) / np.diff(edges) - referee.targets(edges[1:])
            metrics["speed_error"] = np.sqrt(mean(errors**2))
        elif "speed" in measured:
            time, speeds = measured["speed"]
            metrics["speed_error"] = np.sqrt(mean((speeds - referee.targets(time)) ** 2))
    if "power_per_weight" in measured and "distance" in metrics:
        work = mean(measured["power_per_weight"].values) * duration
        metrics["cost_of_transport"] = work / max(abs(metrics["distance"]), SHORTEST_DISTANCE)
    if "saturated" in measured:
        metrics["saturated_share"] = mean(measured["saturated"].values)
    return {name: float(value) for name, value in metrics.items()}
