"""A study's table from a simulator: the cached rollouts, scored by the study's cost."""

from typing import Any

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, InputError, Mask, SimulationTable
from bo_tuner.core.outcome import MARGIN_PREFIX
from bo_tuner.datasets import shards
from bo_tuner.datasets.columns import chosen_features, judged, over_conditions
from bo_tuner.datasets.rescorer import Rescorer
from bo_tuner.datasets.rollout_cache import RolloutCache
from bo_tuner.datasets.sobol_design import SobolDesign
from bo_tuner.simulation.workers import Workers
from bo_tuner.system import log

# Figures of a whole trial, which mean something else in a shorter rollout.
WHOLE_TRIAL_METRICS = {"duration", "steps", "distance", "mean_speed", "mean_target", "speed_error"}
WHOLE_TRIAL_METRICS |= {"cost_of_transport", "saturated_share"}
ROWS_TO_CHECK = 8
TOLERATED_COST_ERROR = 0.05  # of the typical cost


def simulated_columns(config: StudyConfig, full_length: bool, workers: Workers) -> SimulationTable:
    """Each condition has a dataset of its own, of the same points."""
    first, *others = tables = [_one_condition(each, full_length, workers) for each in config.variants.values()]
    if not others:
        return first
    shared = [name for name in first.features if all(name in other.features for other in others)]
    parts = {name: [getattr(table, name) for table in tables] for name in ("points", "cost", "fell", "excess")}
    joined: dict[str, Any] = {
        name: np.concatenate(each) for name, each in parts.items() if all(part is not None for part in each)
    }
    features = {name: np.concatenate([table.features[name] for table in tables]) for name in shared}
    conditions = np.repeat(np.arange(len(tables)), len(first))
    return over_conditions(config, SimulationTable(features=features, **joined), conditions)


def _one_condition(config: StudyConfig, full_length: bool, workers: Workers) -> SimulationTable:
    assert config.simulation
    simulation = config.simulation
    count = min(simulation.samples, simulation.full_length_samples) if full_length else simulation.samples
    with RolloutCache(config, workers) as dataset:
        dataset.discard_if_stale(count)
        rows = _Rows(config, dataset, count, full_length)
        if error := rows.thinning_error():
            dataset.discard(f"the stored traces are too coarse for this cost, which they miss by {error:.0%}")
            rows = _Rows(config, dataset, count, full_length)
    table = SimulationTable(
        SobolDesign(config.space).points(np.arange(count)), rows.features(), rows.checked_cost(), rows.fell
    )
    return judged(config, table, rows.metrics)


class _Rows:
    def __init__(self, config: StudyConfig, dataset: RolloutCache, count: int, full_length: bool) -> None:
        assert config.simulation
        self._config, self._simulation, self._dataset = config, config.simulation, dataset
        self._rescorer = Rescorer(config)
        self._cost, self.metrics = np.full(count, np.nan), dict[str, Array]()
        self.fell, self._was_cut, self._approximate, self._is_extended = np.zeros((4, count), bool)
        self._load(np.ones(count, bool), full_length=False)
        if full_length and self._was_cut.any():
            # A rollout that ended by itself would end the same way if given longer.
            self._is_extended = self._was_cut.copy()
            self._load(self._is_extended, full_length=True)

    def _load(self, wanted: Mask, full_length: bool) -> None:
        for shard in self._dataset.require(wanted, full_length):
            table = shards.decode(shard.path, self._rescorer.needs_trace)
            kept = shard.rows < len(wanted)
            table, rows = (table if kept.all() else table.filter(kept)), shard.rows[kept]
            scored = self._rescorer.score(table)
            self._cost[rows], self.fell[rows], self._approximate[rows] = scored.cost, scored.fell, scored.approximate
            self._was_cut[rows] = table["was_cut"].to_numpy()
            for name, values in scored.metrics.items():
                if name not in self.metrics:
                    self.metrics[name] = np.full(len(wanted), np.nan)
                self.metrics[name][rows] = values

    def thinning_error(self) -> float:
        """How far costs from thinned traces miss the true ones in a few rows, or 0 if they will do."""
        doubtful = self._approximate & ~self.fell
        at_full_length = bool((doubtful & self._is_extended).any())
        rows = np.flatnonzero(doubtful & (self._is_extended == at_full_length))[:ROWS_TO_CHECK]
        if not len(rows):
            return 0.0
        rerun = self._dataset.rerun(rows, at_full_length, with_traces=True)
        exact = self._rescorer.score(rerun).cost
        rough = self._rescorer.score(shards.without_scores(rerun)).cost
        both = np.isfinite(exact) & np.isfinite(rough)
        if (np.isfinite(exact) != np.isfinite(rough)).any():
            return 1.0
        error = float(np.abs(rough - exact)[both].sum() / max(np.abs(exact[both]).sum(), np.finfo(float).tiny))
        log.info("This cost comes from thinned traces; in %d rows they miss it by %.1f%%", len(rows), 100 * error)
        return error if error > TOLERATED_COST_ERROR else 0.0

    def features(self) -> dict[str, Array]:
        usable = dict(self.metrics)
        if self._simulation.features is None:
            shorter = WHOLE_TRIAL_METRICS if self._simulation.duration else ()
            if self._has_traces():
                usable = {
                    name: values
                    for name, values in usable.items()
                    if name not in shorter and not name.startswith(MARGIN_PREFIX)
                }
            for name in [name for name, values in usable.items() if np.isnan(values[~self.fell]).any()]:
                log.warning("Feature '%s' is left out: some rollouts that did not fall lack it", name)
                del usable[name]
        chosen = {name: usable[name] for name in chosen_features(self._config, usable, "the simulator")}
        for name, values in chosen.items():
            self._refuse_gaps(values, f"feature '{name}'")
        return chosen

    def checked_cost(self) -> Array | None:
        if np.isnan(self._cost).all():
            return None
        self._refuse_gaps(self._cost, "cost")
        return self._cost

    def _has_traces(self) -> bool:
        return "seconds" in self.metrics and "duration" in self.metrics

    def _refuse_gaps(self, values: Array, what: str) -> None:
        for row in np.flatnonzero(np.isnan(values) & ~self.fell)[:1]:
            space = self._config.space
            parameters = space.decode(SobolDesign(space).points(np.array([row]))[0])
            raise InputError(
                f"{self._config.source.label}: simulation: rollout({parameters!r:.2000}, {row}) did not fall, "
                f"but gave no finite {what}"
            )
