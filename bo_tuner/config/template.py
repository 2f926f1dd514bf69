"""The commented study file that `init` writes."""

import math
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

from bo_tuner.config.limits import MAX_PARAMETERS
from bo_tuner.config.ros_yaml import yaml_key, yaml_value
from bo_tuner.config.section import Section
from bo_tuner.config.simulation_section import SimulationSection
from bo_tuner.config.study_file import OptimizerSection
from bo_tuner.config.trial_section import TrialSection
from bo_tuner.core import InputError

SPREAD = 2.0  # first bounds reach this factor to each side of a current value
WIDEST_REAL_RANGE = 1e9  # beyond this, a declared range only says "positive"

TRIAL_EXAMPLES = {
    "settle": "1",
    "speed": "0.4",
    "target": "/cmd_vel",
    "odometry": "/odom",
    "signals": '{angle: {topic: /joint_states, field: "position[knee]"}}',
    "fall": "{limits: {angle: [-1.2, 1.2]}}",
    "cost": "{rms_error: [angle, 0.5]}",
    "after_set": "[{call: /my_controller/reconfigure}]",
    "on_start": "[{call: /my_controller/start}]",
    "on_stop": "[{call: /my_controller/stop}]",
}


class Declared(NamedTuple):
    """A parameter of a running node."""

    name: str
    value: Any
    allowed: tuple[float, float, float] | None = None  # from, to, and a step or 0
    description: str = ""


EXAMPLE = [Declared("kp", 40.0, description="replace these with your controller's"), Declared("kd", 2.0)]


def study_template(node: str | None, declared: Sequence[Declared]) -> str:
    entries: list[str] = []
    baseline: list[str] = []
    for parameter in declared:
        for name, value in _elements(parameter):
            bounds, note = _bounds(value, parameter.allowed), " ".join(parameter.description.split())
            if bounds and len(baseline) < MAX_PARAMETERS:
                entries.append(f"  {yaml_key(name)}: {bounds}" + (f"  # {note}" if note else ""))
                baseline.append(f"  {yaml_key(name)}: {yaml_value(value)}")
            else:
                entries.append(f"  # {yaml_key(name)}: {yaml_value(value)}" + (f"  # {note}" if note else ""))
    if not baseline:
        raise InputError(f"{node} has no number to tune that is not 0, read-only or unset. Run `init` without --node")
    return "\n".join(
        [
            "# A bo_tuner study. Every key is in docs/study-file.md. Next: bo-tuner check FILE --live",
            "",
            "# Keep only what you want tuned, here and in `baseline`, and set bounds that are safe on your robot.",
            "parameters:",
            *entries,
            "",
            "baseline:  # known to work, and tried first",
            *baseline,
            "",
            "controller:",
            f"  node: {node or '/my_controller'}",
            "",
            "optimizer:",
            "  trials: 20",
            *_optional(OptimizerSection, {"max_step": "0.25"}),
            "",
            "trial:  # as it stands, you type each trial's cost",
            "  duration: 10",
            *_optional(TrialSection, TRIAL_EXAMPLES),
            "",
            "# simulation:",
            *_optional(SimulationSection, {"dataset": "sims.csv"}),
            "",
        ]
    )


def _elements(parameter: Declared) -> Iterator[tuple[str, Any]]:
    if isinstance(parameter.value, list) and all(type(item) in (int, float) for item in parameter.value):
        yield from ((f"{parameter.name}[{index}]", item) for index, item in enumerate(parameter.value))
    else:
        yield parameter.name, parameter.value


def _bounds(value: Any, allowed: tuple[float, float, float] | None) -> str:
    """The node's own range if it has a real one, else one around the value. Empty if neither gives a scale."""
    if type(value) not in (int, float) or not math.isfinite(value):
        return ""
    lowest, highest, step = allowed or (-math.inf, math.inf, 0)
    origin = lowest
    if highest - lowest > WIDEST_REAL_RANGE:
        near, far = sorted((value / SPREAD, value * SPREAD))
        lowest, highest = max(lowest, near), min(highest, far)
    if type(value) is int:
        lowest, highest = math.ceil(lowest), math.floor(highest)
    if step:
        lowest = type(value)(round(origin + math.ceil((lowest - origin) / step - 1e-9) * step, 12))
    if lowest + step > highest or lowest == highest:
        return ""
    extra = ", type: int" if type(value) is int else ", log: true" if 0 < 30 * lowest <= highest else ""
    extra += f", step: {yaml_value(step)}" * bool(step and repr(step) != "1")
    return f"{{min: {yaml_value(lowest)}, max: {yaml_value(highest)}{extra}}}"


def _optional(section: type[Section], examples: dict[str, str]) -> Iterator[str]:
    for key, example in examples.items():
        yield f"  ## {' '.join((section.model_fields[key].description or '').split())}"
        yield f"  # {key}: {example}"
