"""`auto` from a baseline, against the first release's and the best rival, from the stored runs of `bench tuning`.

python benchmarks/tuning_scorecard.py [RESULTS]
"""

import sys
from collections.abc import Mapping, Sequence
from pathlib import Path

import numpy as np

from bo_tuner.bench.intervals import mean
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.results import ResultFile
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import mean_falls, show
from bo_tuner.bench.tuning.benchmark import RIVALS, gaps, worse_runs
from bo_tuner.bench.tuning.tasks import PLANTS

RELEASED = "auto_c3601ff"
BINS = (0.0, 0.05, 0.1, 0.2, 0.35, 1.001)
FIRST_STEPS = 3


def falls(runs: Sequence[Run]) -> float:
    return float(np.mean([sum(run.fell) for run in runs]))


def least_gap(runs: Sequence[Run]) -> float:
    """A rival gets the better of our recommendation and its own lowest cost."""
    return min(float(gaps(runs, pick).mean()) for pick in ("recommended", "lowest"))


def row(task: str, methods: Mapping[str, Sequence[Run]]) -> list[str]:
    ours, released = methods["auto"], methods[RELEASED]
    best = min((name for name in RIVALS if name in methods), key=lambda name: least_gap(methods[name]))
    return [
        task,
        *(mean_falls(ours), show(mean(gaps(ours)), ".2f"), str(worse_runs(ours))),
        f"{falls(released):.1f}, {gaps(released).mean():.2f}, {worse_runs(released)}",
        f"`{best}`: {falls(methods[best]):.1f}, {least_gap(methods[best]):.2f}",
        f"{falls(methods['optuna_no_start']):.1f}, {least_gap(methods['optuna_no_start']):.2f}",
    ]


def calibration(runs: Sequence[Run], steps: int | None) -> str:
    """Of the trials after each run's first success, or of the first `steps` of them."""
    later = [(run, slice(int(run.first_success), None)) for run in runs if not all(run.fell)]
    chances = np.concatenate([np.array(run.fall_chances[after][:steps], float) for run, after in later])
    fell = np.concatenate([run.fell[after][:steps] for run, after in later])
    bins = np.digitize(chances, BINS)
    error = np.abs(np.bincount(bins, fell - chances)).sum() / len(fell)
    return (
        f"{len(fell)} trials: {chances.mean():.3f} predicted, {fell.mean():.3f} fell, off by {error:.3f} over the bins"
    )


def main(folder: str = "benchmarks/results") -> None:
    results = {task: ResultFile(Path(folder), "tuning").read(task) for task in PLANTS}
    header = ["Task", "Falls", "Gap", "Worse", "c3601ff: falls, gap, worse", "Best rival: falls, gap", "Optuna"]
    print(markdown_table(header, [row(task, methods) for task, methods in results.items()]))
    for method in ("auto", RELEASED, *RIVALS):
        runs = [run for task, methods in results.items() if task != "balance" for run in methods[method]]
        seconds = np.mean([run.proposal_seconds for run in runs])
        print(f"{method}, without balance: {falls(runs):.2f} falls, gap {gaps(runs).mean():.2f}, {seconds:.3f} CPU s")
    ours = [run for methods in results.values() for run in methods["auto"]]
    print(f"After a first success, {calibration(ours, None)}\nThe first steps, {calibration(ours, FIRST_STEPS)}")


if __name__ == "__main__":
    main(*sys.argv[1:])
