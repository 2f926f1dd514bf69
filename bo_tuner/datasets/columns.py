"""Which columns of a dataset file or of a simulator's rows a study learns from."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE, StudyConfig
from bo_tuner.core import Array, Indices, InputError, SimulationTable, suggest
from bo_tuner.core.objective import distinct
from bo_tuner.measure.formulas import formula_cost, lacking, with_own_metrics
from bo_tuner.system import cache_folder, log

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


def judged(config: StudyConfig, table: SimulationTable, metrics: Mapping[str, Array]) -> SimulationTable:
    """With the cost and the requirements that the study's expressions give for the rows' metrics."""
    rules, metrics = config.trial, with_own_metrics(config.trial, metrics)
    if (cost := formula_cost(rules, metrics)) is not None:
        cost = cost + np.zeros(len(table))
        fell = False if table.fell is None else table.fell
        table = replace(table, cost=np.where(np.isfinite(cost) & ~np.asarray(fell), cost, np.nan))
    elif table.cost is None and rules.cost_formula:
        log.warning("The simulation has no cost, as it lacks %s", ", ".join(lacking(rules.cost_formula, metrics)))
    for name in rules.require.keys() - metrics.keys():
        log.warning("The simulation has no '%s', so that requirement is learnt on the robot alone", name)
    excess = [each.excess(metrics) + np.zeros(len(table)) for each in rules.requirements]
    return replace(table, excess=np.column_stack(excess)) if excess else table


def over_conditions(config: StudyConfig, table: SimulationTable, conditions: Indices) -> SimulationTable:
    """One row for each point that fell or ran under every condition, from rows that each have one."""
    first, group = distinct(table.points)
    rows = replace(table.ranking, unfit=np.zeros(len(table), bool))
    ranking, merged = config.objective.rank_points(rows, group, conditions), table[first]
    counts = np.bincount(group)
    features = {name: np.bincount(group, values) / counts for name, values in table.features.items()}
    if merged.excess is not None and table.excess is not None:
        np.fmax.at(merged.excess, group, table.excess)
    merged = replace(merged, features=features, cost=None if table.cost is None else ranking.costs, fell=ranking.fell)
    is_known = ranking.fell | ~ranking.unfit
    if ranking.unfit[~ranking.fell].sum() > len(first) / 2:
        cause = "most points did not run under every condition. `bo-tuner sample` lists each under all"
        raise InputError(f"{config.place('simulation', 'dataset')}: {cause}")
    return merged[is_known]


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
