"""`auto` against its best rival on each task, from stored runs, and the calibration of its chance of a fall.

python benchmarks/auto_scorecard.py [RESULTS] [PLOT]
"""

import math
import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure

from bo_tuner.bench.catalogue import load_benchmark
from bo_tuner.bench.intervals import geometric_mean, mean, proportion, quantile
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.results import ResultFile
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import mean_falls, show

TRIALS = 20
FEWEST_RIVAL_RUNS = 8
BINS = (0.0, 0.05, 0.1, 0.2, 0.35, 0.5, 0.7, 0.9, 1.001)
BENCHMARKS = ("atrias_5d", "atrias_9d", "atrias_vnmc", "biped_nmc", "plants", "plants_alone")
GROUPS = {"bipeds": ("atrias", "biped"), "small plants": ("cartpole", "quadrotor", "arm", "car")}


def whole(runs: Sequence[Run]) -> dict[int, Run]:
    return {run.seed: run for run in runs if run.trials == TRIALS and not run.stopped_at_success}


def first_successes(runs: Sequence[Run]) -> dict[int, float]:
    """Of the runs of one seed, the longest speaks."""
    return {run.seed: run.first_success for run in sorted(runs, key=lambda run: run.trials)}


def row(task: str, methods: Mapping[str, Sequence[Run]]) -> list[str]:
    ours, firsts = whole(methods["auto"]), list(first_successes(methods["auto"]).values())
    walked_by = show(quantile(firsts, 0.9), ".0f", f">{max(run.trials for run in methods['auto'])}")
    cells = [task, str(len(firsts)), walked_by, mean_falls(list(ours.values())) if ours else ""]
    rivals = {name: whole(runs) for name, runs in methods.items() if not name.startswith(("auto", "centre"))}
    rivals = {name: runs for name, runs in rivals.items() if len(runs.keys() & ours.keys()) >= FEWEST_RIVAL_RUNS}
    if not rivals:
        return [*cells, "", "", ""]

    def paired(name: str) -> list[tuple[Run, Run]]:
        return [(ours[seed], run) for seed, run in rivals[name].items() if seed in ours]

    def standing(name: str) -> tuple[float, int]:
        """Against auto on the same plants, since rivals have different numbers of runs."""
        own, theirs = (quantile([pair[side].recommended_cost for pair in paired(name)], 0.5).value for side in (0, 1))
        return theirs / own if math.isfinite(own) else theirs, -sum(not all(run.fell) for _, run in paired(name))

    best = min(rivals, key=standing)
    costs = [(a.recommended_cost, b.recommended_cost) for a, b in paired(best)]
    ratios = [a / b for a, b in costs if math.isfinite(a + b)]
    return [
        *cells,
        f"`{best}` ({len(costs)} runs; {len(rivals)} rival{'s' * (len(rivals) > 1)})",
        mean_falls([run for _, run in paired(best)]),
        f"{show(geometric_mean(ratios), '.2f')}, {len(ratios)} pairs" if ratios else "no pair succeeded",
    ]


def delays(results: Mapping[str, Mapping[str, Sequence[Run]]]) -> str:
    rows = []
    for plant in GROUPS["small plants"]:
        if f"{plant}_misleading" in results and f"{plant}_none" in results:
            misled, alone = (first_successes(results[f"{plant}_{kind}"]["auto"]) for kind in ("misleading", "none"))
            pairs = np.minimum([(misled[seed], alone[seed]) for seed in misled if seed in alone], TRIALS + 1)
            figures = [show(mean(values), ".1f") for values in (*pairs.T, pairs[:, 0] - pairs[:, 1])]
            rows.append([plant, str(len(pairs)), *figures])
    return markdown_table(["Plant", "Runs", "First success, misled", "With no simulator", "Delay"], rows)


def calibration(results: Mapping[str, Mapping[str, Sequence[Run]]], path: Path) -> str:
    figure, lines = Figure(figsize=(5, 4.6), layout="constrained"), []
    axes = figure.subplots()
    axes.plot([0, 1], [0, 1], color="grey", linewidth=1)
    for label, prefixes in GROUPS.items():
        tasks = [methods for task, methods in results.items() if task.startswith(prefixes)]
        runs = [run for methods in tasks for run in whole(methods["auto"]).values()]
        if not runs:
            continue
        chances = np.concatenate([run.fall_chances for run in runs])
        fell, bins = np.concatenate([run.fell for run in runs]), np.digitize(chances, BINS)
        groups = [bins == number for number in np.unique(bins)]
        predicted = np.array([chances[group].mean() for group in groups])
        seen, low, high = np.array([proportion(int(fell[group].sum()), int(group.sum())) for group in groups]).T
        axes.errorbar(predicted, seen, [seen - low, high - seen], marker="o", label=f"{label}, {len(fell)} trials")
        gap = np.average(np.abs(seen - predicted), weights=[group.sum() for group in groups])
        lines.append(f"On the {label}, predicted and observed shares of falls differ by {gap:.3f} on average.")
    axes.set(xlabel="predicted chance of a fall", ylabel="share that fell", xlim=(0, 1), ylim=(0, 1))
    axes.legend(frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)
    return " ".join(lines)


def main(folder: str = "benchmarks/results", plot: str = "docs/images/fall_calibration.png") -> None:
    results = {}
    for name in BENCHMARKS:
        file = ResultFile(Path(folder), name)
        results |= {task.name: runs for task in load_benchmark(name, []).tasks if (runs := file.read(task.name))}
    header = [
        "Task",
        "Runs",
        "90% succeed by",
        "Falls",
        "Rival with the best cost",
        "Its falls",
        "Cost over the rival's",
    ]
    table = markdown_table(header, [row(task, methods) for task, methods in sorted(results.items())])
    print(table, delays(results), calibration(results, Path(plot)), sep="\n\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
