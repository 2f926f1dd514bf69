"""A study's trials as strategies see them, and the one to recommend."""

import functools
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import SearchSpace, Trace, Trial
from bo_tuner.optimize import Observation
from bo_tuner.study.stored_study import EXTRA_ORIGINS
from bo_tuner.study.trial_table import short

if TYPE_CHECKING:
    from bo_tuner.optimize.gp import Recommendation

FEWEST_TO_COMPARE = 6
ROUNDING = 1e-6


def learnable(space: SearchSpace, trials: Sequence[Trial]) -> list[Trial]:
    """The done trials, less those whose choice is no longer offered, since they have no point."""
    choices = [dimension for dimension in space.dimensions if dimension.choices]
    return [t for t in trials if t.state == "done" and all(t.parameters[d.name] in d.choices for d in choices)]


def own_trials(trials: Sequence[Trial]) -> list[Trial]:
    """The done ones that ran in this study. Until one has, those that were measured anew for it stand in."""
    done = [trial for trial in trials if trial.state == "done"]
    return [trial for trial in done if trial.origin != "carried"] or [trial for trial in done if trial.is_remeasured]


def observations(
    space: SearchSpace, trials: Sequence[Trial], trace_of: Callable[[Trial], Trace | None] = lambda trial: None
) -> list[Observation]:
    own = {trial.id for trial in own_trials(trials)}
    return [
        Observation(
            space.encode(t.parameters),
            t.outcome,
            t.condition,
            t.origin in EXTRA_ORIGINS,
            t.id not in own,
            functools.cache(functools.partial(trace_of, t)),  # each loop of a fit asks for it
        )
        for t in learnable(space, trials)
        if t.outcome
    ]


def best_trial(
    config: StudyConfig, trials: Sequence[Trial], provisional: bool = False
) -> "tuple[Trial, Recommendation] | None":
    """Never a fall or a broken requirement, and never outside today's bounds, which may have narrowed for safety."""
    space, allowed = config.space, _allowed(config, trials)
    if not any(trial.succeeded for trial in allowed):
        return None
    from bo_tuner.optimize.gp import recommend

    recommendation = recommend(space, observations(space, allowed), config.objective, provisional)
    return None if recommendation is None else (allowed[recommendation.index], recommendation)


def why_no_best(config: StudyConfig, trials: Sequence[Trial]) -> str:
    """What is in the way, where `best_trial` finds none."""
    successes = [trial for trial in _allowed(config, own_trials(trials)) if trial.succeeded]
    if not successes and any(trial.succeeded for trial in _allowed(config, trials)):
        return "only carried trials have succeeded, and the robot may have changed since. Run the study"
    if not successes:
        return "no trial within the bounds ended without a fall"
    if cause := requirement_in_the_way(config, trials):
        return cause
    also = " and kept the requirements" * bool(config.trial.require)
    if len(config.conditions) < 2:
        return f"all parameters that succeeded{also} {'failed to' if also else 'fell'} when they ran again"
    counts = (
        f"{sum(t.condition == name and not t.unmet for t in successes)} under {name}" for name in config.conditions
    )
    return f"no parameters have succeeded{also} under every condition (trials that did: {', '.join(counts)})"


def requirement_in_the_way(config: StudyConfig, trials: Sequence[Trial]) -> str:
    """Empty unless, under some condition, trials have succeeded and each broke a requirement."""
    requirements = config.objective.requirements
    for condition in (config.conditions or [None]) if requirements else ():
        successes = [t for t in _allowed(config, trials) if t.succeeded and t.condition == condition]
        if not successes or not all(trial.unmet for trial in successes):
            continue
        causes, under = [], f" under {condition}" * bool(condition)
        for each in requirements:
            measured = [trial for trial in successes if each.metric in trial.metrics]
            nearest = min(measured, key=lambda trial: each.excess(trial.metrics), default=None)
            if nearest is None:
                causes.append(f"no trial{under} has measured {each.metric}")
            elif each.excess(nearest.metrics) > 0:
                value = short(nearest.metrics[each.metric])
                causes.append(f"no trial{under} has kept {each} (the nearest, trial {nearest.id}, had {value})")
        broken = [str(each) for each in requirements if any(not each.excess(t.metrics) <= 0 for t in successes)]
        return "; ".join(causes) or f"no trial{under} has kept {' and '.join(broken)} at once"
    return ""


def _allowed(config: StudyConfig, trials: Sequence[Trial]) -> list[Trial]:
    space = config.space
    return [trial for trial in learnable(space, trials) if not space.objection(trial.parameters)]


def costs_ignore_parameters(space: SearchSpace, trials: Sequence[Trial]) -> bool:
    """Whether different parameters gave the same cost, but for rounding. `auto` also notices that under noise."""
    done = own_trials(learnable(space, trials))
    if any(trial.fell for trial in done) or len({repr(trial.parameters) for trial in done}) < FEWEST_TO_COMPARE:
        return False
    costs = np.array([trial.cost for trial in done])
    return bool(np.ptp(costs) <= ROUNDING * np.abs(costs).max())
