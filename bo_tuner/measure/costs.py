"""The built-in costs, from Rai et al. (2019). Each takes metrics and whether it fell: of one trial, or as arrays."""

from collections import defaultdict
from collections.abc import Callable, Mapping
from typing import Any

import numpy as np

Metrics = Mapping[str, Any]


def tracking(metrics: Metrics, fell: Any) -> Any:
    """Eq. 6, with the RMS of the steps' speed errors, since a norm would reward taking fewer steps."""
    return np.where(fell, 100.0 - _progress(metrics), metrics["speed_error"])


def smooth(metrics: Metrics, fell: Any) -> Any:
    """Eq. 7, with the size of the speed error, and no distance below 0, where it has a pole."""
    distance = np.maximum(_progress(metrics), 0.0)
    return 1 / (1 + metrics["duration"]) + 0.3 / (1 + distance) + 0.01 * _mean_speed_error(metrics)


def transport(metrics: Metrics, fell: Any) -> Any:
    """Eq. 8. The cost of transport is positive mechanical work per weight and distance."""
    return np.where(fell, 300.0 - _progress(metrics), 100.0 * _mean_speed_error(metrics) + metrics["cost_of_transport"])


def _progress(metrics: Metrics) -> Any:
    """The distance covered in the direction that was asked for."""
    return metrics["distance"] * np.where(metrics["mean_target"] < 0, -1.0, 1.0)


def _mean_speed_error(metrics: Metrics) -> Any:
    return abs(metrics["mean_speed"] - metrics["mean_target"])


def built_in_cost(name: str, metrics: Metrics, fell: Any) -> Any:
    """NaN where a metric that it needs is missing."""
    return COSTS[name](defaultdict(lambda: np.nan, metrics), fell)


COSTS: dict[str, Callable[[Metrics, Any], Any]] = {"tracking": tracking, "smooth": smooth, "transport": transport}
SIGNALS_NEEDED = {"tracking": ("speed",), "smooth": ("speed",), "transport": ("speed", "power_per_weight")}
