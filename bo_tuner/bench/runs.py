"""One run of one method on one task, by the rules of a fair comparison."""

import functools
import hashlib
import itertools
import math
import time
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.bench.methods import CENTRE, make_method
from bo_tuner.bench.task import Task
from bo_tuner.core import Array, Prediction, Ranking, SimulationTable
from bo_tuner.optimize import History, Observation, Problem, Proposal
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
        unfit = np.array(self.details.get("unmet") or [False] * len(self.fell))
        ranking = Ranking(np.array(self.costs, dtype=float), np.array(self.fell), unfit)
        return math.inf if ranking.best is None else float(ranking.costs[ranking.best])

    @property
    def recommended_cost(self) -> float:
        """The mean over the fresh trials that succeeded; infinite if none did."""
        successes = [cost for cost in self.fresh_costs if cost is not None]
        return sum(successes) / len(successes) if successes else math.inf


class _Rig:
    """The plants of one run."""

    def __init__(self, task: Task, seed: int) -> None:
        self.task, self._space, self._seed = task, task.space, seed
        self.plants = {name: task.plant_under(seed, name) for name in task.objective.conditions or [None]}
        self._visits: Counter[bytes] = Counter()

    def trial(self, point: Array, condition: str | None) -> Observation:
        # The noise goes with the point, so two methods that try the same one get the same outcome.
        self._visits[visit := point.tobytes() + (condition or "").encode()] += 1
        noise = hashlib.sha256(f"{self._seed} {self._visits[visit]}".encode() + visit).digest()
        run = self._space.decode(point), int.from_bytes(noise[:4])
        trace = functools.cache(lambda: self.task.trace(self._seed, condition, *run))
        return Observation(point, self.plants[condition](*run), condition, trace=trace)


def _problem(task: Task, table: SimulationTable | None, seed: int) -> Problem:
    space, baseline = task.space, task.baseline(seed)
    space = space if baseline is None else replace(space, baseline=space.decode(baseline))
    return Problem(space, table, seed, task.trials, task.max_step, _rows(table, seed), baseline, task.objective)


def _trials(
    problem: Problem, method: str, rig: _Rig, carried: list[Observation], folder: Path = Path()
) -> Iterator[tuple[Observation, Prediction, float]]:
    """Each with what was predicted of it, and the CPU seconds that its proposal took."""
    space, strategy, history = problem.space, make_method(method, problem, folder, rig.task.study), list(carried)
    baseline = None if method == CENTRE else problem.baseline
    first = [] if baseline is None else [Proposal(baseline, condition=name) for name in rig.plants]
    for number in range(len(rig.plants) if method == CENTRE else problem.trials):
        began = time.process_time()
        proposal = first[number] if number < len(first) else strategy.propose(list(history))
        seconds = time.process_time() - began
        history.append(rig.trial(space.pull_in(space.snap(np.array(proposal.point, dtype=float))), proposal.condition))
        yield history[-1], proposal.prediction or Prediction(), seconds


def trials_of(task: Task, method: str, seed: int) -> list[Observation]:
    """Those of a run without a simulator."""
    return [trial for trial, *_ in _trials(_problem(task, None, seed), method, _Rig(task, seed), [])]


def run_once(
    task: Task,
    method: str,
    table: SimulationTable | None,
    seed: int,
    stop_at_success: bool = False,
    folder: Path = Path(),
) -> Run:
    """`seed` draws the plant's errors and the rows on offer, which all methods share, and seeds the method."""
    problem, rig = _problem(task, table, seed), _Rig(task, seed)
    space, objective, carried = problem.space, problem.objective, [] if method == CENTRE else task.carried(seed)
    history, predictions, seconds = [], [], []
    for trial, prediction, taken in _trials(problem, method, rig, carried, folder):
        history.append(trial)
        predictions.append(prediction)
        seconds.append(taken)
        if stop_at_success and not trial.fell:
            break

    def fresh_trials(count: int) -> list[list[Observation]]:
        best = None if stop_at_success or not task.fresh_trials else recommend(space, history[:count], objective)
        points = [history[best.index].point] * task.fresh_trials if best else []
        return [[rig.trial(point, name) for name in rig.plants] for point in points]

    def costs(fresh: list[list[Observation]]) -> list[float | None]:
        overall = (History.of(space, each, objective).by_point(objective) for each in fresh)
        return [None if each.fell[0] else _rounded(each.costs[0], 8) for each in overall]

    fresh = fresh_trials(len(history))
    details = task.details(seed, space, carried + history)
    if task.checkpoints:
        details["fresh_costs_after"] = {str(count): costs(fresh_trials(count)) for count in task.checkpoints}
        details["longest_proposal"] = round(max(seconds), 2)
    if objective.requirements:
        details["unmet"] = [bool(objective.unmet(each.outcome)) for each in history]
        details["fresh_unmet"] = [any(objective.unmet(one.outcome) for one in each) for each in fresh]
        details["unmet_chances"] = [_rounded(max(each.unmet_chances.values(), default=None), 3) for each in predictions]
    if objective.conditions:
        details["changes"] = sum(a.condition != b.condition for a, b in itertools.pairwise(history))
    return Run(
        seed=seed,
        trials=task.trials,
        stopped_at_success=stop_at_success,
        costs=[_rounded(each.cost, 8) for each in history],
        fell=[bool(each.fell) for each in history],
        fall_chances=[_rounded(each.fall_chance, 3) for each in predictions],
        fresh_costs=costs(fresh),
        proposal_seconds=round(sum(seconds) / len(history), 4),
        details=details,
    )


def _rows(table: SimulationTable | None, seed: int) -> np.ndarray | None:
    if table is None:
        return None
    count = math.ceil(SHARE_OF_ROWS * len(table))
    return np.sort(np.random.default_rng([seed, len(table)]).choice(len(table), count, replace=False))


def _rounded(number: float | None, digits: int) -> float | None:
    return None if number is None else float(f"{number:.{digits}g}")
