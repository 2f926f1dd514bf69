"""A dataset's key: all that changes its rows, and nothing else."""

import hashlib
import importlib.machinery
import json
import sys
from dataclasses import asdict
from pathlib import Path
from typing import Any

from bo_tuner.config import StudyConfig
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.simulator import prior_simulator
from bo_tuner.system import file_hash, library_version, module_hash

TRIAL_KEYS = {"settle", "duration", "speed", "steps", "fall", "metrics", "odometry"}
ROW_MAKING_FILES = (
    "sobol_design.py",
    "batches.py",
    "../simulation/function.py",
    "../simulation/randomised.py",
    "thinned_trace.py",
    "../core/expression.py",
)


def runs_own_code(config: StudyConfig) -> bool:
    return bool(_own_modules(config))


def describe(config: StudyConfig) -> dict[str, Any]:
    """What the key is made of. What else a user's code depends on shows only when it runs; see `dependencies`."""
    assert config.simulation
    space, simulation = config.space, config.simulation
    code = [module_hash(Scorer.__module__), *(file_hash(Path(__file__).parent / name) for name in ROW_MAKING_FILES)]
    return prior_simulator(config).describe() | {
        "tuned": [asdict(dimension) for dimension in space.dimensions],
        "fixed": dict(space.fixed) | config.known,
        "constraints": [config.constraints, space.anchors[0].tolist()] if config.constraints else [],
        "wrapped_and_held": [sorted(config.trial.angles), config.trial.held] if config.trial.metrics else [],
        "trial": config.trial.model_dump(mode="json", include=TRIAL_KEYS),
        "simulation": simulation.model_dump(mode="json", include={"function", "duration"})
        | {"fidelity": config.simulated_fidelity},
        "code": code + [_own_module_hash(module, config.source.folder) for module in _own_modules(config)],
        "libraries": {name: library_version(name) for name in ("numpy", "scipy")},
    }


def dataset_key(config: StudyConfig) -> str:
    return hashlib.sha256(json.dumps(describe(config), sort_keys=True).encode()).hexdigest()[:20]


def _own_modules(config: StudyConfig) -> list[str]:
    assert config.simulation
    robot = config.robot if config.simulation.fidelity else None
    references = [robot.model, robot.policy] if robot else [config.simulation.function]
    return [reference.partition(":")[0] for reference in references if reference and ":" in reference]


def _own_module_hash(module: str, folder: Path) -> str:
    """Finds the file without importing it, since this process may hold an older version."""
    places, spec = [str(folder), *sys.path], None
    importlib.invalidate_caches()
    for part in module.split("."):
        spec = importlib.machinery.PathFinder.find_spec(part, places)
        if spec is None:
            return ""
        places = list(getattr(spec.submodule_search_locations, "_path", spec.submodule_search_locations) or [])
    return file_hash(Path(spec.origin)) if spec and spec.origin else ""
