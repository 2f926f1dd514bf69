"""One run of one method on one task, by the rules of a fair comparison."""

import hashlib
import math
import time
from collections import Counter
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.bench.methods import CENTRE, make_method
from bo_tuner.bench.task import Task
from bo_tuner.core import Array, Outcome, Ranking, SimulationTable
from bo_tuner.optimize import Observation, Problem
from bo_tuner.optimize.gp import recommend

SHARE_OF_ROWS = 0.7  # as Rai et al. gave each run 35,000 of 50,000


@dataclass(frozen=True)
class Run:
    """Lists have an entry per trial. A cost is None for a fall that has none."""

    seed: int
    trials: int  # the budget
    stopped_at_success: bool
    costs: list[float | None]
    fell: list[bool]
    fall_chances: list[float | None]  # as predicted
    fresh_costs: list[float | None]  # of the recommendation; None where it fell
    proposal_seconds: float  # of CPU, on average
    details: dict[str, Any] = field(default_factory=dict)
    digest: str = ""  # of the task, the table and the method's code
    commit: str = ""

    @property
    def first_success(self) -> float:
        """The trial's number, from 1; infinite if none succeeded."""
        return self.fell.index(False) + 1 if False in self.fell else math.inf

    @property
    def best_cost(self) -> float:
        """Of the successes; infinite if there is none."""
        ranking = Ranking(np.array(self.costs, dtype=float), np.array(self.fell))
        return math.inf if ranking.best is None else float(ranking.costs[ranking.best])

    @property
    def recommended_cost(self) -> float:
        """The mean over the fresh trials that succeeded; infinite if none did."""
        successes = [cost for cost in self.fresh_costs if cost is not None]
        return sum(successes) / len(successes) if successes else math.inf


def run_once(
    task: Task,
    method: str,
    table: SimulationTable | None,
    seed: int,
    stop_at_success: bool = False,
    folder: Path = Path(),
) -> Run:
    """`seed` draws the plant's errors and the rows on offer, which all methods share, and seeds the method."""
    space, plant = task.space, task.plant(seed)
    strategy = make_method(method, Problem(space, table, seed, task.trials, task.max_step, _rows(table, seed)), folder)
    visits: Counter[bytes] = Counter()

    def trial(point: Array) -> Outcome:
        # The noise goes with the point, so two methods that try the same one get the same outcome.
        visits[point.tobytes()] += 1
        noise = hashlib.sha256(f"{seed} {visits[point.tobytes()]}".encode() + point.tobytes()).digest()
        return plant(space.decode(point), int.from_bytes(noise[:4]))

    history: list[Observation] = []
    chances, seconds = [], 0.0
    for _ in range(1 if method == CENTRE else task.trials):
        began = time.process_time()
        proposal = strategy.propose(list(history))
        seconds += time.process_time() - began
        point = space.snap(np.array(proposal.point, dtype=float))
        outcome = trial(point)
        history.append(Observation(point, outcome))
        chances.append(proposal.prediction.fall_chance if proposal.prediction else None)
        if stop_at_success and not outcome.fell:
            break
    best = None if stop_at_success or not task.fresh_trials else recommend(space, history)
    fresh = [trial(history[best.index].point) for _ in range(task.fresh_trials)] if best else []
    return Run(
        seed=seed,
        trials=task.trials,
        stopped_at_success=stop_at_success,
        costs=[_rounded(each.cost, 8) for each in history],
        fell=[bool(each.fell) for each in history],
        fall_chances=[_rounded(chance, 3) for chance in chances],
        fresh_costs=[None if each.fell else _rounded(each.cost, 8) for each in fresh],
        proposal_seconds=round(seconds / len(history), 4),
        details=task.details(seed, history),
    )


def _rows(table: SimulationTable | None, seed: int) -> np.ndarray | None:
    if table is None:
        return None
    count = math.ceil(SHARE_OF_ROWS * len(table))
    return np.sort(np.random.default_rng([seed, len(table)]).choice(len(table), count, replace=False))


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else float(f"{number:.{digits}g}")
