"""A study's cost for stored rollouts, whichever cost the study had when they were simulated."""

import json
import math
from collections.abc import Iterator, Mapping
from typing import NamedTuple

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from bo_tuner.config import StudyConfig
from bo_tuner.config.scoring_section import BUILT_IN_COSTS
from bo_tuner.core import Array, Trace
from bo_tuner.datasets.shards import METRIC
from bo_tuner.datasets.thinned_trace import restore
from bo_tuner.measure.costs import COSTS
from bo_tuner.measure.scorer import Scorer

Score = dict[str, float]  # "fell", "cost" if there is one, and the cost function's features


class Scored(NamedTuple):
    """Columns for the rows of a shard. A missing number is NaN."""

    cost: Array
    fell: NDArray[np.bool_]
    metrics: dict[str, Array]
    approximate: NDArray[np.bool_]  # the cost comes from a thinned trace


def needs_trace(config: StudyConfig) -> bool:
    return config.trial.chosen_cost not in BUILT_IN_COSTS


def trace_score(scorer: Scorer, trace: Trace, fall: str, end: float) -> Score:
    outcome = scorer.score(trace, {}, fall, end)
    return {**outcome.metrics, "fell": float(outcome.fell)} | ({} if outcome.cost is None else {"cost": outcome.cost})


class Rescorer:
    def __init__(self, config: StudyConfig) -> None:
        self.needs_trace = needs_trace(config)
        self._scorer = Scorer(config)
        self._cost = config.trial.chosen_cost

    def score(self, shard: pa.Table) -> Scored:
        names = [name for name in shard.column_names if name.startswith(METRIC)]
        metrics = {name.removeprefix(METRIC): shard[name].to_numpy() for name in names}
        fell = np.array([bool(reason) for reason in shard["fall"].to_pylist()], bool)
        exact = np.zeros(len(shard), bool)
        if shard["end"].null_count:  # the simulator returns its own cost, and no trace
            return Scored(shard["cost"].to_numpy(), fell, metrics, exact)
        if self.needs_trace:
            return self._from_traces(shard, metrics)
        if not isinstance(self._cost, str) or self._cost not in COSTS:
            return Scored(np.full(len(shard), np.nan), fell, metrics, exact)
        formula = COSTS[self._cost]
        cost = np.array([formula(_Row(metrics, index), bool(fell[index])) for index in range(len(shard))])
        return Scored(np.where(np.isfinite(cost), cost, np.nan), fell, metrics, exact)

    def _from_traces(self, shard: pa.Table, metrics: dict[str, Array]) -> Scored:
        scores, approximate = [], []
        for row in shard.select(["fall", "end", "trace", "trace_is_whole", "exact_score", "thinned_score"]).to_pylist():
            with np.errstate(all="ignore"):
                score = trace_score(self._scorer, restore(row["trace"]), row["fall"], row["end"])
            # If today's function gives what the one of then gave for the thinned trace, its exact score holds.
            is_same = row["thinned_score"] is not None and json.loads(row["thinned_score"]) == score
            scores.append(json.loads(row["exact_score"]) if is_same else score)
            approximate.append(not (is_same or row["trace_is_whole"]))
        names = dict.fromkeys(["cost", "fell", *(name for score in scores for name in score)])
        columns = {name: np.array([score.get(name, math.nan) for score in scores]) for name in names}
        return Scored(columns.pop("cost"), columns.pop("fell") > 0, metrics | columns, np.array(approximate, bool))


class _Row(Mapping[str, float]):
    """One row of some columns, without the time that a dict per row would take."""

    __slots__ = ("_columns", "_index")

    def __init__(self, columns: Mapping[str, Array], index: int) -> None:
        self._columns, self._index = columns, index

    def __getitem__(self, name: str) -> float:
        return float(self._columns[name][self._index]) if name in self._columns else math.nan

    def __iter__(self) -> Iterator[str]:
        return iter(self._columns)

    def __len__(self) -> int:
        return len(self._columns)
