"""What a worker does: simulate a batch of rows and measure them."""

import json
import math
import threading
import time
import uuid
from collections.abc import Callable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, BoTunerError, Outcome, Parameters, Trace
from bo_tuner.datasets import shards
from bo_tuner.datasets.cache_key import dataset_key, runs_own_code
from bo_tuner.datasets.dependencies import Dependencies, DependencyWatch
from bo_tuner.datasets.rescorer import needs_trace, trace_score
from bo_tuner.datasets.sobol_design import Rows
from bo_tuner.datasets.thinned_trace import restore, thin
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.function import FunctionSimulator

# Samples kept of each signal. A robot's datasets have 100 times the rows of a user's, and most of them are falls.
OWN_SAMPLES = 1000
ROBOT_SAMPLES = 100
ROBOT_FALL_SAMPLES = 12

_thread = threading.local()
_own_function_lock = threading.Lock()  # a Dask worker may have threads, which the user's code does not expect


@dataclass(frozen=True)
class Job:
    """A dataset's rollouts: short ones, or as long as a trial."""

    config: StudyConfig
    key: str
    full_length: bool = False
    started: float = field(default_factory=time.time)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class Batch(NamedTuple):
    rows: Rows
    shard: bytes
    inputs: Dependencies
    seconds: float


def simulate_batch(job: Job, rows: Rows, points: Array) -> Batch:
    """A row's number is its seed, so the result does not depend on who simulates it, or in which batch."""
    if getattr(_thread, "token", None) != job.token:
        _thread.simulator, _thread.token = RowSimulator(job), job.token
    simulator: RowSimulator = _thread.simulator
    began, space = time.monotonic(), job.config.space
    records = [simulator.record(int(row), space.decode(point)) for row, point in zip(rows, points, strict=True)]
    seconds = time.monotonic() - began
    values = {d.name: d.from_unit(column) for d, column in zip(space.dimensions, points.T, strict=True)}
    inputs = simulator.inputs()
    return Batch(rows, shards.encode(records, values, inputs), inputs, seconds)


class RowSimulator:
    def __init__(self, job: Job) -> None:
        config = job.config
        assert config.simulation
        seconds = None if job.full_length else config.simulation.duration
        self._cut_off = config.trial.settle + (seconds or math.inf)
        self._of_robot = config.simulation.fidelity is not None
        self._watch = DependencyWatch(config.source.folder, job.started) if runs_own_code(config) else None
        with self._watching():
            self._simulate = self._load(config)
        if dataset_key(config) != job.key:
            raise BoTunerError(
                "a worker has other code or library versions than this process; install the same on every machine"
            )
        self._scorer = Scorer(config)
        self._cost_free_scorer = Scorer(config.replace(trial=config.trial.replace(cost="external")))
        self._keeps_scores = needs_trace(config)

    def inputs(self) -> Dependencies:
        return self._watch.inputs() if self._watch else {}

    def record(self, row: int, parameters: Parameters) -> shards.Record:
        with self._watching():
            result = self._simulate(parameters, row)
        if isinstance(result, Outcome):
            return shards.Record(row, result.reason, result.metrics, cost=result.cost)
        with np.errstate(all="ignore"):  # a rollout may diverge
            return self._measured(row, result)

    def _measured(self, row: int, trace: Trace) -> shards.Record:
        self._scorer.check_signals(trace)
        outcome = self._cost_free_scorer.measure(trace, cut_off=self._cut_off)
        last = float(max(signal.time[-1] for signal in trace.values() if len(signal.time)))
        end = self._end(trace, last) if self._scorer.rules.settle else outcome.metrics["duration"]
        most = (ROBOT_FALL_SAMPLES if outcome.fell else ROBOT_SAMPLES) if self._of_robot else OWN_SAMPLES
        thinned, is_whole = thin(trace, end, most, rounded=self._of_robot)
        was_cut = not outcome.fell and end >= self._cut_off - 1e-9
        record = shards.Record(row, outcome.reason, outcome.metrics, None, end, was_cut, thinned, is_whole)
        if not self._keeps_scores:
            return record
        exact, rough = (self._score(each, outcome, end) for each in (trace, restore(thinned)))
        return record._replace(exact_score=exact, thinned_score=rough)

    def _end(self, trace: Trace, last: float) -> float:
        monitor = self._scorer.monitor(trace, self._cut_off)
        monitor.feed(trace, last)
        return monitor.end if monitor.ended else last

    def _score(self, trace: Trace, outcome: Outcome, end: float) -> str:
        return json.dumps(trace_score(self._scorer, trace, outcome.reason, end))

    def _load(self, config: StudyConfig) -> Callable[[Parameters, int], Trace | Outcome]:
        assert config.simulation
        if self._of_robot:
            from bo_tuner.simulation.closed_loop import ClosedLoop

            loop = ClosedLoop(config, fidelity=config.simulation.fidelity)
            return lambda parameters, seed: loop.run(parameters, seed, self._cut_off)
        with _own_function_lock:
            simulator = FunctionSimulator(config)

        def simulate(parameters: Parameters, seed: int) -> Trace | Outcome:
            with _own_function_lock:
                return simulator.run(parameters, seed)

        return simulate

    def _watching(self) -> AbstractContextManager[None]:
        return self._watch.watching() if self._watch else nullcontext()
