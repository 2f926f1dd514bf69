"""Every small plant with every simulator, or with none."""

from collections.abc import Sequence

from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.plants.tasks import PLANTS, SIMULATORS, PlantTask

TRIALS = 20


def plants(overrides: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, TRIALS)
    tasks = [PlantTask(plant, simulator, trials) for plant in PLANTS for simulator in SIMULATORS]
    return Benchmark(tasks, ("auto", "trajnn", "sim_ranking", "optuna"))


def without_simulator(overrides: Sequence[str]) -> Benchmark:
    tasks = [PlantTask(plant, "none", trial_count(overrides, TRIALS)) for plant in PLANTS]
    return Benchmark(tasks, ("auto", "se", "random", "optuna"))
