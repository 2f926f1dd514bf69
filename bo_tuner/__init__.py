"""Tune a robot's controller by Bayesian optimisation, in few trials and few falls."""

import importlib
from typing import TYPE_CHECKING, Any

from bo_tuner.core import BoTunerError, InputError, Trace, Trial

if TYPE_CHECKING:
    from bo_tuner.study.study import Study
    from bo_tuner.study.traces import read_trace

__version__ = "0.1.0"
__all__ = ["BoTunerError", "InputError", "Study", "Trace", "Trial", "read_trace"]


def __getattr__(name: str) -> Any:
    # Lazy, so that the real-time nodes can import this package and stay small.
    if module := {"Study": "study", "read_trace": "traces"}.get(name):
        return getattr(importlib.import_module(f"bo_tuner.study.{module}"), name)
    raise AttributeError(f"module 'bo_tuner' has no attribute {name!r}")
