"""What a simulator said about many points."""

from dataclasses import dataclass, field, replace
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from bo_tuner.core.trace import Array

# Features that exist only where steps are measured.
GAIT_SCORE = "gait_score"
DUTY_FACTORS = ("duty_left", "duty_right")


@dataclass(frozen=True)
class SimulationTable:
    """One row per rollout. Rows may repeat a point.

    A feature has the name under which a trial's metrics hold the same quantity, if they do.
    """

    points: Array  # (rows, dimensions), in the search space's unit cube
    features: dict[str, Array] = field(default_factory=dict)  # each (rows,), finite
    cost: Array | None = None  # (rows,); NaN only in a row that fell
    fell: NDArray[np.bool_] | None = None
    summaries: tuple[str, ...] = ()  # the features that a trajectory network learns
    cache: Path | None = None  # a folder for what is derived from exactly this data

    def __len__(self) -> int:
        return len(self.points)

    def subset(self, rows: NDArray[np.intp]) -> "SimulationTable":
        return replace(
            self,
            points=self.points[rows],
            features={name: values[rows] for name, values in self.features.items()},
            cost=None if self.cost is None else self.cost[rows],
            fell=None if self.fell is None else self.fell[rows],
            cache=None,
        )
