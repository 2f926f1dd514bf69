"""Which signals are worth a plot, most telling first, and what to draw each against."""

import math
from collections.abc import Iterable
from typing import Any

import numpy as np
from numpy.typing import ArrayLike

from bo_tuner.config import RmsError, ScoringSection
from bo_tuner.recording.sketch import JOINT, TARGET

UNITS = {"x": "m", "y": "m", "height": "m", "clearance": "m", "tilt": "rad", "heading": "rad", "speed": "m/s"}
UNITS |= {"vertical_speed": "m/s", "tilt_rate": "rad/s"}


def panels(rules: ScoringSection, names: Iterable[str]) -> list[dict[str, Any]]:
    """Each has a `signal`, a `target` (a signal's name, a number or None), and the `limits` of a fall."""
    drawn = [name for name in names if not name.startswith(JOINT) and name != TARGET]
    targets: dict[str, str | float] = dict([rules.cost.rms_error]) if isinstance(rules.cost, RmsError) else {}
    if rules.speed is not None:
        targets.setdefault("speed", TARGET)
    fall = rules.fall
    limits = {name: list(bounds) for name, bounds in fall.limits.items()}
    limits.setdefault("height", []).append(fall.min_height)
    limits.setdefault("tilt", []).extend([-fall.max_tilt, fall.max_tilt] if fall.max_tilt else [])
    order = dict.fromkeys([*targets, "height", "tilt", *limits, *drawn])
    return [
        {
            "signal": name,
            "unit": "" if name in rules.signals else UNITS.get(name, ""),
            "target": targets.get(name),
            "limits": [limit for limit in limits.get(name, ()) if limit is not None],
        }
        for name in order
        if name in drawn and (name in targets or name not in targets.values())
    ]


def plotted(values: ArrayLike, digits: int = 5) -> list[float | None]:
    """Numbers for JSON, which has no NaN, and no longer than a plot needs."""
    return [float(f"{value:.{digits}g}") if math.isfinite(value) else None for value in np.ravel(values).tolist()]
