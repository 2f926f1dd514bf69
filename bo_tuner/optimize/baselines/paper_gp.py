"""The papers' model: one Gaussian process over successes and falls alike, for BoTorch's acquisition functions."""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.models.model import Model
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel, ScaleKernel
from scipy.optimize import Bounds
from torch import Tensor

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize import History, ProposalContext
from bo_tuner.optimize.acquisition_search import mutate
from bo_tuner.optimize.gp import GaussianProcess, Loss, fit

EVALUATIONS = 20
Z_90 = 1.645
# Of the logarithms, on standardised costs.
LENGTH_BOUNDS = (math.log(0.02), math.log(50.0))
VARIANCE_BOUNDS = (math.log(1e-2), math.log(1e3))
NOISE_BOUNDS = (math.log(1e-7), math.log(2.0))
RANDOM_STARTS, NEARBY_STARTS = 512, 128


class Marginals(NamedTuple):
    """The part of a posterior that BoTorch's analytic acquisition functions read."""

    mean: Tensor
    variance: Tensor


def log_lengths() -> dict[str, Any]:
    """Options for a kernel whose raw length scales are logarithms, and so start at length 1."""
    return {"lengthscale_constraint": _logarithmic()}


def _logarithmic() -> Positive:
    return Positive(transform=torch.exp, inv_transform=torch.log)


class PaperGp(Model):
    """Starts as in Rai's appendix: mean 0, signal variance 1, noise deviation 0.1, and the kernel as it is given.

    The kernel has variance 1 and `log_lengths()`. With `fitted`, all are set by maximum marginal likelihood, on
    standardised costs, which changes the start but not the optimum.
    """

    num_outputs = 1

    def __init__(self, kernel: Kernel, inputs: Tensor, costs: Array, fitted: bool, noise: float = 0.01) -> None:
        super().__init__()
        self._inputs, self.costs, self.fitted = inputs, costs, fitted
        self.offset = float(costs.mean()) if fitted else 0.0
        self.scale = (float(costs.std()) or abs(self.offset) or 1.0) if fitted else 1.0
        self._kernel = ScaleKernel(kernel, outputscale_constraint=_logarithmic()).double().requires_grad_(False)
        self._mean, self._log_noise = (torch.tensor(value, dtype=torch.float64) for value in (0.0, math.log(noise)))
        if fitted:
            limits = [(-10.0, 10.0), VARIANCE_BOUNDS, NOISE_BOUNDS, *[LENGTH_BOUNDS] * kernel.raw_lengthscale.numel()]
            parameters = [self._mean, self._kernel.raw_outputscale, self._log_noise, kernel.raw_lengthscale]
            fit(parameters, self._loss_of_first, len(costs), Bounds(*np.transpose(limits)), EVALUATIONS, prior=False)
        self.process = self._conditioned(len(costs))
        self.variance, self.noise = self._kernel.outputscale.item(), self._log_noise.exp().item()

    def expect(self, inputs: Tensor) -> None:
        """Take it that open trials will come out as predicted, but no better than the best so far."""
        if len(inputs):
            least = (self.costs.min() - self.offset) / self.scale - self._mean.item()
            expected = np.maximum(self.process.predict(inputs)[0], least)
            self.process = self.process.given(inputs, expected, np.full(len(inputs), self.noise))

    def posterior(self, X: Tensor, *_: Any, **__: Any) -> Marginals:
        mean, variance = self.process.predict(X.reshape(-1, X.shape[-1]))
        moments = (self.offset + self.scale * (self._mean.item() + mean), self.scale**2 * variance)
        return Marginals(*(torch.as_tensor(moment).reshape(*X.shape[:-1], 1) for moment in moments))

    def log_expected_improvement(self, inputs: Tensor, best: float | Array) -> Array:
        """The logarithm has the same maximum, and does not round to zero. `best` may differ by candidate."""
        threshold = torch.as_tensor(best, dtype=torch.float64).reshape(-1, 1)
        return np.asarray(LogExpectedImprovement(self, threshold, maximize=False)(inputs.unsqueeze(-2)))

    def prediction(self, inputs: Tensor, prior_mean: float = 0.0) -> Prediction | None:
        """Of one point. None without a fit, when the model's scale has nothing to do with the costs."""
        mean, variance = (float(value) for value in self.posterior(inputs))
        cost, width = prior_mean + mean, Z_90 * math.sqrt(variance + self.scale**2 * self.noise)
        return Prediction(cost, cost - width, cost + width) if self.fitted else None

    def _conditioned(self, count: int) -> GaussianProcess:
        targets = torch.as_tensor((self.costs[:count] - self.offset) / self.scale) - self._mean
        return GaussianProcess(self._kernel, self._inputs[:count], targets, self._log_noise.exp().expand(count))

    def _loss_of_first(self, count: int) -> Loss:
        return lambda: self._conditioned(count).negative_log_evidence() / count


def is_time_to_fit(trials: History) -> bool:
    """Rai's hyperparameters are learnt only once something has succeeded."""
    return len(trials) > 1 and not trials.fell.all()


def starts(context: ProposalContext) -> Array:
    """Where a search of the whole box begins."""
    trials = context.trials.modelled
    nearby = mutate(context, trials.points[trials.order[:3]], 0.05, NEARBY_STARTS)
    return np.vstack([context.random_points(RANDOM_STARTS), nearby])
