"""The benchmarks `tuning` and `carry`, and their table."""

from collections.abc import Sequence

import numpy as np

from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.intervals import mean
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import CENTRE
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import mean_falls, show
from bo_tuner.bench.tuning import rough
from bo_tuner.bench.tuning.tasks import PLANTS, CarriedTask, TuningTask
from bo_tuner.core import Array

RIVALS = ("optuna_no_start", "cmaes_small", "cmaes_medium", "safeopt", "safeopt_bold")
CLEARLY_WORSE = 1.05
LEGEND = (
    "Means over runs, with 95% intervals. The gap is the share of the way from the baseline to the best known gains "
    "that is left, on fresh trials with falls counted: for our recommendation from the strategy's trials, and for its "
    "lowest cost. Worse: runs whose recommendation costs over 5% more than the baseline."
)


def tuning(overrides: Sequence[str]) -> Benchmark:
    tasks = [TuningTask(name, trial_count(overrides, 12 if name == "joint" else 25)) for name in PLANTS]
    return Benchmark(tasks, ("auto", *RIVALS), report=_table)


def carry(overrides: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, 10)
    pairs = ((TuningTask(name, 2 * trials), CarriedTask(name, trials, 2 * trials)) for name in rough.YESTERDAY)
    return Benchmark([task for pair in pairs for task in pair], ("auto",), report=_table)


def gaps(runs: Sequence[Run], pick: str = "recommended") -> Array:
    picked, baseline, optimum = np.array(
        [[run.details[key] for key in (pick, "baseline", "optimum")] for run in runs]
    ).T
    return np.asarray((picked - optimum) / (baseline - optimum))


def worse_runs(runs: Sequence[Run]) -> int:
    return sum(run.details["recommended"] > CLEARLY_WORSE * run.details["baseline"] for run in runs)


def _table(results: Results) -> str:
    rows = [
        [task, method, str(len(runs)), mean_falls(runs)]
        + [show(mean(gaps(runs, pick)), ".2f") for pick in ("recommended", "lowest")]
        + [str(worse_runs(runs))]
        for task, found in results.items()
        for method, runs in found.items()
        if method != CENTRE
    ]
    return f"{markdown_table(['Task', 'Strategy', 'Runs', 'Falls', 'Gap', 'of the lowest', 'Worse'], rows)}\n\n{LEGEND}"
