"""Crebolder's (2018) study on COCO's functions: the least error among 100 evaluations, without their noise."""

from collections.abc import Mapping, Sequence
from typing import Any

import numpy as np

from bo_tuner.bench import bbob_functions
from bo_tuner.bench.bbob_functions import DIMENSIONS, FUNCTIONS, Function, unit_cube
from bo_tuner.bench.benchmark import Benchmark, trial_count
from bo_tuner.bench.intervals import geometric_mean
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import CENTRE
from bo_tuner.bench.results import Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import show
from bo_tuner.bench.task import Task
from bo_tuner.core import Outcome, SearchSpace
from bo_tuner.optimize import Observation
from bo_tuner.simulation.simulator import TrialRunner
from bo_tuner.system import module_hash

EVALUATIONS = 100
FLOOR = 0.001  # the paper's table has three decimals

# The means of its table 1, by function, in the order of DIMENSIONS.
PAPER_BO = {
    1: (0.000, 0.000, 0.001, 0.052, 0.205),
    8: (0.000, 0.001, 0.004, 0.017, 0.062),
    17: (0.001, 0.035, 0.031, 0.057, 0.186),
    21: (0.012, 0.048, 0.256, 0.718, 0.907),
    23: (0.080, 0.182, 0.248, 0.338, 0.458),
    102: (0.009, 0.013, 0.021, 0.052, 0.206),
    110: (-0.008, 0.003, 0.009, 0.022, 0.043),
    124: (0.006, 0.088, 0.071, 0.119, 0.284),
    128: (0.041, 0.202, 0.691, 0.862, 0.944),
}
PAPER_CMA_ES = {
    1: (0.001, 0.048, 0.186, 0.519, 0.749),
    8: (0.003, 0.010, 0.090, 0.324, 0.635),
    17: (0.001, 0.138, 0.226, 0.005, 0.073),
    21: (0.002, 0.039, 0.200, 0.516, 0.814),
    23: (0.033, 0.045, 0.263, 0.537, 0.753),
    102: (0.000, 0.042, 0.222, 0.529, 0.777),
    110: (0.001, 0.015, 0.113, 0.470, 0.617),
    124: (0.002, 0.183, 0.387, 0.015, 0.065),
    128: (0.000, 0.087, 0.276, 0.513, 0.785),
}


class BbobTask(Task):
    """One COCO function in one dimension, in its usual box or a shifted one."""

    fresh_trials = 0

    def __init__(self, number: int, dimensions: int, shifted: bool, trials: int, kind: str = "") -> None:
        self.name, self.trials = f"{kind or ('shifted' if shifted else 'bbob')}_f{number}_{dimensions}d", trials
        self._number, self._dimensions, self._shifted = number, dimensions, shifted

    @property
    def space(self) -> SearchSpace:
        return unit_cube(self._dimensions)

    def plant(self, seed: int) -> TrialRunner:
        function, space = self._function(seed), self.space
        return lambda parameters, _: Outcome(function(space.encode(parameters)))

    def fingerprint(self) -> str:
        return module_hash(bbob_functions.__name__)[:16]

    def details(self, seed: int, space: SearchSpace, history: Sequence[Observation]) -> dict[str, Any]:
        function = self._function(seed)
        return {"error": float(f"{min(function.error(trial.point) for trial in history):.4g}")}

    def _function(self, seed: int) -> Function:
        return Function(self._number, self._dimensions, seed, self._shifted)


def as_in_the_paper(overrides: Sequence[str]) -> Benchmark:
    return _benchmark(overrides, False, ("auto", "matern_lcb", "hybrid", "cmaes", "lhs"))


def shifted(overrides: Sequence[str]) -> Benchmark:
    return _benchmark(overrides, True, ("auto", "optuna", "cmaes"))


def _benchmark(overrides: Sequence[str], shift: bool, methods: Sequence[str]) -> Benchmark:
    trials = trial_count(overrides, EVALUATIONS)
    tasks = [BbobTask(number, dimensions, shift, trials) for number in FUNCTIONS for dimensions in DIMENSIONS]
    return Benchmark(tasks, methods, runs=3, report=report)


def report(results: Results) -> str:
    methods = list(dict.fromkeys(method for found in results.values() for method in found))
    papers = {task: figures for task in results if (figures := _paper(task))}
    cells = [
        [task, *(f"{_mean_error(found[method]):.3f}" if method in found else "" for method in methods)]
        + [f"{figure:.3f}" for figure in papers.get(task, ())]
        for task, found in results.items()
    ]
    header = ["Mean error", *methods, *(["Paper's BO", "Paper's CMA-ES"] if papers else [])]
    totals = [_totals(method, methods[0], results, papers) for method in methods]
    totals_header = ["Strategy", "Cells", "Runs", "Error", f"{methods[0]} over it", "Cells at or below the paper's BO"]
    legend = (
        f"An error is 0 at the optimum and 1 for the mean of random points, and is floored at {FLOOR}. The second "
        "table has geometric means with 95% intervals; its ratios pair runs by cell and seed, as does the CPU time."
    )
    return "\n\n".join(
        [
            markdown_table(header, cells),
            markdown_table([*totals_header, f"CPU s a proposal ({methods[0]}'s)"], totals),
            legend,
        ]
    )


def _totals(method: str, first: str, results: Results, papers: Mapping[str, tuple[float, float]]) -> list[str]:
    cells = {task: found[method] for task, found in results.items() if method in found}
    runs = [run for cell in cells.values() for run in cell]
    pairs = [
        (ours, theirs)
        for task, cell in cells.items()
        for theirs in cell
        for ours in results[task].get(first, ())
        if ours.seed == theirs.seed
    ]
    reached = [_mean_error(cell) <= max(papers[task][0], FLOOR) for task, cell in cells.items() if task in papers]
    seconds = np.mean([[run.proposal_seconds for run in pair] for pair in pairs], axis=0) if pairs else None
    return [
        method,
        str(len(cells)),
        str(len(runs)),
        show(geometric_mean([error(run) for run in runs]), ".3f"),
        show(geometric_mean([error(a) / error(b) for a, b in pairs]), ".2f") if pairs and method != first else "",
        f"{sum(reached)} of {len(reached)}" if reached else "",
        f"{seconds[1]:.3f} ({seconds[0]:.3f})" if seconds is not None and method != CENTRE else "",
    ]


def _paper(task: str) -> tuple[float, float] | None:
    kind, function, dimensions = task.split("_")
    number, column = int(function[1:]), DIMENSIONS.index(int(dimensions[:-1]))
    return (PAPER_BO[number][column], PAPER_CMA_ES[number][column]) if kind == "bbob" else None


def error(run: Run) -> float:
    return max(float(run.details["error"]), FLOOR)


def _mean_error(runs: Sequence[Run]) -> float:
    """Rounded as the paper's are."""
    return round(float(np.mean([error(run) for run in runs])), 3)
