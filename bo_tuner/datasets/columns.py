"""Which columns of a dataset file or of a simulator's rows a study learns from."""

from collections.abc import Collection
from dataclasses import replace

import numpy as np

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, StudyConfig
from bo_tuner.core import Array, InputError, SimulationTable, suggest
from bo_tuner.system import cache_folder

GAIT_FEATURES = (GAIT_SCORE, *DUTY_FACTORS)


def chosen_features(config: StudyConfig, available: Collection[str], source: str) -> list[str]:
    """`simulation.features` and the gait's features, or else all that are available."""
    assert config.simulation
    listed = config.simulation.features
    if listed is None:
        return list(available)
    for name in listed:
        if name not in available:
            raise InputError(
                f"{config.source.label}: simulation.features: {source} has no '{name}'. {suggest(name, available)}"
            )
    return list(dict.fromkeys([*listed, *(name for name in GAIT_FEATURES if name in available)]))


def completed(config: StudyConfig, raw: SimulationTable) -> SimulationTable:
    """As strategies take it. In `raw`, a row that fell may still have NaN for a feature."""
    assert config.simulation
    features = {name: _filled(values) for name, values in raw.features.items()}
    listed, steadiness = config.simulation.features, GAIT_SCORE if GAIT_SCORE in features else None
    summaries = tuple(dict.fromkeys(features if listed is None else listed))
    table = replace(raw, features=features, summaries=summaries, steadiness=steadiness)
    return replace(table, cache=cache_folder() / "derived" / table.content_hash())


def _filled(values: Array) -> Array:
    """A fall that lacks a feature gets its lowest value, so that such falls lie together at one end."""
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min() if known.any() else 0.0)
