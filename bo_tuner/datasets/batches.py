"""What a worker does: simulate a batch of rows and measure them."""

import json
import math
import threading
import time
import uuid
from contextlib import AbstractContextManager, nullcontext
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, BoTunerError, Indices, Outcome, Parameters, Trace
from bo_tuner.datasets import shards
from bo_tuner.datasets.cache_key import dataset_key, runs_own_code
from bo_tuner.datasets.dependencies import Dependencies, DependencyWatch
from bo_tuner.datasets.rescorer import needs_trace, trace_score
from bo_tuner.datasets.thinned_trace import restore, thin
from bo_tuner.measure.scorer import Scorer, without_cost, without_requirements
from bo_tuner.simulation.simulator import prior_simulator

_thread = threading.local()


@dataclass(frozen=True)
class Job:
    """A dataset's rollouts: short ones, or as long as a trial."""

    config: StudyConfig
    key: str
    full_length: bool = False
    started: float = field(default_factory=time.time)
    token: str = field(default_factory=lambda: uuid.uuid4().hex)


class Batch(NamedTuple):
    """A worker's answer: its rows as a shard, and how long they took."""

    rows: Indices
    shard: bytes
    inputs: Dependencies
    seconds: float


def simulate_batch(job: Job, rows: Indices, points: Array) -> Batch:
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
    """Simulates and measures the rows of one job, on one thread."""

    def __init__(self, job: Job) -> None:
        config = job.config
        assert config.simulation
        seconds = None if job.full_length else config.simulation.duration
        self._cut_off = config.trial.settle + (seconds or math.inf)
        self._watch = DependencyWatch(config.source.folder, job.started) if runs_own_code(config) else None
        with self._watching():
            self._simulator = prior_simulator(config)
        if dataset_key(config) != job.key:
            raise BoTunerError(
                "a worker has other code or library versions than this process; install the same on every machine"
            )
        self._scorer = Scorer(without_requirements(config))
        self._cost_free_scorer = Scorer(without_cost(config))
        self._needs_monitor = config.trial.settle or "duration" in config.trial.metrics
        self._keeps_scores = needs_trace(config)

    def inputs(self) -> Dependencies:
        return self._watch.inputs() if self._watch else {}

    def record(self, row: int, parameters: Parameters) -> shards.Record:
        with self._watching():
            result = self._simulator.run(parameters, row, self._cut_off)
        if isinstance(result, Outcome):
            return shards.Record(row, result.reason, result.metrics, cost=result.cost)
        with np.errstate(all="ignore"):  # a rollout may diverge
            return self._measured(row, result)

    def _measured(self, row: int, trace: Trace) -> shards.Record:
        self._scorer.check_signals(trace)
        outcome = self._cost_free_scorer.measure(trace, cut_off=self._cut_off)
        end = self._end(trace, trace.end) if self._needs_monitor else outcome.metrics["duration"]
        most = self._simulator.kept_samples_of_a_fall if outcome.fell else self._simulator.kept_samples
        thinned, is_whole = thin(trace, end, most, rounded=not self._simulator.keeps_every_digit)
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
        return json.dumps(trace_score(self._scorer, trace, outcome.metrics, outcome.fell, end))

    def _watching(self) -> AbstractContextManager[None]:
        return self._watch.watching() if self._watch else nullcontext()
