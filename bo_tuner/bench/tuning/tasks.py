"""A plant as a task: runs start from mediocre baselines, and a recommendation is held against its baseline."""

import functools
import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from bo_tuner.bench.runs import trials_of
from bo_tuner.bench.task import Task
from bo_tuner.bench.tuning import cessna, joint, lander, rough, tunecontrol, walker
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Dimension, Outcome, Parameters, SearchSpace
from bo_tuner.optimize import History, Observation
from bo_tuner.optimize.gp import recommend
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.system import module_hash

PLANTS = {
    "lander": lander.LANDER,
    "tanks": tunecontrol.TANKS,
    "tanks_quadratic": tunecontrol.TANKS_QUADRATIC,
    "balance": tunecontrol.CARTPOLE,
    "cessna": cessna.CESSNA,
    "walker": walker.WALKER,
    "cartpole": rough.CARTPOLE,
    "quadrotor": rough.QUADROTOR,
    "arm": rough.ARM,
    "car": rough.CAR,
    "joint": joint.JOINT,
}
RUNS_PER_BASELINE = 2
FALL_COST = 2.0  # times the baseline's cost, for a fall that has none of its own
FRESH_SEED, SCREENING_SEED = 2**30, 2**29  # the first noise seeds of trials that no strategy sees


def fresh_outcomes(plant: Plant, gains: Array, seed: int = FRESH_SEED) -> list[Outcome]:
    return [plant.run(gains, seed + index) for index in range(plant.fresh_trials)]


def mean_cost(outcomes: Sequence[Outcome], fall_cost: float) -> float:
    return float(np.mean([fall_cost if each.cost is None else each.cost for each in outcomes]))


def space_of(plant: Plant) -> SearchSpace:
    return SearchSpace(tuple(Dimension(name, *bounds, log=plant.log) for name, bounds in plant.bounds.items()), {})


@functools.cache
def _baseline(name: str, number: int) -> Array:
    """The first random gains that seldom fall, and leave something to gain."""
    plant, rng = PLANTS[name], np.random.default_rng([number, 3])
    low, high = np.array(list(plant.bounds.values())).T
    while True:
        scattered = plant.usual * np.exp(plant.scatter * rng.standard_normal(len(plant.usual)))
        gains = np.clip(scattered, low, high) if plant.usual else rng.uniform(low, high, len(low))
        if plant.run(gains, SCREENING_SEED).fell:
            continue
        outcomes = fresh_outcomes(plant._replace(fresh_trials=min(plant.fresh_trials, 40)), gains, SCREENING_SEED)
        costs = [each.cost for each in outcomes if not each.fell and each.cost]
        is_mediocre = mean_cost(outcomes, max(costs)) >= plant.mediocre * plant.optimum
        if is_mediocre and len(costs) >= (1 - plant.baseline_falls) * len(outcomes):
            return gains


@functools.cache
def _judged(name: str, gains: tuple[float, ...]) -> list[Outcome]:
    return fresh_outcomes(PLANTS[name], np.array(gains))


class TuningTask(Task):
    """All gains are judged on the same fresh trials, without drift."""

    fresh_trials = 0

    def __init__(self, plant: str, trials: int, name: str = "") -> None:
        self.name, self.trials, self._plant = name or plant, trials, plant

    @property
    def space(self) -> SearchSpace:
        return space_of(PLANTS[self._plant])

    def plant(self, seed: int) -> TrialRunner:
        return _runner(PLANTS[self._plant])

    def baseline(self, seed: int) -> Array:
        gains = _baseline(self._plant, seed // RUNS_PER_BASELINE)
        return self.space.encode(dict(zip(self.space.names, gains, strict=True)))

    def fingerprint(self) -> str:
        return module_hash(__name__)[:16]

    def details(self, seed: int, space: SearchSpace, history: Sequence[Observation]) -> dict[str, Any]:
        """Mean costs with falls counted: of the baseline, of our recommendation, and of the lowest cost measured."""

        def outcomes(point: Array) -> list[Outcome]:
            return _judged(self._plant, tuple(space.decode(point).values()))

        baseline, today = outcomes(self.baseline(seed)), [each for each in history if not each.is_carried]
        fall_cost = FALL_COST * mean_cost([each for each in baseline if not each.fell], np.nan)
        best, lowest = recommend(space, history), History.of(space, today, self.objective).best
        return {
            "optimum": PLANTS[self._plant].optimum,
            "baseline": mean_cost(baseline, fall_cost),
            "recommended": mean_cost(outcomes(history[best.index].point) if best else baseline, fall_cost),
            "lowest": mean_cost(baseline if lowest is None else outcomes(today[lowest].point), fall_cost),
        }


class CarriedTask(TuningTask):
    """Before each run, `auto` tuned a robot that has since changed, from the same baseline."""

    def __init__(self, plant: str, trials: int, yesterday: int) -> None:
        super().__init__(plant, trials, f"{plant}_carried")
        self._yesterday = yesterday

    def carried(self, seed: int) -> list[Observation]:
        earlier = _Yesterday(self._plant, self._yesterday)
        return [replace(each, is_extra=True, is_carried=True) for each in trials_of(earlier, "auto", seed)]


class _Yesterday(TuningTask):
    def plant(self, seed: int) -> TrialRunner:
        return _runner(PLANTS[self._plant]._replace(run=rough.YESTERDAY[self._plant]))


def _runner(plant: Plant) -> TrialRunner:
    count = itertools.count()

    def trial(parameters: Parameters, noise_seed: int) -> Outcome:
        outcome = plant.run(np.array([parameters[name] for name in plant.bounds]), noise_seed)
        wear = 1 + plant.drift * next(count)
        return replace(outcome, cost=outcome.cost and outcome.cost * wear)

    return trial
