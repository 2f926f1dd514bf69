"""Each trial's plots and animation, packed so that any number of trials fits the same room."""

import base64
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Trace, Trial
from bo_tuner.recording.sketch import FRAME_PERIOD, JOINT, SAMPLES, thinned
from bo_tuner.robots.registry import load_robot
from bo_tuner.ui.panels import panels
from bo_tuner.ui.report.sketches import Sketches
from bo_tuner.ui.report.time_limit import for_at_most

BYTES_PER_NUMBER = 8 / 3  # 16 bits, in base64
MISSING = 2**16 - 1
FEWEST_SAMPLES = 120  # per signal; with less room than that, the less telling signals go
MOST_FRAMES = 1500  # per trial
COARSEST_FRAME_PERIOD = 0.08  # s; the page interpolates between frames
GAIT_SHARE = 0.4  # of a trial's room

Packed = dict[str, Any]


def drawings(
    folder: Path, config: StudyConfig, trials: Sequence[Trial], room: float, seconds: float
) -> tuple[dict[int, Packed], list[str]]:
    """Of as many trials as `seconds` allow, in at most about `room` bytes, and remarks on what is missing.

    The first trial is drawn in full, whatever the room.
    """
    drawn, problems, tried = {}, dict[str, None](), 0
    sketches = Sketches(folder, config)
    for tried, trial in enumerate(for_at_most(seconds, trials), 1):
        numbers = (room if tried == 1 else room / len(trials)) / BYTES_PER_NUMBER
        try:
            if sketch := sketches.of(trial):
                drawn[trial.id] = _signals(config, sketch, numbers * (1 - GAIT_SHARE * config.backend.runs_policy))
                if config.backend.runs_policy:
                    drawn[trial.id]["gait"] = _gait(config, sketch, numbers * GAIT_SHARE)
        except Exception as error:  # a user's robot or simulator may raise anything, and the rest of the report stands
            problems[f"Not every trial could be drawn: {error}"] = None
    late = [f"{len(trials) - tried} of {len(trials)} trials are not drawn, to save time; --all draws every one."]
    return drawn, [*list(problems)[:1], *(late if tried < len(trials) else [])]


def _packed(values: Array) -> Packed:
    """16 bits each, between the lowest and the highest."""
    known = np.isfinite(values)
    low, high = (float(values[known].min()), float(values[known].max())) if known.any() else (0.0, 0.0)
    step = high / (MISSING - 1) - low / (MISSING - 1)
    levels = np.where(known, np.rint((values - low) / (step or 1.0)), MISSING).astype("<u2")
    return {"low": low, "step": step, "levels": base64.b64encode(levels.tobytes()).decode()}


def _signals(config: StudyConfig, sketch: Trace, numbers: float) -> Packed:
    shown = panels(config.trial, sketch)[: max(int(numbers / (3 * FEWEST_SAMPLES)), 1)]
    names = {name for panel in shown for name in (panel["signal"], panel["target"]) if name in sketch}
    samples = int(np.clip(numbers / 2 / max(len(names), 1) - 40, 8, SAMPLES))
    return {"panels": shown, "signals": {name: list(map(_packed, thinned(sketch[name], samples))) for name in names}}


def _gait(config: StudyConfig, sketch: Trace, numbers: float) -> Packed | None:
    """With little room it is of the trial's last seconds, where a fall is."""
    robot = load_robot(config)
    names = [JOINT + name for name in robot.joints]
    if not all(name in sketch for name in names):
        return None
    first, last = sketch[names[0]].time[[0, -1]]
    lengths = [len(line) for line in robot.stick_figure(np.array([sketch[name].values[0] for name in names]))]
    most = int(min(numbers / (2 * sum(lengths)), MOST_FRAMES))
    if most < 2 or last <= first:
        return None
    period = float(np.clip((last - first) / most, FRAME_PERIOD, COARSEST_FRAME_PERIOD))
    times = last - period * np.arange(min(most, int((last - first) / period) + 1))[::-1]
    frames = _frames(robot.stick_figure, np.column_stack([sketch[name].at(times) for name in names]))
    return {"start": times[0], "period": period, "lengths": lengths, "x": _packed(frames[0]), "z": _packed(frames[1])}


def _frames(stick_figure: Callable[[Array], list[Array]], poses: Array) -> Array:
    return np.concatenate([line for pose in poses for line in stick_figure(pose)]).T
