"""`trial.metrics`, and a cost that is an expression. Values are one trial's numbers, or arrays for a table's rows."""

from collections.abc import Callable, Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bo_tuner.config import ScoringSection
from bo_tuner.core import Expression, Outcome
from bo_tuner.measure.costs import COSTS, Metrics, built_in_cost

# Gives the value of a reduction over time, from a trace and the metrics so far. Without a trace there is none.
Reducer = Callable[[Expression, Metrics], float] | None


def with_own_metrics(rules: ScoringSection, metrics: Metrics, reduce: Reducer = None) -> dict[str, Any]:
    """Each may use those before it. Without a trace, those that are given stand, and any that follow are added."""
    found = dict(metrics)
    for name, formula in rules.metric_formulas.items():
        if reduce or (name not in found and not lacking(formula, found)):
            found[name] = _evaluate(formula, found, reduce)
    return found


def formula_cost(rules: ScoringSection, metrics: Metrics, reduce: Reducer = None) -> Any:
    """What is to be maximised is negated. None if the cost is no expression, or lacks what it names."""
    formula = rules.cost_formula
    if formula is None or (not reduce and lacking(formula, metrics)):
        return None
    return (-1 if rules.maximizes else 1) * _evaluate(formula, metrics, reduce)


def with_formulas(rules: ScoringSection, outcome: Outcome) -> Outcome:
    """An outcome that came as numbers and no trace, with the metrics and the cost that follow from those."""
    metrics = with_own_metrics(rules, outcome.metrics)
    cost = None if outcome.fell else formula_cost(rules, metrics)
    checked = Outcome.checked(outcome.cost if cost is None else cost, metrics=metrics)
    return replace(outcome, cost=checked.cost, metrics=checked.metrics)


def lacking(formula: Expression, metrics: Mapping[str, Any]) -> list[str]:
    """What it needs beside these metrics."""
    missing = (name for name in formula.names if name not in metrics)
    names = [name for name in missing if name not in COSTS or np.isnan(built_in_cost(name, metrics, False)).all()]
    return [*names, *(part.text for part in formula.reductions)]


def _evaluate(formula: Expression, metrics: Metrics, reduce: Reducer) -> Any:
    values = {name: built_in_cost(name, metrics, False) if name in COSTS else np.nan for name in formula.names}
    values |= {name: metrics[name] for name in formula.names if name in metrics}
    return formula.evaluate(values | {part.text: reduce(part, metrics) for part in formula.reductions if reduce})
