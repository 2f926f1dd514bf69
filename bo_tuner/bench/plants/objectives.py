"""The small plants as owners would tune them: from gains that work, under a requirement or in three conditions."""

import functools
import itertools
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.intervals import geometric_mean, mean
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import CENTRE
from bo_tuner.bench.plants.physics import Physics
from bo_tuner.bench.plants.tasks import PLANTS, PlantTask
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import show
from bo_tuner.core import Array, Objective, Outcome, Parameters, Requirement, SimulationTable
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.system import module_hash

# The gains with the least error break each of these. The last two were held out while `auto` was developed.
LIMITS = (
    ("cartpole", "effort", 0.06),
    ("cartpole", "peak", 0.55),
    ("quadrotor", "effort", 0.3),
    ("car", "peak", 0.35),
    ("quadrotor", "peak", 0.75),
    ("car", "effort", 0.095),
)
CONDITIONS = {
    "empty": Physics(),
    "loaded": Physics(inertia=1.4, strength=0.85),
    "remote": Physics(inertia=0.75, delay=1.5, noise=2.0),
}
READING_NOISE = 0.02  # of a cost or a metric, on top of what the plant's sensors cause
BASELINE_MARGIN = 0.1  # of the limit
BASELINE_RUNS = 3


class FromBaseline(PlantTask):
    """A run starts from the first random point that works a few times running, with room to spare."""

    fresh_trials = 10
    cost = "cost"  # or the name of a metric

    def plant_under(self, seed: int, condition: str | None) -> TrialRunner:
        plant = self.plant_with(seed, CONDITIONS[condition or "empty"])

        def read(parameters: Parameters, noise_seed: int) -> Outcome:
            outcome, rng = plant(parameters, noise_seed), np.random.default_rng([noise_seed, 1])
            values = {"cost": outcome.cost or np.nan, **outcome.metrics}
            noisy = {name: value * (1 + READING_NOISE * rng.standard_normal()) for name, value in values.items()}
            metrics = {each.metric: noisy[each.metric] for each in self.objective.requirements}
            return replace(outcome, cost=None if outcome.fell else noisy[self.cost], metrics=outcome.metrics | metrics)

        return read

    def baseline(self, seed: int) -> Array:
        space, rng = self.space, np.random.default_rng([seed, 2])
        plants = [self.plant_under(seed, name) for name in self.objective.conditions or [None]]

        def works(outcome: Outcome) -> bool:
            margins = (-each.excess(outcome.metrics) / each.limit for each in self.objective.requirements)
            return not outcome.fell and all(margin > BASELINE_MARGIN for margin in margins)

        while True:
            point = rng.random(len(space))
            runs = itertools.product(plants, range(BASELINE_RUNS))
            if all(works(plant(space.decode(point), noise)) for plant, noise in runs):
                return point

    def fingerprint(self) -> str:
        return module_hash(PlantTask.__module__)[:16] + repr((self.objective, CONDITIONS, READING_NOISE))


class LimitedTask(FromBaseline):
    """The least tracking error with a metric under its limit."""

    cost = "error"

    def __init__(self, plant: str, metric: str, limit: float, simulator: str, trials: int) -> None:
        super().__init__(plant, simulator, trials)
        self.name = f"{plant}_{metric}" + f"_{simulator}" * (simulator != "none")
        self.objective = Objective((Requirement(metric, limit),))

    def table(self, full_length: bool) -> SimulationTable | None:
        if (table := super().table(full_length)) is None:
            return None
        excess = np.column_stack([each.excess(table.features) for each in self.objective.requirements])
        return replace(table, cost=np.where(table.ranking.fell, np.nan, table.features[self.cost]), excess=excess)


class ConditionsTask(FromBaseline):
    """The least cost under the worst of `CONDITIONS`."""

    objective = Objective(conditions=tuple(CONDITIONS))

    def __init__(self, plant: str, trials: int) -> None:
        super().__init__(plant, "none", trials)
        self.name = f"{plant}_{trials}"


def requirements(overrides: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, 25)
    tasks = [LimitedTask(*limit, "none", trials) for limit in LIMITS]
    tasks += [LimitedTask(*limit, "biased", trials) for limit in LIMITS[1:4]]
    columns = {
        "Broke it": _mean_of(lambda run: sum(run.details["unmet"])),
        "with no fall": _mean_of(lambda run: np.sum(np.array(run.details["unmet"]) & ~np.array(run.fell))),
        "Fell": _mean_of(lambda run: sum(run.fell)),
        "Recommendation kept it": _kept,
    }
    return Benchmark(
        tasks, ("auto", "auto_as_falls", "optuna", "optuna_no_start"), report=functools.partial(_table, columns)
    )


def conditions(overrides: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, 30)
    tasks = [ConditionsTask(plant, budget) for plant in PLANTS for budget in (trials, 2 * trials)]
    columns = {
        "Changes of condition": _mean_of(lambda run: run.details["changes"]),
        "Fell": _mean_of(lambda run: sum(run.fell)),
        "Recommendation fell": lambda runs: f"{np.mean([c is None for run in runs for c in run.fresh_costs]):.1%}",
    }
    return Benchmark(tasks, ("auto", "auto_every_condition"), report=functools.partial(_table, columns))


Column = Callable[[Sequence[Run]], str]


def _mean_of(count: Callable[[Run], float]) -> Column:
    return lambda runs: show(mean([count(run) for run in runs]), ".1f")


def _kept(runs: Sequence[Run]) -> str:
    fresh = [pair for run in runs for pair in zip(run.fresh_costs, run.details["fresh_unmet"], strict=True)]
    return f"{np.mean([cost is not None and not unmet for cost, unmet in fresh]):.1%}"


def _table(columns: dict[str, Column], results: Results) -> str:
    rows = []
    for task, found in results.items():
        methods = {method: runs for method, runs in found.items() if method != CENTRE}
        # With conditions, `auto` on the smallest budget is what each other run is held against.
        plant = task.rpartition("_")[0] if task[-1].isdigit() else task
        first = next(each for name, each in results.items() if f"{name}_".startswith(f"{plant}_")).get("auto", ())
        ours = {run.seed: run.recommended_cost for run in first}
        for method, runs in methods.items():
            costs = {run.seed: run.recommended_cost for run in runs if np.isfinite(run.recommended_cost)}
            ratios = [ours[seed] / cost for seed, cost in costs.items() if np.isfinite(ours.get(seed, np.inf))]
            against = show(geometric_mean(ratios), ".2f") if ratios and runs is not first else ""
            cost = f"{geometric_mean(list(costs.values())).value:.3f}"
            rows.append([task, method, str(len(runs)), *(column(runs) for column in columns.values()), cost, against])
    legend = (
        "Counts are means over runs, with 95% intervals. The recommendation is judged on fresh trials: its cost is a "
        "geometric mean over runs, and the last column pairs the runs by seed."
    )
    return f"{markdown_table(['Task', 'Strategy', 'Runs', *columns, 'Cost', 'auto over it'], rows)}\n\n{legend}"
