"""Other libraries' optimisers, set up as a sensible user would.

Falls reach them as penalty costs, and requirements as outcome constraints.
Their random start is short, and with a simulator it is its best rows.
"""

import logging
import warnings
from abc import abstractmethod
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import torch
from botorch.acquisition import qLogNoisyExpectedImprovement
from botorch.exceptions import ModelFittingError
from botorch.fit import fit_gpytorch_mll
from botorch.models import SingleTaskGP
from botorch.optim import optimize_acqf
from gpytorch.mlls import ExactMarginalLogLikelihood
from scipy.stats import qmc

from bo_tuner.bench.libraries import library
from bo_tuner.core import Array
from bo_tuner.optimize import BaseStrategy, Problem, Proposal, ProposalContext
from bo_tuner.optimize.baselines.designs import SimulatorRanking

FIRST_TRIALS = 5


class Peer(BaseStrategy):
    """Its first trials are common to all peers, and `suggest` gives the rest."""

    def __init__(self, problem: Problem, first_trials: int = FIRST_TRIALS) -> None:
        super().__init__(problem)
        self.first_trials = first_trials
        informed = problem.table is not None and problem.table.cost is not None
        self._ranking = SimulatorRanking(problem) if informed else None
        self._design = qmc.Sobol(len(problem.space), seed=problem.seed).random(8)
        self.names = [f"x{index}" for index in range(len(problem.space))]

    def decide(self, context: ProposalContext) -> Proposal:
        if context.number < self.first_trials:
            if self._ranking:
                return self._ranking.decide(context)
            return Proposal(context.allowed(self._design[context.number]))
        with warnings.catch_warnings(), torch.random.fork_rng(devices=[]):
            warnings.simplefilter("ignore")
            torch.manual_seed(int(context.rng.integers(2**31)))
            trials = context.trials
            costs = replace(trials, unfit=np.zeros_like(trials.unfit)).penalised
            # A fall must not pass for a trial that kept its requirements by ending early.
            worst = np.nanmax(np.abs(trials.excess), axis=0, initial=1e-6)
            excess = np.where(
                np.isnan(trials.excess) | (trials.fell[:, None] & (trials.excess <= 0)), worst, trials.excess
            )
            named = [{f"excess{index}": value for index, value in enumerate(row)} for row in excess.tolist()]
            point = self.suggest(np.clip(trials.points, 0, 1), costs, named)
        return Proposal(context.allowed(point))

    @abstractmethod
    def suggest(self, points: Array, costs: Array, excesses: Sequence[dict[str, float]]) -> Array:
        """All trials are passed each time, since the penalty of a fall without a cost follows the successes' costs."""

    def named(self, point: Array) -> dict[str, float]:
        return dict(zip(self.names, point.tolist(), strict=True))


class Optuna(Peer):
    """`GPSampler`."""

    def __init__(self, problem: Problem, first_trials: int = FIRST_TRIALS) -> None:
        super().__init__(problem, first_trials)
        self._optuna = library("optuna")
        self._optuna.logging.set_verbosity(logging.ERROR)
        self._sampler = self._optuna.samplers.GPSampler(seed=problem.seed, n_startup_trials=first_trials)
        self._box = dict.fromkeys(self.names, self._optuna.distributions.FloatDistribution(0.0, 1.0))

    def suggest(self, points: Array, costs: Array, excesses: Sequence[dict[str, float]]) -> Array:
        study = self._optuna.create_study(sampler=self._sampler)
        study.add_trials(
            self._optuna.trial.create_trial(
                params=self.named(point), distributions=self._box, value=float(cost), constraints=excess
            )
            for point, cost, excess in zip(points, costs, excesses, strict=True)
        )
        chosen = study.ask(self._box).params
        return np.array([chosen[name] for name in self.names])


class StockBoTorch(Peer):
    """`SingleTaskGP` with its default priors, and log noisy expected improvement."""

    def suggest(self, points: Array, costs: Array, excesses: Sequence[dict[str, float]]) -> Array:
        inputs = torch.as_tensor(points)
        model = SingleTaskGP(inputs, -torch.as_tensor(costs)[:, None])
        try:
            fit_gpytorch_mll(ExactMarginalLogLikelihood(model.likelihood, model))
        except ModelFittingError:
            model.eval()
        box = torch.tensor([[0.0], [1.0]], dtype=inputs.dtype).expand(2, inputs.shape[1])
        best, _ = optimize_acqf(qLogNoisyExpectedImprovement(model, inputs), box, q=1, num_restarts=10, raw_samples=512)
        return np.asarray(best[0].detach())


class Ax(Peer):
    """`Client`, with its default generation strategy."""

    def __init__(self, problem: Problem, first_trials: int = FIRST_TRIALS) -> None:
        super().__init__(problem, first_trials)
        self._ax = library("ax")
        library("ax.utils.common.logger").set_ax_logger_levels(logging.ERROR)

    def suggest(self, points: Array, costs: Array, excesses: Sequence[dict[str, float]]) -> Array:
        client = self._ax.Client(random_seed=self.problem.seed + len(costs))
        client.configure_experiment([self._ax.RangeParameterConfig(name, (0.0, 1.0), "float") for name in self.names])
        client.configure_optimization(objective="-cost", outcome_constraints=[f"{name} <= 0" for name in excesses[0]])
        client.configure_generation_strategy(initialization_budget=self.first_trials, initialize_with_center=False)
        for point, cost, excess in zip(points, costs, excesses, strict=True):
            client.complete_trial(client.attach_trial(self.named(point)), {"cost": float(cost), **excess})
        (chosen,) = client.get_next_trials(max_trials=1).values()
        return np.array([chosen[name] for name in self.names])
