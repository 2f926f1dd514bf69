"""An exact BoTorch model over any GPyTorch kernel, by dense Cholesky.

With a few dozen trials and thousands of candidates, `SingleTaskGP` spends its time on lazy tensors and batch copies.
"""

import math
from typing import Any, NamedTuple

import numpy as np
import torch
from botorch.acquisition import LogExpectedImprovement
from botorch.models.model import Model
from gpytorch.constraints import Positive
from gpytorch.kernels import Kernel
from scipy.optimize import Bounds
from torch import Tensor

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize.acquisition_search import mutate
from bo_tuner.optimize.gp.hyperparameters import Loss, fit
from bo_tuner.optimize.proposal_context import ProposalContext

EVALUATIONS = 20
Z_90 = 1.645
# Of the logarithms, on standardised costs.
LENGTH_BOUNDS = (math.log(0.02), math.log(50.0))
VARIANCE_BOUNDS = (math.log(1e-2), math.log(1e3))
NOISE_BOUNDS = (math.log(1e-7), math.log(2.0))


class Marginals(NamedTuple):
    """The part of a posterior that BoTorch's analytic acquisition functions read."""

    mean: Tensor
    variance: Tensor


def log_lengths() -> dict[str, Any]:
    """Options for a kernel whose raw length scales are logarithms, and so start at length 1."""
    return {"lengthscale_constraint": Positive(transform=torch.exp, inv_transform=torch.log)}


class DenseGp(Model):
    """Starts as in Rai's appendix: mean 0, signal variance 1, noise deviation 0.1, and the kernel as it is given.

    The kernel has variance 1 and `log_lengths()`.
    """

    num_outputs = 1

    def __init__(self, kernel: Kernel, inputs: Tensor, costs: Array, noise: float = 0.01) -> None:
        super().__init__()
        self.kernel, self.inputs, self.costs = kernel.double(), inputs, torch.as_tensor(costs)
        self.offset, self.scale, self.mean, self.variance, self.noise = 0.0, 1.0, 0.0, 1.0, noise
        self.fitted = False
        self._condition()

    def fit(self) -> None:
        """Maximum marginal likelihood, on standardised costs, which changes the start but not the optimum."""
        self.offset, self.scale = float(self.costs.mean()), float(self.costs.std(correction=0))
        self.scale = self.scale or abs(self.offset) or 1.0
        lengths = self.kernel.raw_lengthscale.detach().numpy().ravel()
        limits = np.array([(-10.0, 10.0), VARIANCE_BOUNDS, NOISE_BOUNDS, *[LENGTH_BOUNDS] * len(lengths)])
        start = np.concatenate([[0.0, 0.0, math.log(self.noise)], lengths])
        self._set(fit(self.loss, len(self.costs), start, Bounds(*limits.T), EVALUATIONS))
        self.fitted = True
        self._condition()

    def loss(self, count: int) -> Loss:
        """The negative log marginal likelihood per trial of: mean, log variance, log noise, log length scales."""
        inputs, targets = self.inputs[:count], ((self.costs - self.offset) / self.scale)[:count]

        def evaluate(values: Array) -> tuple[float, Array]:
            self._set(values)
            with torch.enable_grad():
                gram = self.variance * self.kernel.forward(inputs, inputs)
            factor = torch.linalg.cholesky(gram.detach() + self.noise * torch.eye(count, dtype=gram.dtype))
            precision, residual = torch.cholesky_inverse(factor), targets - self.mean
            weights = precision @ residual
            slope = (precision - torch.outer(weights, weights)) / 2
            by_length = torch.autograd.grad(gram, self.kernel.raw_lengthscale, slope)[0].ravel()
            scalars = torch.stack([-weights.sum(), (slope * gram.detach()).sum(), self.noise * slope.trace()])
            value = residual @ weights / 2 + factor.diagonal().log().sum()
            return float(value) / count, torch.cat([scalars, by_length]).numpy() / count

        return evaluate

    def expect(self, inputs: Tensor) -> None:
        """Take it that open trials will come out as predicted, but no better than the best so far."""
        if len(inputs):
            expected = self.posterior(inputs).mean.ravel().clamp(min=self.costs.min())
            self.inputs, self.costs = torch.cat([self.inputs, inputs]), torch.cat([self.costs, expected])
            self._condition()

    def posterior(self, X: Tensor, *_: Any, **__: Any) -> Marginals:
        with torch.no_grad():
            cross = self.kernel.forward(X.reshape(-1, X.shape[-1]), self.inputs)
        whitened = cross @ (self.variance * self._whitener.T)
        mean = self.offset + self.scale * (self.mean + whitened @ self._whitened)
        variance = self.scale**2 * (self.variance - whitened.square().sum(-1)).clamp(min=1e-12)
        return Marginals(mean.reshape(*X.shape[:-1], 1), variance.reshape(*X.shape[:-1], 1))

    def left_out(self) -> Array:
        """Each cost as predicted from all the others."""
        errors = self._whitener.T @ self._whitened / self._whitener.square().sum(0)
        return np.asarray(self.costs - self.scale * errors)

    def prediction(self, inputs: Tensor, prior_mean: float = 0.0) -> Prediction | None:
        """None before the fit, when the model's scale has nothing to do with the costs."""
        if not self.fitted:
            return None
        mean, variance = (float(value) for value in self.posterior(inputs))
        width = Z_90 * math.sqrt(variance + self.scale**2 * self.noise)
        return Prediction(prior_mean + mean, prior_mean + mean - width, prior_mean + mean + width)

    def _set(self, values: Array) -> None:
        self.mean, self.variance, self.noise = float(values[0]), math.exp(values[1]), math.exp(values[2])
        self.kernel.raw_lengthscale.data = torch.tensor(values[None, 3:])

    @torch.no_grad()
    def _condition(self) -> None:
        identity = torch.eye(len(self.costs), dtype=torch.float64)
        gram = self.variance * self.kernel.forward(self.inputs, self.inputs) + self.noise * identity
        factor, failed = torch.linalg.cholesky_ex(gram)
        if failed:
            factor = torch.linalg.cholesky(gram + 1e-3 * self.variance * identity)
        self._whitener = torch.linalg.solve_triangular(factor, identity, upper=False)
        self._whitened = self._whitener @ ((self.costs - self.offset) / self.scale - self.mean)


RANDOM_STARTS = 512
NEARBY_STARTS = 128


def paper_model(kernel: Kernel, inputs: Tensor, costs: Array, succeeded: bool) -> DenseGp:
    """The hyperparameters are learnt only once something has walked."""
    model = DenseGp(kernel, inputs, costs)
    if succeeded and len(costs) > 1:
        model.fit()
    return model


def expected_improvement(model: DenseGp, inputs: Tensor, best: float | Array) -> Array:
    """Its logarithm, which has the same maximum and does not round to zero. `best` may differ by candidate."""
    threshold = torch.as_tensor(best, dtype=torch.float64).reshape(-1, 1)
    acquisition = LogExpectedImprovement(model, threshold, maximize=False)
    return np.asarray(acquisition(inputs.unsqueeze(-2)))


def starts(context: ProposalContext) -> Array:
    """Where a search of the whole box begins."""
    trials = context.trials.modelled
    nearby = mutate(context, trials.points[trials.order[:3]], 0.05, NEARBY_STARTS)
    return np.vstack([context.random_points(RANDOM_STARTS), nearby])
