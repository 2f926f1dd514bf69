"""The `cma` package's search: quiet, and with random numbers of its own."""

import warnings
from typing import Any

import numpy as np

from bo_tuner.core import Array

with warnings.catch_warnings():
    warnings.simplefilter("ignore")  # it warns of a missing matplotlib
    import cma


def new_search(mean: Array, step: float, rng: np.random.Generator, **options: Any) -> Any:
    """In two dimensions or more."""
    usual = {
        "seed": np.nan,  # any other value would seed NumPy's global generator
        "randn": lambda *shape: rng.standard_normal(shape),
        "verbose": -9,
        "maxstd": 0.5,
        "minstd": 1e-9,
        "CMA_mirrors": 0,
        "signals_filename": "",
    }
    return cma.CMAEvolutionStrategy(mean, step, usual | options)
