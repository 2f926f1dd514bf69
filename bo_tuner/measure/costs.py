"""The built-in costs, from Rai et al. (2019). Each takes a trial's metrics and whether it fell."""

from collections.abc import Callable, Mapping

Metrics = Mapping[str, float]


def tracking(metrics: Metrics, fell: bool) -> float:
    """Eq. 6, with the RMS of the steps' speed errors, since a norm would reward taking fewer steps."""
    return 100.0 - _progress(metrics) if fell else metrics["speed_error"]


def smooth(metrics: Metrics, fell: bool) -> float:
    """Eq. 7, with the size of the speed error, and no distance below 0, where it has a pole."""
    distance = max(_progress(metrics), 0.0)
    return 1 / (1 + metrics["duration"]) + 0.3 / (1 + distance) + 0.01 * _mean_speed_error(metrics)


def transport(metrics: Metrics, fell: bool) -> float:
    """Eq. 8. The cost of transport is positive mechanical work per weight and distance."""
    if fell:
        return 300.0 - _progress(metrics)
    return 100.0 * _mean_speed_error(metrics) + metrics["cost_of_transport"]


def _progress(metrics: Metrics) -> float:
    """The distance covered in the direction that was asked for."""
    return metrics["distance"] * (-1.0 if metrics["mean_target"] < 0 else 1.0)


def _mean_speed_error(metrics: Metrics) -> float:
    return abs(metrics["mean_speed"] - metrics["mean_target"])


COSTS: dict[str, Callable[[Metrics, bool], float]] = {"tracking": tracking, "smooth": smooth, "transport": transport}
SIGNALS_NEEDED = {"tracking": ("speed",), "smooth": ("speed",), "transport": ("speed", "power_per_weight")}
