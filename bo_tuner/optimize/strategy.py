"""What a strategy is given, and what it answers. Points lie in the search space's unit cube."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np
from numpy.typing import NDArray

from bo_tuner.core import Array, Prediction, SearchSpace, SimulationTable


@dataclass(frozen=True)
class Problem:
    space: SearchSpace
    table: SimulationTable | None = None
    seed: int = 0
    trials: int = 20
    max_step: float | None = None
    # A benchmark run's own share of the table. Only these rows are offered as trials; what is slow to learn
    # (a network, a sparse GP) is learnt once, from the whole table.
    rows: NDArray[np.intp] | None = None
    baseline: Array | None = None  # `max_step` counts from here until something has walked

    @property
    def offered_rows(self) -> NDArray[np.intp]:
        return np.arange(len(self.table or ())) if self.rows is None else self.rows


@dataclass(frozen=True)
class Observation:
    """A counted trial. Its point lies outside the cube if the bounds have since narrowed."""

    point: Array
    cost: float | None
    fell: bool = False
    metrics: Mapping[str, float] = field(default_factory=dict)


@dataclass(frozen=True)
class Proposal:
    point: Array
    prediction: Prediction | None = None
    advice: str = ""


class Strategy(Protocol):
    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        """The next trial, as a function of these arguments and the problem alone, so that a resumed study repeats.

        `pending` holds the points of trials that are still open, and `skipped` those never to be offered again.
        """
