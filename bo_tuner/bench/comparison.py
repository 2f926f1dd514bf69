"""Many runs of many methods, in parallel, skipping those that are stored and still hold."""

import functools
import hashlib
import pickle
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from bo_tuner.bench.methods import make_method, method_digest, method_needs
from bo_tuner.bench.results import ResultFile, Results, current_commit
from bo_tuner.bench.runs import Run, run_once
from bo_tuner.bench.task import Task
from bo_tuner.core import SimulationTable
from bo_tuner.optimize import Problem
from bo_tuner.simulation.workers import Workers
from bo_tuner.system import file_hash, log, progress_bar


@dataclass(frozen=True)
class Comparison:
    """Every method on every task, once for each seed."""

    tasks: Sequence[Task]
    methods: Sequence[str]
    seeds: Sequence[int]
    stop_at_success: bool = False
    folder: Path = Path()  # where the modules of a user's strategies lie


class _SharedTable(NamedTuple):
    """A table in a file, which each worker reads once."""

    path: Path
    digest: str


class _Entry(NamedTuple):
    task: Task
    method: str
    table: _SharedTable | None
    digest: str


def compare(comparison: Comparison, out: ResultFile, jobs: int | None = None) -> Results:
    commit = current_commit()
    with tempfile.TemporaryDirectory(prefix="bo_tuner_bench_") as scratch, Workers(jobs=jobs) as workers:
        entries = list(_entries(comparison, Path(scratch)))
        on_disk = {task.name: out.read(task.name) for task in comparison.tasks}
        stored = [_stored(entry, comparison, on_disk[entry.task.name].get(entry.method, [])) for entry in entries]
        # Seed by seed, so that a comparison that is stopped early is still a paired one.
        missing = [(i, seed) for seed in comparison.seeds for i, runs in enumerate(stored) if seed not in runs]
        learners = {index for index, _ in missing if entries[index].table}
        for entry in (entries[index] for index in sorted(learners)):
            workers.call(_prepare, entry, comparison.folder)
        total = len(entries) * len(comparison.seeds)
        log.info("%d runs, of which %d are stored in %s", total, total - len(missing), out.path)
        calls = ((i, entries[i], seed, comparison.stop_at_success, comparison.folder) for i, seed in missing)
        with progress_bar("Runs", total, total - len(missing)) as advance:
            for index, run in workers.map(_run, calls) if missing else ():
                entry = entries[index]
                stored[index][run.seed] = replace(run, digest=entry.digest, commit=commit)
                out.add(entry.task.name, entry.method, stored[index][run.seed])
                advance(1)
    results: Results = {}
    for entry, runs in zip(entries, stored, strict=True):
        results.setdefault(entry.task.name, {})[entry.method] = [runs[seed] for seed in comparison.seeds]
    return results


def _entries(comparison: Comparison, scratch: Path) -> Iterator[_Entry]:
    code = {method: method_digest(method, comparison.folder) for method in comparison.methods}
    rules = file_hash(Path(__file__).with_name("runs.py"))
    for number, task in enumerate(comparison.tasks):
        tables: dict[bool, _SharedTable | None] = {}
        for method in comparison.methods:
            wanted, table = method_needs(method), None
            if wanted.table != "no":
                if wanted.full_length not in tables:
                    path = scratch / f"{number}-{wanted.full_length}.pickle"
                    tables[wanted.full_length] = _share(task.table(wanted.full_length), path)
                table = tables[wanted.full_length]
            parts = (task.fingerprint(), task.max_step, table and table.digest, code[method], rules)
            yield _Entry(task, method, table, hashlib.sha256(repr(parts).encode()).hexdigest()[:12])


def _stored(entry: _Entry, comparison: Comparison, runs: Sequence[Run]) -> dict[int, Run]:
    """A whole run also serves where stopping at the first success was asked for."""
    runs = sorted(runs, key=lambda run: not run.stopped_at_success)
    return {
        run.seed: run
        for run in runs
        if (run.digest, run.trials) == (entry.digest, entry.task.trials)
        and (comparison.stop_at_success or not run.stopped_at_success)
    }


def _share(table: SimulationTable | None, path: Path) -> _SharedTable | None:
    if table is None:
        return None
    path.write_bytes(pickle.dumps(table))
    return _SharedTable(path, table.content_hash())


@functools.lru_cache(maxsize=4)
def _load(shared: _SharedTable | None) -> SimulationTable | None:
    return shared and pickle.loads(shared.path.read_bytes())


def _prepare(entry: _Entry, folder: Path) -> None:
    """Trains what all runs share, once, and refuses a method that the table cannot feed."""
    make_method(
        entry.method,
        Problem(entry.task.space, _load(entry.table), 0, entry.task.trials, objective=entry.task.objective),
        folder,
    )


def _run(index: int, entry: _Entry, seed: int, stop_at_success: bool, folder: Path) -> tuple[int, Run]:
    return index, run_once(entry.task, entry.method, _load(entry.table), seed, stop_at_success, folder)
