"""The user's `simulation.function`, with whatever it raises or returns checked."""

import math
import traceback
from collections.abc import Mapping
from typing import Any

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Outcome, Parameters, Trace
from bo_tuner.system import load_plugin

MOST_FEATURES = 1000


class FunctionSimulator:
    def __init__(self, config: StudyConfig) -> None:
        assert config.simulation
        assert config.simulation.function
        reference, key = config.simulation.function, f"{config.source.label}: simulation.function"
        if reference.startswith("__main__:"):
            raise InputError(f"{key}: worker processes cannot import {reference}; move it to a file of its own")
        self._function = load_plugin(reference, config.source.folder, key)
        self._name = f"{key}: {reference}"
        if not callable(self._function):
            raise InputError(f"{self._name} is not a function, but {self._function!r:.80}")

    def run(self, parameters: Parameters, seed: int) -> Trace | Outcome:
        try:
            returned = self._function(dict(parameters), seed)
        except (Exception, SystemExit) as error:
            place = traceback.extract_tb(error.__traceback__)[1:]
            where = f" at {place[-1].filename}:{place[-1].lineno}" if place else ""
            cause = f"raised {type(error).__name__}: {error}{where}"
            raise self._error(cause, parameters, seed) from error
        try:
            return _checked_trace(returned) if isinstance(returned, Trace) else _outcome(returned)
        except InputError as error:
            raise self._error(f"returned {error}", parameters, seed) from None

    def _error(self, cause: str, parameters: Parameters, seed: int) -> InputError:
        return InputError(f"{self._name} {cause}\nIt was called as rollout({parameters!r:.2000}, {seed})")


def _checked_trace(trace: Trace) -> Trace:
    if not any(len(signal.time) for signal in trace.values()):
        raise InputError("a Trace with no samples")
    for name, (time, _) in trace.items():
        if not np.isfinite(time).all() or (np.diff(time) < 0).any():
            raise InputError(f"a Trace in which the stamps of '{name}' are not finite and ascending")
    return trace


def _outcome(returned: Any) -> Outcome:
    if not isinstance(returned, Mapping) or not returned:
        raise InputError(f"{returned!r:.80}, where a Trace is needed, or a dict of cost, fell and features")
    if len(returned) > MOST_FEATURES:
        raise InputError(f"{len(returned)} values; the limit is {MOST_FEATURES}")
    numbers = {str(name): _number(name, value) for name, value in returned.items()}
    fell = numbers.pop("fell", 0.0)
    if fell not in (0.0, 1.0):
        raise InputError(f"fell={returned['fell']!r:.80}, which is neither true nor false")
    cost = numbers.pop("cost", None)
    reason = "the simulator reported a fall" if fell else ""
    if cost is not None and not math.isfinite(cost):
        if returned["cost"] is None and not fell:
            raise InputError("cost=None without fell=True")
        cost, reason = None, reason or f"diverged: the cost is {cost}"
    features = {name: value for name, value in numbers.items() if math.isfinite(value)}
    return Outcome(cost, bool(reason), features, reason)


def _number(name: Any, value: Any) -> float:
    if value is None:
        return math.nan
    try:
        if not isinstance(value, str | bytes) and np.ndim(value) == 0:
            return float(value)
    except (TypeError, ValueError, OverflowError):
        pass
    raise InputError(f"{name}={value!r:.80}, which is not one number")
