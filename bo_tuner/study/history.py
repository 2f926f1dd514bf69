"""A study's trials as strategies see them, and the one to recommend."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import SearchSpace, Trial
from bo_tuner.optimize import Observation

if TYPE_CHECKING:
    from bo_tuner.optimize.gp import Recommendation

FEWEST_SUCCESSES_TO_COMPARE = 6
SMALLEST_RELATIVE_SPREAD = 1e-3


def learnable(space: SearchSpace, trials: Sequence[Trial]) -> list[Trial]:
    """The done trials, less those whose choice is no longer offered, since they have no point."""
    choices = [dimension for dimension in space.dimensions if dimension.choices]
    return [t for t in trials if t.state == "done" and all(t.parameters[d.name] in d.choices for d in choices)]


def observations(space: SearchSpace, trials: Sequence[Trial]) -> list[Observation]:
    return [Observation(space.encode(t.parameters), t.outcome) for t in learnable(space, trials) if t.outcome]


def best_trial(config: StudyConfig, trials: Sequence[Trial]) -> "tuple[Trial, Recommendation] | None":
    """Never a fall, and never outside today's bounds, which the user may have narrowed for safety."""
    space = config.space
    allowed = [trial for trial in learnable(space, trials) if not space.outside(trial.parameters)]
    if not any(trial.succeeded for trial in allowed):
        return None
    from bo_tuner.optimize.gp import recommend

    recommendation = recommend(space, observations(space, allowed), config.objective)
    return None if recommendation is None else (allowed[recommendation.index], recommendation)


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
