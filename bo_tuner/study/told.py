"""From what `Study.tell` is given to a trial's outcome."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Fall, InputError, Outcome, Termination, Trace
from bo_tuner.measure.formulas import lacking, with_formulas

LATEST_FIRST_SAMPLE = 1.0  # s after `settle`


def told_outcome(
    config: StudyConfig, cost: Any, fell: Any, features: Mapping[str, Any], trace: Trace | None
) -> Outcome:
    """A cost and features that are given come before any that would be computed."""
    given, rules = Outcome.checked(cost, fell, features), config.trial
    if trace is None:
        outcome = with_formulas(rules, given)
    else:
        outcome = _measured(
            config if cost is None else config.replace(trial=rules.replace(cost="external")), trace, given
        )
    outcome = outcome if cost is None else replace(outcome, cost=given.cost)
    if outcome.fell:
        return outcome
    formula = rules.cost_formula
    if outcome.cost is None and cost is None and formula and (needed := lacking(formula, outcome.metrics)):
        raise InputError(f"trial.cost needs {', '.join(needed)}: give a trace, finite features, or the cost itself")
    for name in rules.require:
        if name not in outcome.metrics:
            raise InputError(f"trial.require needs {name}: give it as a finite feature, or give a trace that has it")
    return countable(outcome, cost)


def countable(outcome: Outcome, given_cost: Any = None) -> Outcome:
    if outcome.cost is None and not outcome.fell:
        raise InputError(f"a trial that did not fall needs a finite cost, not {given_cost!r}")
    return outcome


def _measured(config: StudyConfig, trace: Trace, given: Outcome) -> Outcome:
    """It refuses what would void a live trial."""
    from bo_tuner.measure.scorer import WHOLE_SHARE, Scorer  # which compiles

    if not isinstance(trace, Trace):
        raise InputError(f"trace is a Trace, such as Trace.from_arrays(times, angle=angles), not {trace!r:.80}")
    try:
        trace.checked()
    except InputError as error:
        raise InputError(f"trace is {error}") from None
    scorer, rules = Scorer(config), config.trial
    scorer.check_signals(trace, given.metrics)
    first = min(float(signal.time[0]) for signal in trace.values() if len(signal.time))
    if first > rules.settle + LATEST_FIRST_SAMPLE:
        raise InputError(f"the trace begins at {first:g} s. Its stamps are seconds since the trial began")
    monitor = scorer.monitor(trace)
    monitor.feed(trace, trace.end)
    for name, (time, values) in trace.between(-np.inf, monitor.end).items():
        for index in np.flatnonzero(~np.isfinite(values))[:1]:
            raise InputError(f"{name} is {values[index]} at {time[index]:g} s. Void the trial, or cut the trace there")
    has_length = rules.duration is not None or isinstance(rules.speed, list)
    if (
        has_length
        and not (monitor.ended or given.fell or config.ends_by_goal)
        and trace.end < WHOLE_SHARE * monitor.end
    ):
        raise InputError(f"the trace ends at {trace.end:g} of {monitor.end:g} s. Give fell=True, or void the trial")
    return scorer.measure(trace, fall=Fall(Termination.CALLED, "") if given.fell else None, given=given.metrics)
