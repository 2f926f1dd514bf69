"""Careful optimisers that start at the baseline. Both step in the coordinates that `auto` does, which suit gains."""

import cma
import numpy as np

from bo_tuner.bench.tuning.tasks import FALL_COST
from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext
from bo_tuner.optimize.acquisition_search import mutate
from bo_tuner.optimize.gp.covariance import LogNormal, Matern
from bo_tuner.optimize.gp.exact import GaussianProcess

CANDIDATES = 2048
POPULATION = 4  # the default one would leave two or three generations
CONFIDENCE = 2.0  # deviations, as in Berkenkamp et al. (2016)
# Of the cost's logarithm.
DEVIATION, NOISE, SAFE_RISE = 0.3, 0.04, 0.4


class SmallStepCmaEs(BaseStrategy):
    """`step` is a share of a stretched range."""

    def __init__(self, problem: Problem, step: float) -> None:
        super().__init__(problem)
        width, rng = len(problem.space), np.random.default_rng(problem.seed)
        options = {"popsize": POPULATION, "seed": np.nan, "randn": lambda *shape: rng.standard_normal(shape)}
        self._search = cma.CMAEvolutionStrategy(np.zeros(width), step, options | {"verbose": -9})
        self._population: list[Array] = []

    def decide(self, context: ProposalContext) -> Proposal:
        place = (context.number - 1) % POPULATION
        if not place:
            if self._population:
                self._search.tell(self._population, list(context.trials.penalised[-POPULATION:]))
            self._population = self._search.ask()
        return Proposal(context.allowed(context.stretch.inverse(self._population[place])))


class SafeOpt(BaseStrategy):
    """Sui et al. (2015), with a fixed kernel. A cost up to half above the baseline's is safe, and a fall is not.

    Of the safe points it takes the most hopeful one, where the paper takes the most uncertain.
    """

    def __init__(self, problem: Problem, length: float) -> None:
        super().__init__(problem)
        width = len(problem.space)
        self._length = length * np.sqrt(width)
        self._kernel = Matern(slice(0, width), LogNormal(DEVIATION**2), LogNormal(self._length))

    def decide(self, context: ProposalContext) -> Proposal:
        trials, stretch = context.trials, context.stretch
        first = trials.successes.costs[0] if len(trials.successes) else 1.0
        rises = np.log(np.where(trials.fell, FALL_COST, trials.costs / first))
        process = GaussianProcess(self._kernel, stretch(trials.points), rises, np.full(len(rises), NOISE**2))
        steps = self._length * context.rng.uniform(0.0, 0.5, (CANDIDATES, 1)) / np.sqrt(len(context.space))
        points = context.allowed(mutate(context, trials.points[trials.order[:5]], steps, CANDIDATES))
        mean, variance = process.predict(stretch(points))
        low, high = mean - CONFIDENCE * np.sqrt(variance), mean + CONFIDENCE * np.sqrt(variance)
        return Proposal(context.choose(points, np.where(high <= SAFE_RISE, -low, -1e3 - high)))
