"""`auto` with a fit, beside `auto` without one and the best point of the domain-randomised simulator."""

from collections.abc import Sequence

import numpy as np

from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.fitting.loops import LOOPS, LoopTask
from bo_tuner.bench.fitting.small_plants import UNKNOWNS, FittedPlantTask
from bo_tuner.bench.intervals import geometric_mean, mean, quantile
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import CENTRE, RANDOMISED
from bo_tuner.bench.plants.tasks import PLANTS
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.study_task import StudyTask
from bo_tuner.bench.summary import show
from bo_tuner.study.preflight import load_study

NO_FIT = "auto_no_fit"
METHODS = ("auto", NO_FIT, RANDOMISED)
EARLY = (4, 5)
MUCH_WORSE = 1.1


class _ShippedTask(StudyTask):
    """A shipped study, judged early too."""

    checkpoints = EARLY


def atrias(overrides: Sequence[str]) -> Benchmark:
    return _shipped({"atrias_5d": 8000, "atrias_9d": 20_000}, overrides)


def muscles(overrides: Sequence[str]) -> Benchmark:
    return _shipped({"biped_nmc": 20_000, "atrias_vnmc": 5000}, ["optimizer.trials=20", *overrides])


def _shipped(rows: dict[str, int], overrides: Sequence[str]) -> Benchmark:
    studies = {name: load_study(name, [f"simulation.samples={count}", *overrides]) for name, count in rows.items()}
    return Benchmark([_ShippedTask(study, name) for name, study in studies.items()], METHODS, report=_costs_table)


def plants(overrides: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, 20)
    tasks = [FittedPlantTask(plant, simulator, trials) for simulator in UNKNOWNS for plant in PLANTS]
    return Benchmark(tasks, METHODS, report=_costs_table)


def pid(overrides: Sequence[str]) -> Benchmark:
    return Benchmark([LoopTask(name, trial_count(overrides, 12)) for name in LOOPS], METHODS[:2], report=_gaps_table)


def _cost(run: Run, after: int | None = None) -> float:
    """Of the recommendation, on fresh trials. Infinite if there is none, or if most of them fell."""
    costs = run.fresh_costs if after is None else run.details["fresh_costs_after"][str(after)]
    successes = [cost for cost in costs if cost is not None]
    return float(np.mean(successes)) if 2 * len(successes) > len(costs) else np.inf


def _costs_table(results: Results) -> str:
    rows = []
    for task, found in results.items():
        usual = {run.seed: _cost(run) for run in found.get(NO_FIT, ())}
        for method, runs in found.items():
            if method == CENTRE:
                continue
            cells = [task, f"`{method}`", f"{len(runs)} of {runs[0].trials}"]
            for after in (*EARLY, None):
                cells.append(show(quantile([_cost(run, after) for run in runs], 0.5)))
            for after in (EARLY[-1], None):
                pairs = [(_cost(run, after), usual.get(run.seed, np.inf)) for run in runs if method != NO_FIT]
                ratios = [ours / theirs for ours, theirs in pairs if np.isfinite(ours + theirs)]
                cells.append(f"{show(geometric_mean(ratios), '.2f')}, {len(ratios)} pairs" if ratios else "")
            cells.append(show(mean([sum(run.fell) for run in runs]), ".2f"))
            cells += [f"{np.mean([not any(run.fell[:count]) for run in runs]):.0%}" for count in (EARLY[0], None)]
            rows.append([*cells, f"{max(run.details['longest_proposal'] for run in runs):.1f}"])
    costs = ["Cost after 4", "after 5", "at the end", "After 5, over no fit's end", "The end, over no fit's"]
    header = ["Task", "Strategy", "Runs of trials", *costs, "Falls", "No fall in 4", "in all", "Most CPU s"]
    legend = "Costs are medians over the runs, of the recommendation on fresh trials. Ratios pair the runs by seed."
    return f"{markdown_table(header, rows)}\n\n{legend}"


def _gaps_table(results: Results) -> str:
    rows = []
    for task, found in results.items():
        for method, runs in found.items():
            if method == CENTRE:
                continue
            baselines, cells = np.array([_cost(run, 1) for run in runs]), [task, f"`{method}`", str(len(runs))]
            for after in (EARLY[0], None):
                gains = np.fmax(baselines - [_cost(run, after) for run in runs], 0.0)
                cells.append(show(mean(gains / (baselines - LOOPS[task][1])), ".0%"))
            costs = np.nan_to_num(np.array([run.costs for run in runs], float), nan=np.inf)
            worse = costs > MUCH_WORSE * baselines[:, None]
            cells += [str(worse[:, : EARLY[0]].sum()), f"{worse.sum()} of {worse.size}"]
            falls, seconds = sum(sum(run.fell) for run in runs), max(run.details["longest_proposal"] for run in runs)
            rows.append([*cells, str(falls), f"{seconds:.1f}"])
    header = ["Loop", "Strategy", "Runs", "Gap closed after 4", "at the end", "Over 10% worse, in 4", "in all"]
    legend = "The gap is from the baseline to the best known gains, on fresh trials. A fall counts as worse too."
    return f"{markdown_table([*header, 'Falls', 'Most CPU s'], rows)}\n\n{legend}"
