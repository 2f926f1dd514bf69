"""Fits hyperparameters by L-BFGS-B and autograd, so that a failure costs no trial."""

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from scipy.optimize import Bounds, minimize
from torch import Tensor

from bo_tuner.core import Array
from bo_tuner.system import log

Loss = Callable[[], Tensor]
Losses = Callable[[int], Loss]  # gives that of the first n trials

EARLIER_FITS_TRIED = 2
# The gradient at which a fit stops. Under a standard normal prior, that is about as many deviations from the optimum.
TOLERANCE, TOLERANCE_WITH_PRIOR = 0.01, 0.25


def fit(parameters: Sequence[Tensor], losses: Losses, count: int, bounds: Bounds, steps: int, prior: bool) -> None:
    """Set `parameters` to minimise the loss on `count` trials, in about `steps` evaluations or fewer.

    With `prior`, they are standard normal. If the fit fails, it is made to the trials before, and at last not at all.
    """
    flat = torch.cat([parameter.detach().ravel() for parameter in parameters])
    torch.nn.utils.vector_to_parameters(flat, parameters)  # which makes them views of it
    values, start, found = flat.numpy(), flat.numpy().copy(), None
    options = {"maxfun": steps, "maxiter": steps, "ftol": 1e-4, "gtol": TOLERANCE_WITH_PRIOR if prior else TOLERANCE}

    def evaluate(tried: Array) -> tuple[float, Array]:
        values[:] = tried
        value = loss()
        gradient = np.concatenate([part.numpy().ravel() for part in torch.autograd.grad(value, parameters)])
        return value.item() + prior * tried @ tried / 2, gradient + prior * tried

    for parameter in parameters:
        parameter.requires_grad_(True)
    for used in range(count, max(count - EARLIER_FITS_TRIED - 1, 0), -1):
        with torch.enable_grad():
            loss = losses(used)
            if (found := _minimise(evaluate, start, bounds, options)) is not None:
                break
        log.debug("the model could not be fitted to %d trials; it keeps its earlier hyperparameters", used)
    values[:] = start if found is None else found
    for parameter in parameters:
        parameter.requires_grad_(False)


def _minimise(loss: Callable[[Array], Any], start: Array, bounds: Bounds, options: dict[str, float]) -> Array | None:
    best, lowest = None, np.inf

    def guarded(values: Array) -> tuple[float, Array]:
        nonlocal best, lowest
        value, gradient = loss(values)
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            # A finite wall makes the line search step back, where an infinite one would end it.
            return min(lowest, 1e6) + 1e3, np.zeros_like(values)
        if value < lowest:
            best, lowest = values.copy(), value
        return value, gradient

    minimize(guarded, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return best
