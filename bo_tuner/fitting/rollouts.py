"""Batches of a twin's rollouts, on workers or in this process. One that fails gives None."""

import functools
import math
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from bo_tuner.core import Array, BoTunerError, Outcome, Parameters, Trace
from bo_tuner.fitting.target import Target, Targets
from bo_tuner.fitting.twin import Physics, Twin
from bo_tuner.simulation.time_limit import OvertimeError
from bo_tuner.simulation.workers import Workers

LARGEST_CHUNK = 16  # rollouts; progress is shown and an interruption noticed between chunks
LARGEST_CHUNK_HERE = 256
MOST_HANGS = 12


class FitError(BoTunerError):
    """The simulator cannot be fitted for now. The study goes on without."""


class Foretelling(NamedTuple):
    """The arguments of `Twin.foretell`."""

    parameters: Parameters
    member: Sequence[Physics]
    condition: str | None
    seed: int


class _Failure(NamedTuple):
    message: str
    hung: bool


class Rollouts:
    """For one proposal. `advance(count)` hears of each chunk, and may raise to end it all."""

    def __init__(self, twin: Twin, workers: Workers | None, advance: Callable[[int], None]) -> None:
        self.twin, self._workers, self._advance = twin, workers, advance
        self.failure = ""  # the first one's message
        self._hangs = 0

    def signal_names(self, part: int, candidates: Sequence[Physics], target: Target) -> list[str]:
        """Those that the simulator gives, at the first of these physics that it can run."""
        for physics in candidates:
            (names,) = self._map(functools.partial(_signal_names, self.twin, part, target), [physics], 1)
            if names is not None:
                return list(names)
        raise FitError(self.failure)

    def residuals(self, part: int, physics: Sequence[Physics], targets: Targets) -> list[Array | None]:
        return self._map(functools.partial(_residuals, self.twin, part, targets), physics, len(targets.each))

    def outcomes(self, wanted: Sequence[Foretelling]) -> list[Outcome | None]:
        return self._map(functools.partial(_outcome, self.twin), wanted, 1)

    def _map(self, function: Callable[[Any], Any], tasks: Sequence[Any], rollouts_each: int) -> list[Any]:
        workers, results = self._workers, [None] * len(tasks)
        size = min(math.ceil(len(tasks) / (2 * workers.count)), LARGEST_CHUNK) if workers else LARGEST_CHUNK_HERE
        chunks = ((function, start, tasks[start : start + size]) for start in range(0, len(tasks), size or 1))
        for start, found in workers.map(_run_chunk, chunks) if workers else (_run_chunk(*each) for each in chunks):
            for place, result in enumerate(found, start):
                if isinstance(result, _Failure):
                    self.failure, self._hangs = self.failure or result.message, self._hangs + result.hung
                else:
                    results[place] = result
            if self._hangs > MOST_HANGS:
                raise FitError(f"it hangs too often. {self.failure}")
            self._advance(len(found) * rollouts_each)
        return results


def _run_chunk(function: Callable[[Any], Any], start: int, tasks: Sequence[Any]) -> tuple[int, list[Any]]:
    results = []
    for task in tasks:
        try:
            with np.errstate(all="ignore"):  # a rollout may diverge
                results.append(function(task))
        except Exception as error:  # a user's policy or cost may raise anything
            message = str(error) if isinstance(error, BoTunerError) else f"{type(error).__name__}: {error}"
            results.append(_Failure(message, isinstance(error.__cause__, OvertimeError)))
    return start, results


def _signal_names(twin: Twin, part: int, target: Target, physics: Physics) -> list[str]:
    trace = twin.replay(part, physics, target)
    return list(trace) if isinstance(trace, Trace) else []


def _residuals(twin: Twin, part: int, targets: Targets, physics: Physics) -> Array | None:
    traces = [trace for target in targets.each if isinstance(trace := twin.replay(part, physics, target), Trace)]
    return targets.residuals(traces) if len(traces) == len(targets.each) else None


def _outcome(twin: Twin, wanted: Foretelling) -> Outcome:
    return twin.foretell(*wanted)
