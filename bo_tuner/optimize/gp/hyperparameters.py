"""Fits hyperparameters so that a failure costs no trial."""

from collections.abc import Callable

import numpy as np
from scipy.optimize import Bounds, minimize

from bo_tuner.core import Array
from bo_tuner.system import log

Loss = Callable[[Array], tuple[float, Array]]

EARLIER_FITS_TRIED = 2
# torch reports a failed factorisation as a RuntimeError.
NUMERICAL_FAILURES = (np.linalg.LinAlgError, ArithmeticError, RuntimeError, ValueError)


def fit(loss_of_first: Callable[[int], Loss], count: int, start: Array, bounds: Bounds, evaluations: int) -> Array:
    """The hyperparameters for `count` trials. If that fit fails, those of the trials before, and at last `start`.

    `loss_of_first(n)` gives the loss on the first n trials, with its gradient.
    """
    for used in range(count, max(count - EARLIER_FITS_TRIED - 1, 0), -1):
        if (found := _minimise(loss_of_first(used), start, bounds, evaluations)) is not None:
            return found
        log.debug("the model could not be fitted to %d trials; it keeps its earlier hyperparameters", used)
    return start


def _minimise(loss: Loss, start: Array, bounds: Bounds, evaluations: int) -> Array | None:
    best, lowest = None, np.inf

    def guarded(values: Array) -> tuple[float, Array]:
        nonlocal best, lowest
        try:
            value, gradient = loss(values)
        except NUMERICAL_FAILURES:
            value, gradient = np.nan, values
        if not (np.isfinite(value) and np.isfinite(gradient).all()):
            # A finite wall makes the line search step back, where an infinite one would end it.
            return min(lowest, 1e6) + 1e3, np.zeros_like(values)
        if value < lowest:
            best, lowest = values.copy(), value
        return value, gradient

    options = {"maxfun": evaluations, "maxiter": evaluations, "ftol": 1e-4, "gtol": 1e-2}
    minimize(guarded, start, jac=True, method="L-BFGS-B", bounds=bounds, options=options)
    return best
