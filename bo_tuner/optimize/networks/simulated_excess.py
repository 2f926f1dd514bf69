"""How far beyond each requirement's limit the simulator would put any point."""

import numpy as np
from torch import Tensor
from torch.nn import functional

from bo_tuner.core import Array, Objective, SearchSpace, SimulationTable
from bo_tuner.optimize import coordinates
from bo_tuner.optimize.networks.emulator import HIDDEN
from bo_tuner.optimize.networks.network import Learnt, Network, learn_once
from bo_tuner.optimize.networks.trainer import Schedule, train
from bo_tuner.optimize.warp import ExcessScale

FEWEST_ROWS = 8


class SimulatedExcess:
    """Called with points, it gives (points, requirements) on `scale`. One that the table hardly has is 0."""

    def __init__(self, space: SearchSpace, table: SimulationTable, objective: Objective) -> None:
        assert table.excess is not None
        excess = np.where(table.ranking.fell[:, None], np.nan, table.excess)
        self._space, self.scale = space, ExcessScale(objective, excess)
        self._knows = np.isfinite(excess).sum(axis=0) >= FEWEST_ROWS
        targets = self.scale(excess)
        rows = np.flatnonzero(np.isfinite(targets).any(axis=1))
        schedule = Schedule(HIDDEN, int(np.clip(40 * np.sqrt(len(rows)), 300, 4000)), rate=1e-2, decay=0.05)

        def learn() -> Learnt:
            position = coordinates(space, table.points)
            return Learnt(train("Learning the requirements", position, targets, rows, _loss, schedule), {})

        self._network = Network(learn_once(table, "excess", (schedule, space.dimensions), targets, learn))

    def __call__(self, points: Array) -> Array:
        return np.asarray(self._knows * self._network(coordinates(self._space, points)))


def _loss(outputs: Tensor, wanted: Tensor) -> Tensor:
    errors = functional.smooth_l1_loss(outputs, wanted.nan_to_num(), reduction="none", beta=0.05)
    return (errors * ~wanted.isnan()).mean()
