"""The user's `simulation.function`, with whatever it raises or returns checked."""

import functools
import math
import threading
import time
import traceback
from collections.abc import Mapping
from contextlib import nullcontext
from dataclasses import replace
from typing import Any

from bo_tuner.config import StudyConfig
from bo_tuner.core import Fall, InputError, Outcome, Parameters, Termination, Trace
from bo_tuner.simulation.simulator import Simulator
from bo_tuner.simulation.time_limit import OvertimeError, time_limit
from bo_tuner.system import load_plugin

MOST_FEATURES = 1000
LEAST_PATIENCE, PATIENCE = 1.0, 30.0  # for a call at odd physics: s, and times the slowest call so far


_one_at_a_time = threading.Lock()  # a Dask worker may have threads, which the user's code does not expect


class FunctionSimulator(Simulator):
    """It imports the function when it first runs."""

    def __init__(self, config: StudyConfig) -> None:
        self._reference, self._folder = (config.simulation and config.simulation.function) or "", config.source.folder
        self._known = config.known
        self._key = f"{config.source.label}: simulation.function"
        self._timeout = config.simulation.timeout if config.simulation and config.unknowns else None
        self._middle = config.unknowns.decode([0.5] * len(config.unknowns))
        self._slowest: float | None = None

    @functools.cached_property
    def _function(self) -> Any:
        reference, key = self._reference, self._key
        if reference.startswith("__main__:"):
            raise InputError(f"{key}: worker processes cannot import {reference}; move it to a file of its own")
        with _one_at_a_time:
            function = load_plugin(reference, self._folder, key)
        if not callable(function):
            raise InputError(f"{key}: {reference} is not a function, but {function!r:.80}")
        return function

    def run(
        self, parameters: Parameters, seed: int, cut_off: float = math.inf, with_joints: bool = False
    ) -> Trace | Outcome:
        function, parameters = self._function, parameters | self._known
        try:
            with _one_at_a_time:
                returned = self._call(function, parameters, seed)
        except (Exception, SystemExit, OvertimeError) as error:
            place = traceback.extract_tb(error.__traceback__)[2 : -1 if isinstance(error, OvertimeError) else None]
            where = f" at {place[-1].filename}:{place[-1].lineno}" if place else ""
            cause = f"raised {type(error).__name__}: {error}{where}"
            raise self._error(cause, parameters, seed) from error
        try:
            return returned.checked() if isinstance(returned, Trace) else _outcome(returned)
        except InputError as error:
            raise self._error(f"returned {error}", parameters, seed) from None

    def _call(self, function: Any, parameters: Parameters, seed: int) -> Any:
        """Only the middle of the unknowns' ranges gets the whole timeout. It runs first, to time a call."""
        limit, is_middle = self._timeout, self._middle.items() <= parameters.items()
        if limit and not is_middle:
            while not self._slowest:
                self._call(function, parameters | self._middle, seed)
            limit = min(max(LEAST_PATIENCE, PATIENCE * self._slowest), limit)
        with time_limit(limit) if limit else nullcontext():
            began, returned = time.monotonic(), function(dict(parameters), seed)
        # The first call may compile.
        self._slowest = 0.0 if self._slowest is None else max(self._slowest, time.monotonic() - began)
        return returned

    def _error(self, cause: str, parameters: Parameters, seed: int) -> InputError:
        call = f"It was called as rollout({parameters!r:.2000}, {seed})"
        return InputError(f"{self._key}: {self._reference} {cause}\n{call}")


def _outcome(returned: Any) -> Outcome:
    if not isinstance(returned, Mapping) or not returned:
        raise InputError(f"{returned!r:.80}, where a Trace is needed, or a dict of cost, fell and features")
    if len(returned) > MOST_FEATURES:
        raise InputError(f"{len(returned)} values; the limit is {MOST_FEATURES}")
    features = dict(returned)
    cost, fell = features.pop("cost", None), features.pop("fell", False)
    outcome = Outcome.checked(cost, fell, features, Fall(Termination.REPORTED, "the simulator reported a fall"))
    if outcome.fell or outcome.cost is not None or "cost" not in returned:
        return outcome
    if cost is None:
        raise InputError("cost=None without fell=True")
    return replace(outcome, termination=Termination.REPORTED, reason=f"diverged: the cost is {cost}")
