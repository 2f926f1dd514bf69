"""A study's trials as arrays, and those of them that a model learns from."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from bo_tuner.core import Array, Objective, Ranking, SearchSpace
from bo_tuner.optimize.strategy import Observation

MOST_MODELLED = 160


@dataclass(frozen=True)
class History(Ranking):
    """Ranked trials in the order in which they ran."""

    points: Array  # (trials, dimensions)
    seconds: Array  # how long each lasted; NaN where that is not known

    @classmethod
    def of(cls, space: SearchSpace, trials: Sequence[Observation], objective: Objective) -> "History":
        ranking = objective.rank([trial.outcome for trial in trials])
        points = np.array([trial.point for trial in trials], dtype=float).reshape(-1, len(space))
        seconds = [trial.metrics.get("duration", trial.metrics.get("seconds", np.nan)) for trial in trials]
        return cls(ranking.costs, ranking.fell, points, np.array(seconds, dtype=float))

    def __len__(self) -> int:
        return len(self.points)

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
