"""`auto` without each of its parts, paired by seed with the whole."""

import math
from collections.abc import Sequence

from bo_tuner.bench.bbob import BbobTask, error
from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.intervals import geometric_mean, mean
from bo_tuner.bench.plants.tasks import PlantTask
from bo_tuner.bench.rai import neuromuscular
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import markdown_table, show
from bo_tuner.bench.trial_count import trial_count
from bo_tuner.optimize.auto import Auto
from bo_tuner.optimize.models.design import PARTS

__all__ = ["Auto", "on_biped", "on_functions", "on_plants"]

VARIANTS = tuple(f"auto_no_{part}" for part in PARTS)


def on_plants(overrides: Sequence[str]) -> Benchmark:
    tasks = [
        PlantTask(plant, simulator, trial_count(overrides, 20))
        for plant in ("cartpole", "quadrotor", "arm")
        for simulator in ("good", "biased", "misleading", "none")
    ]
    parts = ("fall_model", "margin", "simulated_cost", "behaviour", "fading", "progress")
    return Benchmark(tasks, _variants(parts), runs=10, report=report)


def on_biped(overrides: Sequence[str]) -> Benchmark:
    tasks = neuromuscular(overrides).tasks[:1]
    return Benchmark(tasks, _variants(("gait", "luck")), stop_at_walk=True, report=report)


def on_functions(overrides: Sequence[str]) -> Benchmark:
    """Cells and a budget at which errors seldom reach their floor, where no part could show."""
    cells = ((1, 40), (8, 20), (17, 10), (21, 2), (102, 10), (110, 10), (124, 10), (128, 2))
    tasks = [BbobTask(number, dimensions, True, trial_count(overrides, 50)) for number, dimensions in cells]
    parts = ("warp", "trend", "outliers", "trust_region", "exploration")
    return Benchmark(tasks, _variants(parts), runs=5, report=report)


def _variants(parts: Sequence[str]) -> tuple[str, ...]:
    return ("auto", *(f"auto_no_{part}" for part in parts))


def report(results: Results) -> str:
    rows = []
    for variant in VARIANTS:
        for kind in ("good", "biased", "misleading", "none", "biped", "shifted"):
            pairs = [
                (run, whole)
                for task, found in results.items()
                if kind in task.split("_")
                for run in found.get(variant, ())
                for whole in found.get("auto", ())
                if run.seed == whole.seed
            ]
            if pairs:
                rows.append([variant.removeprefix("auto_no_"), kind, str(len(pairs)), *_changes(pairs)])
    legend = (
        "Each figure is the change from the whole of auto, with its 95% interval: later first walks, more falls, and "
        "the ratio of costs (on the functions, of errors) where both walked."
    )
    return f"{markdown_table(['Without', 'Tasks', 'Runs', 'First walk', 'Falls', 'Cost'], rows)}\n\n{legend}"


def _changes(pairs: Sequence[tuple[Run, Run]]) -> list[str]:
    if "error" in pairs[0][0].details:
        return ["", "", show(geometric_mean([error(run) / error(whole) for run, whole in pairs]), ".2f")]
    cap = pairs[0][0].trials + 1
    later = mean([min(run.first_walk, cap) - min(whole.first_walk, cap) for run, whole in pairs])
    if pairs[0][0].stopped_at_walk:
        return [show(later, "+.1f"), "", ""]
    falls = mean([sum(run.fell) - sum(whole.fell) for run, whole in pairs])
    costs = [(run.recommended_cost, whole.recommended_cost) for run, whole in pairs]
    ratios = [ours / theirs for ours, theirs in costs if math.isfinite(ours + theirs)]
    return [show(later, "+.1f"), show(falls, "+.1f"), show(geometric_mean(ratios), ".2f") if ratios else ""]
