"""What a strategy is given, and what it answers. Points lie in the search space's unit cube."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Protocol

import numpy as np

from bo_tuner.core import Array, Indices, Objective, Outcome, Prediction, SearchSpace, SimulationTable, Trace
from bo_tuner.core.objective import MAX_RISK

IGNORED_PARAMETERS = (
    "The costs do not seem to depend on the parameters. Some controllers accept a value and never use it: "
    "if yours reads its parameters only when configured or activated, do that in trial.after_set."
)


@dataclass(frozen=True)
class Problem:
    """What stays the same through a study."""

    space: SearchSpace
    table: SimulationTable | None = None
    seed: int = 0
    trials: int = 20  # the budget
    max_step: float | None = None  # from the best trial, as a share of each parameter's range
    # A benchmark run's own share of the table. Only these rows are offered as trials; what is slow to learn
    # (a network, a sparse GP) is learnt once, from the whole table.
    rows: Indices | None = None
    baseline: Array | None = None  # a point; `max_step` counts from here until something has succeeded
    objective: Objective = Objective()
    max_risk: float = MAX_RISK  # by which a proposal's chance of a fall or a breach may exceed the best point's

    @property
    def offered_rows(self) -> Indices:
        """Those of the table that may be proposed."""
        return np.arange(len(self.table or ())) if self.rows is None else self.rows


@dataclass(frozen=True)
class Observation:
    """A counted trial. Its point, of shape (dimensions,), lies outside the cube if the bounds have since narrowed."""

    point: Array
    outcome: Outcome
    condition: str | None = None
    is_extra: bool = False  # outside the budget: carried, or a confirmation
    is_carried: bool = False  # it ran on another day, and perhaps on another robot
    trace: Callable[[], Trace | None] = field(default=lambda: None, repr=False, compare=False)  # reads it, if kept

    @property
    def cost(self) -> float | None:
        """None for a fall that has none."""
        return self.outcome.cost

    @property
    def fell(self) -> bool:
        """Whether it ended in any kind of fall."""
        return self.outcome.fell

    @property
    def metrics(self) -> Mapping[str, float]:
        """By name. A feature of the table has the same name here, if the trial measured it."""
        return self.outcome.metrics


@dataclass(frozen=True)
class Proposal:
    """The next point, of shape (dimensions,) and from 0 to 1, with what is expected of it and any word for the user."""

    point: Array
    prediction: Prediction | None = None
    advice: str = ""
    condition: str | None = None  # under which to run it, if the objective has conditions


class Strategy(Protocol):
    """Made once for a `Problem`, and asked for each trial."""

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        """The next trial, as a function of these arguments and the problem alone, so that a resumed study repeats.

        `pending` holds the points of trials that are still open, and `skipped` those never to be offered again.
        """
