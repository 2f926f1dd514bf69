"""Conditions for a strategy that knows none: each of its points runs under all of them."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.core import Array
from bo_tuner.core.objective import distinct
from bo_tuner.optimize.history import History
from bo_tuner.optimize.proposal_context import SAME_POINT
from bo_tuner.optimize.strategy import Observation, Problem, Proposal, Strategy


def under_every_condition(problem: Problem, make: Callable[[Problem], Strategy]) -> Strategy:
    return EveryCondition(problem, make) if problem.objective.conditions else make(problem)


class EveryCondition:
    """A point begins under the condition that is set up, and goes no further once it has failed under one."""

    def __init__(self, problem: Problem, make: Callable[[Problem], Strategy]) -> None:
        self._space, self._objective = problem.space, problem.objective
        points = -(-problem.trials // self._objective.condition_count)
        self._strategy = make(replace(problem, trials=points, objective=replace(self._objective, conditions=())))

    def propose(
        self, history: Sequence[Observation], pending: Sequence[Array] = (), skipped: Sequence[Array] = ()
    ) -> Proposal:
        names, trials = self._objective.conditions, History.of(self._space, history, self._objective)
        present = int(trials.conditions[-1]) if history else 0
        waiting = np.reshape(pending, (-1, len(self._space)))
        points, judged, begun = np.vstack([trials.points, waiting]), [], []
        for point in points[distinct(points)[0]]:
            runs = np.flatnonzero((trials.points == point).all(axis=1))
            own = [history[index] for index in runs.tolist()]
            lacking = sorted(trials.lacking(point, self._objective), key=lambda index: index != present)
            if len(runs) and (not lacking or trials.failed[runs].any()):
                judged.append(self._judged(own, trials[runs]))
            elif self._is_to_finish(point, own, skipped):
                begun.append(point)
                if lacking := lacking[np.count_nonzero((waiting == point).all(axis=1)) :]:
                    return Proposal(point, condition=names[lacking[0]])
        proposal = self._strategy.propose(judged, begun, skipped)
        return replace(proposal, prediction=None, condition=names[present])  # it is of no one condition

    def _judged(self, runs: Sequence[Observation], trials: History) -> Observation:
        """The point's worst trial, with its cost over the conditions."""
        worst = runs[trials.order[-1]]
        cost = worst.cost if worst.fell else float(trials.by_point(self._objective).costs[0])
        return Observation(worst.point, replace(worst.outcome, cost=cost))

    def _is_to_finish(self, point: Array, runs: Sequence[Observation], skipped: Sequence[Array]) -> bool:
        is_allowed = np.array_equal(point, self._space.snap(point)) and self._space.feasible(point)
        is_skipped = any(np.abs(point - other).max() < SAME_POINT for other in skipped)
        return bool(is_allowed) and not is_skipped and not (runs and all(run.is_extra for run in runs))
