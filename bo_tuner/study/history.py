"""A study's trials as strategies see them, and the one to recommend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import SearchSpace, Trial
from bo_tuner.optimize import Observation
from bo_tuner.study.stored_study import EXTRA_ORIGINS
from bo_tuner.study.trial_table import short

if TYPE_CHECKING:
    from bo_tuner.optimize.gp import Recommendation

FEWEST_SUCCESSES_TO_COMPARE = 6
SMALLEST_RELATIVE_SPREAD = 1e-3


def learnable(space: SearchSpace, trials: Sequence[Trial]) -> list[Trial]:
    """The done trials, less those whose choice is no longer offered, since they have no point."""
    choices = [dimension for dimension in space.dimensions if dimension.choices]
    return [t for t in trials if t.state == "done" and all(t.parameters[d.name] in d.choices for d in choices)]


def observations(space: SearchSpace, trials: Sequence[Trial]) -> list[Observation]:
    return [
        Observation(space.encode(t.parameters), t.outcome, t.condition, t.origin in EXTRA_ORIGINS)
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
    successes = [trial for trial in _allowed(config, trials) if trial.succeeded]
    if not successes:
        return "no trial within the bounds ended without a fall"
    if cause := requirement_in_the_way(config, trials):
        return cause
    also = " and kept the requirements" * bool(config.trial.require)
    if len(config.conditions) < 2:
        return "all parameters that kept the requirements broke one in another trial"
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
    """Whether different parameters gave costs no further apart than a rig's noise or rounding would.

    Some controllers accept a value and never use it.
    """
    done = learnable(space, trials)
    by_point: dict[bytes, list[float]] = {}
    for trial in done:
        if trial.succeeded and trial.cost is not None:
            by_point.setdefault(space.encode(trial.parameters).tobytes(), []).append(trial.cost)
    if len(by_point) < FEWEST_SUCCESSES_TO_COMPARE or any(trial.fell for trial in done):
        return False
    costs = np.concatenate(list(by_point.values()))
    if np.ptp(costs) <= SMALLEST_RELATIVE_SPREAD * np.abs(costs).max():
        return True
    return not _neighbours_agree(np.array([space.encode(t.parameters) for t in done]), np.array([t.cost for t in done]))


def _neighbours_agree(points: np.ndarray, costs: np.ndarray, shuffles: int = 200) -> bool:
    """A permutation test: do trials that are close, on any axis or on all, have close costs?

    It says yes while there are too few trials to tell.
    """
    count, dimensions = points.shape
    if count < max(12, 3 * dimensions):
        return True
    ranks = np.argsort(np.argsort(costs))
    orders = np.argsort(points, axis=0).T
    distances = np.linalg.norm(points[:, None] - points[None], axis=-1) + np.diag(np.full(count, np.inf))
    nearest = distances.argmin(axis=1)

    def roughness(values: np.ndarray) -> float:
        along_axes = np.abs(np.diff(values[orders], axis=1)).mean(axis=1)
        return float(min(along_axes.min(), np.abs(values - values[nearest]).mean()))

    generator = np.random.default_rng(0)
    by_chance = [roughness(generator.permutation(ranks)) for _ in range(shuffles)]
    return bool(roughness(ranks) < np.quantile(by_chance, 0.25))
