"""What a dataset file and a simulator both yield, and how that becomes a `SimulationTable`."""

from collections.abc import Collection
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, StudyConfig
from bo_tuner.core import Array, InputError, Mask, SimulationTable, suggest
from bo_tuner.system import cache_folder

GAIT_FEATURES = (GAIT_SCORE, *DUTY_FACTORS)


class Columns(NamedTuple):
    """A feature or the cost is NaN only in a row that fell."""

    points: Array
    features: dict[str, Array]
    cost: Array | None
    fell: Mask | None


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


def as_table(config: StudyConfig, columns: Columns) -> SimulationTable:
    assert config.simulation
    features = {name: _filled(values) for name, values in columns.features.items()}
    listed = config.simulation.features
    summaries = tuple(dict.fromkeys(features if listed is None else listed))
    steadiness = GAIT_SCORE if GAIT_SCORE in features else None
    table = SimulationTable(columns.points, features, columns.cost, columns.fell, summaries, steadiness=steadiness)
    return replace(table, cache=cache_folder() / "derived" / table.content_hash())


def _filled(values: Array) -> Array:
    """A fall that lacks a feature gets its lowest value, so that such falls lie together at one end."""
    known = np.isfinite(values)
    return values if known.all() else np.where(known, values, values[known].min() if known.any() else 0.0)
