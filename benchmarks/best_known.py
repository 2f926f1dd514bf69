"""The `optimum` of each plant of `bo-tuner bench tuning` and `fit_pid`: CMA-ES, twice, with thousands of trials.

python benchmarks/best_known.py [PLANT...]
"""

import sys

import cma
import numpy as np

from bo_tuner.bench.fitting.loops import LOOPS, LoopTask
from bo_tuner.bench.tuning.tasks import FALL_COST, PLANTS, TuningTask, fresh_outcomes, mean_cost
from bo_tuner.core import Array

GENERATIONS_PER_GAIN = 8
SEARCH_SEEDS = (900, 902)


def best_known(name: str, seed: int) -> tuple[float, Array]:
    """It searches in logarithms of the gains, and judges its last mean on the benchmark's fresh trials."""
    plant, task = PLANTS[name], TuningTask(name, 1)
    low, high = np.array(list(plant.bounds.values())).T
    start = np.array(list(task.space.decode(task.baseline(seed)).values()))
    fall_cost = FALL_COST * mean_cost([each for each in fresh_outcomes(plant, start) if not each.fell], np.nan)
    brief = plant._replace(fresh_trials=max(plant.fresh_trials // 5, 1))

    def gains(logs: Array) -> Array:
        return np.clip(start * np.exp(logs), low, high)

    search = cma.CMAEvolutionStrategy(np.zeros(len(start)), 0.4, {"seed": seed, "verbose": -9})
    for generation in range(GENERATIONS_PER_GAIN * len(start) if len(start) > 2 else 30):
        points = search.ask()
        search.tell(points, [mean_cost(fresh_outcomes(brief, gains(x), 100 * generation), fall_cost) for x in points])
    return mean_cost(fresh_outcomes(plant, gains(search.mean)), fall_cost), gains(search.mean)


def best_loop(name: str, seed: int) -> tuple[float, Array]:
    task = LoopTask(name, 1)
    space, trial = task.space, task.plant(seed)

    def cost(point: Array, noises: range) -> float:
        return float(np.mean([trial(space.decode(point), noise).cost or 1e3 for noise in noises]))

    search = cma.CMAEvolutionStrategy(task.baseline(seed), 0.2, {"seed": seed, "verbose": -9, "bounds": [0, 1]})
    for generation in range(10 * len(space) ** 2):
        points = search.ask()
        search.tell(points, [cost(point, range(generation, generation + 1)) for point in points])
    point = search.result.xfavorite
    return cost(point, range(1000, 1020)), np.array(list(space.decode(point).values()))


if __name__ == "__main__":
    for name in sys.argv[1:] or [*PLANTS, *LOOPS]:
        for seed in SEARCH_SEEDS:
            cost, found = (best_loop if name in LOOPS else best_known)(name, seed)
            print(f"{name}: {cost:.4g} at {', '.join(f'{gain:.3g}' for gain in found)}", flush=True)
