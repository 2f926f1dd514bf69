"""Does memory grow with the number of rollouts? Simulates a study's dataset, which must not be cached yet.

python benchmarks/dataset_memory.py atrias_9d simulation.unknowns=null [KEY=VALUE ...]
"""

import sys
import threading

import numpy as np
import psutil

from bo_tuner.bench.results import current_commit
from bo_tuner.datasets.rollout_cache import RolloutCache
from bo_tuner.simulation.workers import Workers
from bo_tuner.study.preflight import load_study

SECONDS_BETWEEN_SAMPLES = 0.5
PARTS = 5


def megabytes() -> float:
    """Resident, in this process and its workers together."""
    me = psutil.Process()
    return float(sum(process.memory_info().rss for process in (me, *me.children(recursive=True))) / 1e6)


def main(study: str, *overrides: str) -> None:
    config = load_study(study, overrides)
    assert config.simulation
    count, finished = config.simulation.samples, threading.Event()
    peaks = np.zeros(PARTS)
    with Workers() as workers, RolloutCache(config, workers) as dataset:
        if dataset.stored_count(count):
            sys.exit(f"{dataset.folder} already has rows; set XDG_CACHE_HOME to an empty folder")

        def watch() -> None:
            while not finished.wait(SECONDS_BETWEEN_SAMPLES):
                last = max((int(path.name.split("-")[1]) for path in dataset.folder.glob("*/*.parquet")), default=0)
                peaks[last * PARTS // count] = max(peaks[last * PARTS // count], megabytes())

        watcher = threading.Thread(target=watch, daemon=True)
        watcher.start()
        stored = dataset.require(np.ones(count, bool), full_length=False)
        finished.set()
        watcher.join()
        seconds = sum(sum(worker.cpu_times()[:2]) for worker in psutil.Process().children(recursive=True))
        print(f"{study} {' '.join(overrides)} at {current_commit()}: {count} rollouts on {workers.count} workers")
    for part, peak in enumerate(peaks):
        print(f"rows {part * count // PARTS} to {(part + 1) * count // PARTS}: at most {peak:.0f} MB")
    print(
        f"a rollout: {1000 * seconds / count:.1f} ms of CPU, {sum(s.path.stat().st_size for s in stored) / count:.0f} B"
    )


if __name__ == "__main__":
    main(*sys.argv[1:])
