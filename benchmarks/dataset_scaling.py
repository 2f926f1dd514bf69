"""How much faster do two cores simulate a dataset than one? Run it on an idle machine.

python benchmarks/dataset_scaling.py
"""

import os
import statistics
import tempfile
import time

import numpy as np

from bo_tuner.bench.results import current_commit
from bo_tuner.config import StudyConfig
from bo_tuner.datasets.rollout_cache import RolloutCache
from bo_tuner.simulation.workers import Workers
from bo_tuner.study.preflight import load_study

WARM_UP_ROWS = 100
ROWS = 1000
ROUNDS = 3


def rollouts_per_second(config: StudyConfig, jobs: int) -> float:
    """With measuring and writing, but without starting the workers."""
    with tempfile.TemporaryDirectory() as os.environ["XDG_CACHE_HOME"], Workers(jobs=jobs) as workers:
        dataset = RolloutCache(config, workers)
        with dataset:
            dataset.require(np.ones(WARM_UP_ROWS, bool), full_length=False)
            began = time.perf_counter()
            dataset.require(np.ones(WARM_UP_ROWS + ROWS, bool), full_length=False)
            return ROWS / (time.perf_counter() - began)


def main() -> None:
    config, ratios = load_study("atrias_5d", ["simulation.unknowns=null"]), []
    print(f"atrias_5d at {current_commit()}, {ROWS} rollouts a round")
    for _ in range(ROUNDS):
        one, two = rollouts_per_second(config, 1), rollouts_per_second(config, 2)
        ratios.append(two / one)
        print(f"one core {one:.1f}, two cores {two:.1f} rollouts a second: {two / one:.2f} times")
    print(f"median: {statistics.median(ratios):.2f} times")


if __name__ == "__main__":
    main()
