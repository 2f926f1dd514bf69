"""Our small plants on a worse rig: noisy readings, a robot that differs from trial to trial, and drift."""

import functools
from types import ModuleType

import numpy as np

from bo_tuner.bench.plants import arm, car, cartpole, quadrotor
from bo_tuner.bench.plants.physics import Physics
from bo_tuner.bench.plants.tasks import PLANTS, run_plant
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome

JITTER = 0.06  # of each physical constant, so that falls near an edge are partly random
COST_NOISE = 0.04


def _trial(plant: ModuleType, nominal: Physics, gains: Array, seed: int) -> Outcome:
    rng = np.random.default_rng([seed, 1])
    physics = Physics(*(1 + JITTER * rng.standard_normal(len(nominal))) * nominal)
    run = run_plant(plant, gains, physics, seed)
    cost = run.cost * (1 + COST_NOISE * rng.standard_normal())
    return Outcome.checked(None if run.fell else cost, run.fell, {"seconds": run.seconds, "margin_peak": 1 - run.peak})


def _rough(plant: ModuleType, optimum: float, log: bool, drift: float = 0.0) -> Plant:
    """Without `log`, each range starts at zero."""
    bounds = {name: (low * log, high) for name, (low, high) in plant.PARAMETERS.items()}
    usual = tuple((low * high) ** 0.5 for low, high in plant.PARAMETERS.values())
    run = functools.partial(_trial, plant, Physics())
    return Plant(run, bounds, optimum, usual, scatter=1.0, log=log, drift=drift, fresh_trials=40)


CARTPOLE = _rough(cartpole, 0.2468, log=False)
QUADROTOR = _rough(quadrotor, 0.7211, log=True, drift=0.005)
ARM = _rough(arm, 0.08215, log=False, drift=0.01)
CAR = _rough(car, 0.4578, log=True)

# Each before a change: it was lighter and stronger, and answered sooner.
_BEFORE = Physics(inertia=0.8, strength=1.1, delay=0.75)
YESTERDAY = {name: functools.partial(_trial, plant, _BEFORE) for name, plant in PLANTS.items()}
