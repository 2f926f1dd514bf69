"""A study's cost for stored rollouts, whichever cost the study had when they were simulated."""

import json
import math
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from bo_tuner.config import RmsError, StudyConfig
from bo_tuner.core import Array, Fall, Mask, Termination, Trace
from bo_tuner.datasets.shards import METRIC, TRACE_COLUMNS
from bo_tuner.datasets.thinned_trace import restore
from bo_tuner.measure.costs import built_in_cost
from bo_tuner.measure.scorer import Scorer

Score = dict[str, float]  # "fell", "cost" if there is one, and the cost function's features


class Scored(NamedTuple):
    """Columns for the rows of a shard. A missing number is NaN."""

    cost: Array
    fell: Mask
    metrics: dict[str, Array]
    approximate: Mask  # the cost comes from a thinned trace


def needs_trace(config: StudyConfig) -> bool:
    rules, formula = config.trial, config.trial.cost_formula
    return bool(rules.cost_function or isinstance(rules.cost, RmsError) or (formula and formula.reductions))


def trace_score(scorer: Scorer, trace: Trace, metrics: dict[str, float], fell: bool, end: float) -> Score:
    outcome = scorer.score(
        trace, metrics, Fall(Termination.LIMIT, "") if fell else None, end
    )  # no cost asks why it fell
    features = {name: value for name, value in outcome.metrics.items() if metrics.get(name) != value}
    return {**features, "fell": float(outcome.fell)} | ({} if outcome.cost is None else {"cost": outcome.cost})


class Rescorer:
    """Scores a shard by today's `trial.cost`."""

    def __init__(self, config: StudyConfig) -> None:
        self.needs_trace = needs_trace(config)
        self._scorer = Scorer(config)
        self._cost = config.trial.built_in_cost

    def score(self, shard: pa.Table) -> Scored:
        names = [name for name in shard.column_names if name.startswith(METRIC)]
        metrics = {name.removeprefix(METRIC): shard[name].to_numpy() for name in names}
        fell = np.array([bool(reason) for reason in shard["fall"].to_pylist()], bool)
        exact = np.zeros(len(shard), bool)
        if shard["end"].null_count:  # the simulator returns its own cost, and no trace
            return Scored(shard["cost"].to_numpy(), fell, metrics, exact)
        if self.needs_trace:
            return self._from_traces(shard, metrics)
        if self._cost is None:  # `judged` evaluates an expression
            return Scored(np.full(len(shard), np.nan), fell, metrics, exact)
        cost = built_in_cost(self._cost, metrics, fell) + np.zeros(len(shard))
        return Scored(np.where(np.isfinite(cost), cost, np.nan), fell, metrics, exact)

    def _from_traces(self, shard: pa.Table, metrics: dict[str, Array]) -> Scored:
        scores, approximate = [], []
        for index, row in enumerate(shard.select(["fall", "end", *TRACE_COLUMNS]).to_pylist()):
            own = {name: float(values[index]) for name, values in metrics.items()}
            with np.errstate(all="ignore"):
                score = trace_score(self._scorer, restore(row["trace"]), own, bool(row["fall"]), row["end"])
            # If today's function gives what the one of then gave for the thinned trace, its exact score holds.
            is_same = row["thinned_score"] is not None and json.loads(row["thinned_score"]) == score
            scores.append(json.loads(row["exact_score"]) if is_same else score)
            approximate.append(not (is_same or row["trace_is_whole"]))
        names = dict.fromkeys(["cost", "fell", *(name for score in scores for name in score)])
        columns = {name: np.array([score.get(name, math.nan) for score in scores]) for name in names}
        return Scored(columns.pop("cost"), columns.pop("fell") > 0, metrics | columns, np.array(approximate, bool))
