"""What a simulator said about many points."""

import hashlib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.core.objective import Ranking
from bo_tuner.core.trace import Array, Indices, Mask


@dataclass(frozen=True)
class SimulationTable:
    """One row per rollout. Rows may repeat a point.

    A feature has the name under which a trial's metrics hold the same quantity, if they do.
    """

    points: Array  # (rows, dimensions), in the search space's unit cube
    features: dict[str, Array] = field(default_factory=dict)  # each (rows,), finite
    cost: Array | None = None  # (rows,); NaN only in a row that fell
    fell: Mask | None = None
    summaries: tuple[str, ...] = ()  # the features that a trajectory network learns
    cache: Path | None = None  # a folder for what is derived from exactly this data
    steadiness: str | None = None  # the feature, if any, that is higher the more surely a rollout would have gone on
    excess: Array | None = None  # (rows, requirements): beyond each one's limit; NaN where the simulator does not say

    def __len__(self) -> int:
        return len(self.points)

    def __getitem__(self, rows: slice | Indices | Mask) -> "SimulationTable":
        columns: dict[str, Any] = {name: getattr(self, name) for name in ("points", "cost", "fell", "excess")}
        columns = {name: values[rows] for name, values in columns.items() if values is not None}
        return replace(self, features={name: values[rows] for name, values in self.features.items()}, **columns)

    @property
    def ranking(self) -> Ranking:
        """Of its rows. Where it has no costs, all are 0."""
        costs = np.zeros(len(self)) if self.cost is None else self.cost
        fell = ~np.isfinite(costs) | (False if self.fell is None else self.fell.astype(bool))
        unfit = np.zeros_like(fell) if self.excess is None else np.asarray((self.excess > 0).any(axis=1))
        return Ranking(costs, fell, unfit)

    def content_hash(self) -> str:
        """Changes with any number or name in it."""
        content = hashlib.sha256(repr((self.points.shape, self.summaries, list(self.features))).encode())
        for array in (
            self.points,
            *self.features.values(),
            self.cost,
            self.fell,
            *[self.excess] * (self.excess is not None),
        ):
            content.update(b"none" if array is None else np.ascontiguousarray(array).data)
        return content.hexdigest()[:20]
