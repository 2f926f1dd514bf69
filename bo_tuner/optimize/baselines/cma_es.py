"""CMA-ES, from the `cma` package, one trial at a time."""

import warnings

import numpy as np
from scipy.stats import rankdata

from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, History, Problem, Proposal, ProposalContext
from bo_tuner.optimize.evolution import new_search

FIRST_STEP = 0.2  # of the range, as COCO's experiments with `cma` have it


class Evolution:
    """Each full population of trials is one generation. The state is a function of the trials, kept for speed."""

    _told: History | None

    def __init__(self, mean: Array, step: float, seed: int) -> None:
        # `cma` does not support one dimension, so that case gets a second one that does nothing.
        self._width, self._mean, self._step, self._seed = len(mean), np.resize(mean, max(len(mean), 2)), step, seed
        self._restart()

    def propose(self, context: ProposalContext, trials: History) -> Proposal:
        size = self._search.popsize
        if self._told and not _same(trials[: len(self._told)], self._told):
            self._restart()
        self._told = self._told or trials[:0]
        while (told := len(self._told)) + size <= len(trials):
            generation = trials[told : told + size]
            solutions = np.hstack([generation.points, self._population[:, self._width :]])
            with warnings.catch_warnings():
                warnings.simplefilter("ignore")  # flat fitness, as when all fell alike
                self._search.tell(list(solutions), list(rankdata(generation.penalised)), check_points=True)
            self._told = trials[: told + size]
            self._ask()
        place = len(trials) - len(self._told) + len(context.pending)
        spread = np.maximum(self._search.stds[: self._width], 1e-4)
        further = self._search.mean[: self._width] + spread * context.rng.standard_normal((32, self._width))
        candidates = np.vstack([self._population[place:, : self._width], further])
        mirrored = 1 - np.abs(candidates % 2 - 1)
        return Proposal(context.choose(context.allowed(mirrored)))

    def _restart(self) -> None:
        self._search = new_search(self._mean, self._step, np.random.default_rng(self._seed))
        self._told = None
        self._ask()

    def _ask(self) -> None:
        self._population = np.array(self._search.ask())


def _same(one: History, other: History) -> bool:
    return (
        np.array_equal(one.points, other.points)
        and np.array_equal(one.costs, other.costs, equal_nan=True)
        and np.array_equal([one.fell, one.unfit], [other.fell, other.unfit])
    )


class CmaEs(BaseStrategy):
    """Starts at the centre of the box, with the package's default population."""

    def __init__(self, problem: Problem) -> None:
        super().__init__(problem)
        self._evolution = Evolution(np.full(len(problem.space), 0.5), FIRST_STEP, problem.seed)

    def decide(self, context: ProposalContext) -> Proposal:
        return self._evolution.propose(context, context.trials)
