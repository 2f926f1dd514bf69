"""A cached dataset of rollouts, which grows to the rows that are asked for."""

import json
import math
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO

import numpy as np
import pyarrow as pa

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, BoTunerError, Indices, Mask
from bo_tuner.datasets import shards
from bo_tuner.datasets.batches import Batch, Job, simulate_batch
from bo_tuner.datasets.cache_key import dataset_key, describe, runs_own_code
from bo_tuner.datasets.dependencies import changed_dependencies
from bo_tuner.datasets.sobol_design import SobolDesign
from bo_tuner.simulation.workers import TASKS_PER_WORKER, Workers
from bo_tuner.system import cache_folder, lock, log, progress_bar, write_durably
from bo_tuner.system.files import InUseError

SECONDS_PER_SHARD = 15.0  # what a kill loses, per worker
MOST_ROWS_PER_SHARD = 2048
SHARD_GROWTH = 4


class RolloutCache(AbstractContextManager["RolloutCache"]):
    """Row n is point n of the design, simulated with seed n. Use it in a `with`, which releases its lock."""

    def __init__(self, config: StudyConfig, workers: Workers) -> None:
        assert config.simulation
        self._config, self._workers = config, workers
        key = dataset_key(config)
        self.folder = cache_folder() / "datasets" / key
        self._jobs = {full_length: Job(config, key, full_length) for full_length in (False, True)}
        self._folders = {False: shards.ShardFolder(self.folder / "rollouts")}
        self._folders[True] = shards.ShardFolder(self.folder / "full_length")
        self._held: IO[str] | None = None  # the lock

    def __exit__(self, *_: object) -> None:
        if self._held:
            self._held.close()

    def stored_count(self, rows_below: int) -> int:
        return int(_covered(list(self._folders[False].shards(rows_below)), rows_below).sum())

    def require(self, wanted: Mask, full_length: bool) -> list[shards.Shard]:
        """Shards that hold the wanted rows, after simulating whichever are missing."""
        folder = self._folders[full_length]
        # Reading takes no lock, so that a small study need not wait while another process grows the dataset.
        while True:
            was_locked, stored = bool(self._held), list(folder.shards(len(wanted)))
            missing = np.flatnonzero(wanted & ~_covered(stored, len(wanted)))
            if was_locked or not len(missing):
                break
            self._lock(patience=SECONDS_PER_SHARD)
        if len(missing):
            title = "Simulating to full length" if full_length else "Simulating"
            log.info("%s: %d rollouts on %d workers, into %s", title, len(missing), self._workers.count, self.folder)
            with progress_bar(title, int(wanted.sum()), int(wanted.sum()) - len(missing)) as advance:
                for batch in self._simulate(missing, full_length):
                    stored.append(folder.add(batch.rows, batch.shard, batch.inputs))
                    advance(len(batch.rows))
        return sorted(stored, key=lambda shard: shard.path)

    def rerun(self, rows: Indices, full_length: bool, with_traces: bool) -> pa.Table:
        """These rows, simulated again and not stored."""
        points = SobolDesign(self._config.space).points(rows)
        return shards.decode(
            self._workers.call(simulate_batch, self._jobs[full_length], rows, points).shard, with_traces
        )

    def discard(self, reason: str) -> None:
        self._lock()
        log.warning("Simulating again: %s", reason)
        for folder in self._folders.values():
            folder.clear()

    def discard_if_stale(self, rows_below: int) -> None:
        """The key cannot cover all that a user's code depends on. This checks what showed when it ran."""
        if not runs_own_code(self._config):
            return
        self._lock()
        stored = {length: list(folder.shards(rows_below)) for length, folder in self._folders.items()}
        noted = {entry for each in stored.values() for shard in each for entry in shard.inputs.items()}
        changed = sorted(
            {name for entry in noted for name in changed_dependencies(dict([entry]), self._config.source.folder)}
        )
        if changed:
            self.discard(f"{', '.join(changed)} changed")
        elif stored[False] and self._behaves_otherwise(stored[False]):
            self.discard("the simulator now gives another result for a stored row")

    def _behaves_otherwise(self, stored: list[shards.Shard]) -> bool:
        """Finds changes to what Python does not open, such as a model file that a physics engine loads."""
        tables = (shards.decode(shard.path, with_traces=False) for shard in stored)
        first = shards.decode(stored[0].path, with_traces=False).slice(0, 1).to_pylist()[0]
        # A rollout that did not fall shows more of the simulator.
        was = next((row for table in tables for row in table.to_pylist() if not row["fall"]), first)

        def now() -> dict[str, object]:
            return _known(self.rerun(np.array([was["row"]]), full_length=False, with_traces=False).to_pylist()[0])

        if (result := now()) == _known(was):
            return False
        if not (repeats := result == now()):
            log.warning(
                "The simulator ignores its seed, so its stored rows cannot be checked. "
                "If it has changed other than in its code or its files, delete %s",
                self.folder,
            )
        return repeats

    def _simulate(self, rows: Indices, full_length: bool) -> Iterator[Batch]:
        design, job, size = SobolDesign(self._config.space), self._jobs[full_length], 1

        def tasks() -> Iterator[tuple[Job, Indices, Array]]:
            start = 0
            while start < len(rows):
                # Smaller towards the end, so that no worker idles while another finishes.
                share = math.ceil((len(rows) - start) / (TASKS_PER_WORKER * self._workers.count))
                batch = rows[start : start + min(size, max(share, size // 32, 1))]
                start += len(batch)
                yield job, batch, design.points(batch)

        for batch in self._workers.map(simulate_batch, tasks()):
            if changed := changed_dependencies(batch.inputs, self._config.source.folder):
                raise BoTunerError(
                    f"a worker has another version of {', '.join(changed)} than this process. "
                    "Run the command again, after restarting any Dask workers"
                )
            fitting = int(len(batch.rows) * SECONDS_PER_SHARD / max(batch.seconds, 1e-6))
            size = max(min(fitting, SHARD_GROWTH * size, MOST_ROWS_PER_SHARD), 1)
            yield batch

    def _lock(self, patience: float = math.inf) -> None:
        """Waits for `patience` seconds, or by default for as long as it takes."""
        if self._held:
            return
        try:
            self._held = lock(self.folder / "lock")
        except InUseError:
            log.info("Waiting for another process that is working on %s", self.folder)
            try:
                self._held = lock(self.folder / "lock", patience)
            except InUseError:
                return
        for folder in self._folders.values():
            folder.sweep()
        write_durably(self.folder / "description.json", json.dumps(describe(self._config), indent=1).encode())


def _covered(stored: list[shards.Shard], rows_below: int) -> Mask:
    covered = np.zeros(rows_below, bool)
    for shard in stored:
        covered[shard.rows[shard.rows < rows_below]] = True
    return covered


def _known(row: dict[str, object]) -> dict[str, object]:
    """Shards differ in their columns, where some rows lack a metric."""
    return {name: value for name, value in row.items() if not (isinstance(value, float) and math.isnan(value))}
