"""What gives a study's costs their meaning. A folder with trials refuses a change to any of it."""

import ast
import hashlib
import json
from collections.abc import Mapping
from typing import Any

from bo_tuner.config import RmsError, ScoringSection, StudyConfig

COST_CODE = "the code of trial.cost"
COST_FORMULA = "the formula of trial.cost (see CHANGELOG.md)"
# What the robot goes through before it is measured. How long a step may take, or its type's spelling, changes no cost.
LEADING_STEPS = ("on_reset", "after_set", "on_start")


def meaning_of(config: StudyConfig) -> dict[str, Any]:
    """A flat mapping from key to value, as JSON would give it back."""
    return _meaning(config) | _flattened({COST_CODE: _cost_digest(config), COST_FORMULA: _formula_version(config)})


def _meaning(config: StudyConfig) -> dict[str, Any]:
    trial = config.trial.replace(duration=config.trial.measured_seconds, cost=config.trial.chosen_cost)
    parts: dict[str, Any] = {
        "trial": trial.model_dump(mode="json", include={*ScoringSection.model_fields, "target"})
        | {
            key: [step.model_dump(mode="json", exclude={"timeout", "type"}, exclude_defaults=True) for step in steps]
            for key in LEADING_STEPS
            if (steps := getattr(trial, key)) and not config.simulated
        },
        "robot": config.robot and config.robot.model_dump(mode="json"),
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
    if config.robot and config.simulated and (config.robot.fidelity == "noisy" or config.robot.disturb.terrain):
        parts["optimizer.seed, which draws the plant"] = config.optimizer.seed
    return dict(json.loads(json.dumps(_flattened(parts))))


def stored_meaning(config: StudyConfig, stored: Mapping[str, Any]) -> dict[str, Any]:
    """Of a stored study, by today's keys. Only the store still knows the code and the formula that it ran with."""
    return _meaning(config) | {key: stored[key] for key in (COST_CODE, COST_FORMULA) if key in stored}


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


def _cost_digest(config: StudyConfig) -> str | None:
    """Of the user's cost function and what it uses in its file. Comments and the file's other code may change."""
    cost = config.trial.cost
    if not isinstance(cost, str) or ":" not in cost:
        return None
    module, _, function = cost.partition(":")
    path = config.source.folder.joinpath(*module.split(".")).with_suffix(".py")
    if not path.is_file():
        return None
    statements = ast.parse(path.read_bytes()).body
    wanted, used = {function}, list[ast.stmt]()
    while new := [statement for statement in statements if statement not in used and _defines(statement) & wanted]:
        used += new
        wanted |= {node.id for statement in new for node in ast.walk(statement) if isinstance(node, ast.Name)}
    for node in (node for statement in used for node in ast.walk(statement)):
        if isinstance(node, ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    return hashlib.sha256("\n".join(sorted(map(ast.unparse, used))).encode()).hexdigest()[:12]


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign):
        return {
            node.id for node in ast.walk(statement) if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)
        }
    return set()
