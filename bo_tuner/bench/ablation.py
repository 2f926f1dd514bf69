"""`auto` without each of its parts, paired by seed with the whole."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.bench.ablated_auto import REPLACEMENTS
from bo_tuner.bench.bbob import BbobTask, error
from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.intervals import geometric_mean, mean
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.plants.tasks import PlantTask
from bo_tuner.bench.rai import neuromuscular, virtual_neuromuscular
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import show
from bo_tuner.core import Outcome, Parameters
from bo_tuner.simulation.simulator import TrialRunner

KINDS = ("good", "biased", "misleading", "none", "smooth", "transport", "vnmc", "shifted", "glitchy", "peaks")
EARLY = 5  # trials
GLITCHES = 0.1  # the share of readings


class GlitchyTask(BbobTask):
    """A faulty sensor: some readings are wrong by up to the mean cost of random points, either way."""

    def __init__(self, number: int, dimensions: int, trials: int) -> None:
        super().__init__(number, dimensions, True, trials, "glitchy")

    def plant(self, seed: int) -> TrialRunner:
        function, space = self._function(seed), self.space

        def read(parameters: Parameters, noise: int) -> Outcome:
            rng = np.random.default_rng(noise)
            return Outcome(function.error(space.encode(parameters)) + (rng.random() < GLITCHES) * rng.uniform(-1, 1))

        return read


def on_plants(overrides: Sequence[str]) -> Benchmark:
    tasks = [
        PlantTask(plant, simulator, trial_count(overrides, 20))
        for plant in ("cartpole", "quadrotor", "arm")
        for simulator in ("good", "biased", "misleading", "none")
    ]
    parts = ("fall_model", "margin", "simulated_cost", "behaviour", "fading", "progress", "trust_region")
    return Benchmark(tasks, _variants(*parts), runs=30, report=report)


def on_biped(overrides: Sequence[str]) -> Benchmark:
    tasks = neuromuscular(overrides).tasks[:1]
    return Benchmark(tasks, _variants("gait", "luck"), stop_at_success=True, report=report)


def on_muscles(overrides: Sequence[str]) -> Benchmark:
    """The parts that act after the first success, on the 16-D and 50-D controllers."""
    short = ["optimizer.trials=20", *overrides]
    tasks = [*neuromuscular(short).tasks, *virtual_neuromuscular(short).tasks]
    return Benchmark(tasks, _variants("leaps", "locality"), runs=50, report=report)


def on_functions(overrides: Sequence[str]) -> Benchmark:
    """Cells and a budget at which errors seldom reach their floor, where no part could show."""
    cells = ((1, 40), (8, 20), (17, 10), (21, 2), (102, 10), (110, 10), (124, 10), (128, 2))
    tasks = [BbobTask(number, dimensions, True, trial_count(overrides, 50)) for number, dimensions in cells]
    return Benchmark(tasks, _variants("warp", "trend", "trust_region"), runs=20, report=report)


def on_glitches(overrides: Sequence[str]) -> Benchmark:
    tasks = [GlitchyTask(number, 5, trial_count(overrides, 50)) for number in (1, 8, 17)]
    return Benchmark(tasks, _variants("outliers", "warp"), runs=10, report=report)


def on_peaks(overrides: Sequence[str]) -> Benchmark:
    """Gallagher's 101 peaks, with the time to climb more than one."""
    tasks = [BbobTask(21, dimensions, True, trial_count(overrides, 100), "peaks") for dimensions in (2, 3)]
    return Benchmark(tasks, _variants("exploration"), runs=15, report=report)


def _variants(*parts: str) -> tuple[str, ...]:
    return ("auto", *(f"auto_no_{part}" for part in parts))


def report(results: Results) -> str:
    rows = []
    for part in REPLACEMENTS:
        for kind in KINDS:
            pairs = [
                (run, whole)
                for task, found in results.items()
                if kind in task.split("_")
                for run in found.get(f"auto_no_{part}", ())
                for whole in found.get("auto", ())
                if run.seed == whole.seed
            ]
            if pairs:
                rows.append([part, kind, str(len(pairs)), *_changes(pairs)])
    header = ["Without", "Tasks", "Runs", "First success", "Falls", "Cost", "Early cost"]
    legend = (
        "Each figure is the change from the whole of auto, with its 95% interval: later first successes, more falls, "
        "and the ratio of costs (on the functions, of errors) where both succeeded. The early cost is the best of the "
        f"first {EARLY} trials."
    )
    return f"{markdown_table(header, rows)}\n\n{legend}"


def _changes(pairs: Sequence[tuple[Run, Run]]) -> list[str]:
    if "error" in pairs[0][0].details:
        return ["", "", _ratio([(error(run), error(whole)) for run, whole in pairs]), ""]
    cap = pairs[0][0].trials + 1
    later = show(mean([min(run.first_success, cap) - min(whole.first_success, cap) for run, whole in pairs]), "+.1f")
    if pairs[0][0].stopped_at_success:
        return [later, "", "", ""]
    return [
        later,
        show(mean([sum(run.fell) - sum(whole.fell) for run, whole in pairs]), "+.1f"),
        _ratio([(run.recommended_cost, whole.recommended_cost) for run, whole in pairs]),
        _ratio([(_early_cost(run), _early_cost(whole)) for run, whole in pairs]),
    ]


def _early_cost(run: Run) -> float:
    return replace(run, costs=run.costs[:EARLY], fell=run.fell[:EARLY]).best_cost


def _ratio(costs: Sequence[tuple[float, float]]) -> str:
    ratios = [ours / theirs for ours, theirs in costs if math.isfinite(ours + theirs)]
    return show(geometric_mean(ratios), ".2f") if ratios else ""
