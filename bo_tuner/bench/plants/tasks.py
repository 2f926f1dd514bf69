"""The small plants as benchmark tasks. The car and the harsh simulator were held out while `auto` was developed."""

from types import ModuleType

import numpy as np
from scipy.stats import qmc

from bo_tuner.bench.plants import arm, car, cartpole, quadrotor
from bo_tuner.bench.plants.physics import LOGGED, NOISE_CHANNELS, STEP, Physics, Run
from bo_tuner.bench.task import Task
from bo_tuner.core import Array, Dimension, Outcome, Parameters, SearchSpace, SimulationTable, Trace
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.system import cache_folder, module_hash

PLANTS: dict[str, ModuleType] = {"cartpole": cartpole, "quadrotor": quadrotor, "arm": arm, "car": car}
SIMULATORS = {
    "good": Physics(),
    "biased": Physics(inertia=0.8, delay=0.0, lag=0.3, friction=0.0, noise=0.0, disturbance=0.0),
    # It runs each point's mirror image in the box, so that it is sure of itself and wrong.
    "misleading": Physics(),
    # It falls where the plant does best.
    "harsh": Physics(inertia=1.2, delay=2.0, lag=2.0, noise=3.0, disturbance=1.5),
}
PLANT_ERROR = 0.1  # each run's plant has every factor within this of 1
ROWS = 8192
FEATURES = ("seconds", "error", "effort", "peak")


def run_plant(plant: ModuleType, gains: Array, physics: Physics, seed: int) -> Run:
    return _logged_run(plant, gains, physics, seed)[0]


def trace_plant(plant: ModuleType, gains: Array, physics: Physics, seed: int) -> Trace:
    """What it senses, and the signals `error`, `effort` and `peak`, of which its cost and its fall are made."""
    run, log = _logged_run(plant, gains, physics, seed)
    *sensed, errors, efforts, peak = log[: round(run.seconds / STEP)].T.copy()
    error, effort = np.sqrt(np.diff([errors, efforts], prepend=0.0))
    named = dict(zip(plant.SENSED, sensed, strict=True))
    return Trace.from_arrays(STEP * np.arange(1, len(peak) + 1), **named, error=error, effort=effort, peak=peak)


def _logged_run(plant: ModuleType, gains: Array, physics: Physics, seed: int) -> tuple[Run, Array]:
    ticks = round(plant.SECONDS / STEP)
    noise = np.random.default_rng(seed).uniform(-np.sqrt(3), np.sqrt(3), (ticks, NOISE_CHANNELS))
    log = np.empty((ticks, LOGGED))
    return plant.run(gains, physics, noise, log), log


def physics_of_run(seed: int, nominal: Physics) -> Physics:
    return Physics(*(1 + np.random.default_rng(seed).uniform(-PLANT_ERROR, PLANT_ERROR, len(nominal))) * nominal)


class PlantTask(Task):
    """`simulator` is one of SIMULATORS, or `none`. A fall has no cost, as with a user's `rms_error`."""

    def __init__(self, plant: str, simulator: str, trials: int = 20) -> None:
        self.name, self.trials, self._plant, self._simulator = f"{plant}_{simulator}", trials, plant, simulator

    @property
    def space(self) -> SearchSpace:
        bounds = PLANTS[self._plant].PARAMETERS
        return SearchSpace(tuple(Dimension(name, low, high, log=True) for name, (low, high) in bounds.items()), {})

    def plant(self, seed: int) -> TrialRunner:
        return self.plant_with(seed, Physics())

    def plant_with(self, seed: int, nominal: Physics) -> TrialRunner:
        physics, names = physics_of_run(seed, nominal), self.space.names

        def trial(parameters: Parameters, noise_seed: int) -> Outcome:
            run = run_plant(PLANTS[self._plant], np.array([parameters[name] for name in names]), physics, noise_seed)
            return Outcome.checked(
                None if run.fell else run.cost, run.fell, {name: getattr(run, name) for name in FEATURES}
            )

        return trial

    def fingerprint(self) -> str:
        return module_hash(__name__)[:16]

    def table(self, full_length: bool) -> SimulationTable | None:
        if self._simulator == "none":
            return None
        points = qmc.Sobol(len(self.space), seed=0).random(ROWS)
        tried = 1 - points if self._simulator == "misleading" else points
        gains = np.column_stack([d.from_unit(unit) for d, unit in zip(self.space.dimensions, tried.T, strict=True)])
        plant, physics = PLANTS[self._plant], SIMULATORS[self._simulator]
        runs = np.array([run_plant(plant, row, physics, seed) for seed, row in enumerate(gains)])
        found = dict(zip(Run._fields, runs.T, strict=True))
        fell, features = found["fell"] > 0, {name: found[name] for name in FEATURES}
        cache = cache_folder() / "bench_plants" / self.name
        return SimulationTable(points, features, np.where(fell, np.nan, found["cost"]), fell, FEATURES, cache)
