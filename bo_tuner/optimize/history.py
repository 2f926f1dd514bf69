"""A study's trials as arrays, and those of them that a model learns from."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace

import numpy as np

from bo_tuner.core import Array, Indices, Mask, Objective, Ranking, SearchSpace
from bo_tuner.core.objective import distinct
from bo_tuner.core.outcome import MARGIN_PREFIX
from bo_tuner.optimize.strategy import Observation

MOST_MODELLED = 160


@dataclass(frozen=True)
class History(Ranking):
    """Ranked trials in the order in which they ran."""

    points: Array  # (trials, dimensions)
    seconds: Array  # how long each lasted; NaN where that is not known
    conditions: Indices  # each one's place among the objective's
    excess: Array  # (trials, requirements): beyond each one's limit; NaN where that is not known
    margins: Array  # (trials, limits): the room left before a fall; NaN where that is not known
    carried: Mask
    ages: Array  # how many of today's trials have run since; 0 for a carried one

    @classmethod
    def of(cls, space: SearchSpace, trials: Sequence[Observation], objective: Objective) -> "History":
        ranking = objective.rank([trial.outcome for trial in trials])
        points = np.array([trial.point for trial in trials], dtype=float).reshape(-1, len(space))
        seconds = [trial.metrics.get("duration", trial.metrics.get("seconds", np.nan)) for trial in trials]
        conditions = np.array([objective.condition_index(trial.condition) for trial in trials], dtype=np.intp)
        excess = np.array([[each.excess(trial.metrics) for each in objective.requirements] for trial in trials], float)
        limits = sorted({name for trial in trials for name in trial.metrics if name.startswith(MARGIN_PREFIX)})
        margins = np.array([[trial.metrics.get(name, np.nan) for name in limits] for trial in trials], float)
        carried = np.array([trial.is_carried for trial in trials], dtype=bool)
        return cls(
            ranking.costs,
            ranking.fell,
            ranking.unfit,
            points,
            np.array(seconds, dtype=float),
            conditions,
            excess.reshape(len(trials), len(objective.requirements)),
            margins.reshape(len(trials), len(limits)),
            carried,
            np.where(carried, 0.0, np.count_nonzero(~carried) - np.cumsum(~carried)),
        )

    def by_point(self, objective: Objective, expect: Callable[[Array], Array] | None = None) -> "History":
        """One entry for each point, in the order of their first trials, with its cost over the conditions.

        `expect` gives the costs of points, as (points, conditions), for the conditions under which they have not run.
        """
        first, group = distinct(self.points)
        ranking = objective.rank_points(self, group, self.conditions, expect(self.points[first]) if expect else None)
        excess = self.excess[first]
        np.fmax.at(excess, group, self.excess)
        return replace(self[first], **vars(ranking), excess=excess)

    def lacking(self, point: Array, objective: Objective) -> list[int]:
        """The conditions under which the point has not run."""
        ran = self.conditions[(self.points == point).all(axis=1)]
        return [index for index in range(objective.condition_count) if index not in ran]

    def __len__(self) -> int:
        return len(self.points)

    @property
    def can_fall(self) -> bool:
        """Whether a trial has, or has measured how near it came."""
        return bool(self.fell.any() or self.margins.size)

    @property
    def successes(self) -> "History":
        return self[~self.fell]

    @property
    def modelled(self) -> "History":
        """All of a short study. Of a long one: the best, those nearest to it, the latest, and a spread of the rest."""
        if len(self) <= MOST_MODELLED:
            return self
        leaders = self.order[: MOST_MODELLED // 8]
        nearest = np.argsort(np.linalg.norm(self.points - self.points[leaders[0]], axis=1), kind="stable")
        latest = np.arange(len(self) - MOST_MODELLED // 8, len(self))
        spread = nearest[np.linspace(0, len(self) - 1, MOST_MODELLED // 4).astype(int)]
        return self[np.unique(np.concatenate([leaders, nearest[: MOST_MODELLED // 2], latest, spread]))]
