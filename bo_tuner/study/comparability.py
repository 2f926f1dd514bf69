"""What gives a study's costs their meaning. A folder with trials refuses a change to any of it."""

import json
from collections.abc import Mapping
from typing import Any

from bo_tuner.config import RmsError, ScoringSection, StudyConfig
from bo_tuner.system.source_hash import function_hash

COST_CODE = "the code of trial.cost"
COST_FORMULA = "the formula of trial.cost (see CHANGELOG.md)"
PLANT_SEED = "optimizer.seed, which draws the plant"
# What the robot goes through before it is measured. How long a step may take, or its type's spelling, changes no cost.
LEADING_STEPS = ("on_reset", "after_set", "on_start")


def meaning_of(config: StudyConfig) -> dict[str, Any]:
    """A flat mapping from key to value, as JSON would give it back."""
    code = {COST_CODE: _cost_hash(config), COST_FORMULA: _formula_version(config), PLANT_SEED: _plant_seed(config)}
    return settings_of(config) | _flattened(code)


def settings_of(config: StudyConfig) -> dict[str, Any]:
    """The part that needs no code of the user's, which may since have moved or changed."""
    trial = config.trial.replace(duration=config.trial.measured_seconds, cost=config.trial.chosen_cost)
    parts: dict[str, Any] = {
        "trial": trial.model_dump(mode="json", include={*ScoringSection.model_fields, "target"})
        | {
            key: [step.model_dump(mode="json", exclude={"timeout", "type"}, exclude_defaults=True) for step in steps]
            for key in LEADING_STEPS
            if (steps := getattr(trial, key)) and config.backend.is_real
        },
        "robot": config.robot and config.robot.model_dump(mode="json"),
        "the list of conditions": sorted(config.conditions) or None,
        "conditions": {name: {"set": each.changes, "known": each.known} for name, each in config.conditions.items()},
        "controller": config.controller and config.controller.model_dump(),
        "parameters": {
            name: {
                "value": "tuned" if entry.value is None else entry.value,
                "type": "choice" if entry.choices else entry.type,
                "node": entry.node,
                "sets": entry.sets,
            }
            for name, entry in config.parameters.items()
        },
        "the rehearsal's simulation.function": (
            config.source.rehearsal and config.simulation and config.simulation.function
        )
        or None,
    }
    return dict(json.loads(json.dumps(_flattened(parts))))


def stored_meaning(config: StudyConfig, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Of a stored study, by today's keys. Only the store still knows what its code did."""
    return settings_of(config) | {key: stored[key] for key in (COST_CODE, COST_FORMULA, PLANT_SEED) if key in stored}


def changes(before: Mapping[str, Any], after: Mapping[str, Any]) -> list[str]:
    def shown(meaning: Mapping[str, Any], key: str) -> str:
        return json.dumps(meaning[key]) if key in meaning else "not set"

    keys = dict.fromkeys([*before, *after])
    return [
        f"{key} was {shown(before, key)}, and is now {shown(after, key)}"
        for key in keys
        if before.get(key) != after.get(key)
    ]


def _flattened(mapping: Mapping[str, Any], prefix: str = "") -> dict[str, Any]:
    flat: dict[str, Any] = {}
    for key, value in mapping.items():
        if isinstance(value, Mapping):
            flat |= _flattened(value, f"{prefix}{key}.")
        elif value is not None:
            flat[f"{prefix}{key}"] = value
    return flat


def _formula_version(config: StudyConfig) -> int | None:
    """2 for the studies that the first release scored otherwise."""
    rules, cost = config.trial, config.trial.chosen_cost
    if isinstance(cost, RmsError):
        differs = config.ends_by_goal or any(name in rules.angles for name in cost.rms_error)
    elif cost == "tracking":
        differs = bool(rules.odometry)
    else:
        differs = cost in ("smooth", "transport") and (rules.reverses or config.ends_by_goal)
    return 2 if differs else None


def _cost_hash(config: StudyConfig) -> str | None:
    module, _, function = (config.trial.cost_function or "").partition(":")
    path = config.source.folder / f"{module.replace('.', '/')}.py"
    return function_hash(path, function) if function and path.is_file() else None


def _plant_seed(config: StudyConfig) -> int | None:
    if config.backend.is_real:
        return config.optimizer.seed if config.source.rehearsal and config.unknowns else None
    from bo_tuner.robots.registry import load_robot, robot_section

    section = robot_section(config)
    is_random = section.disturb.terrain or section.fidelity in load_robot(config).random_fidelities
    return config.optimizer.seed if is_random else None
