"""A task's results as a Markdown table."""

import math
from collections.abc import Callable, Mapping, Sequence

from bo_tuner.bench.intervals import Estimate, mean, proportion, quantile
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import CENTRE
from bo_tuner.bench.runs import Run

REFERENCE = "se"
LEGEND = (
    "Brackets are 95% intervals over runs; ? marks a bound that needs more runs. First success, best cost and "
    "recommended cost are medians, and falls a mean. The gain is the mean of paired differences in the first success, "
    "where a run without one counts as its budget plus one. The recommendation is judged on fresh trials. "
    "A dash: runs stopped at the first success."
)


def task_summary(name: str, results: Mapping[str, Sequence[Run]], paper: Mapping[str, str] | None = None) -> str:
    """`paper` holds a published figure for some of the methods."""
    methods = {method: runs for method, runs in results.items() if method != CENTRE and runs}
    reference = REFERENCE if REFERENCE in methods else next(iter(methods), "")
    columns: dict[str, Callable[[Sequence[Run]], str]] = {
        "Runs": lambda runs: f"{len(runs)} x {runs[0].trials}",
        "Succeeded": _succeeded,
        "First success": lambda runs: _first_success(runs, 0.5),
        "90% succeed by": lambda runs: _first_success(runs, 0.9),
        f"Gain on {reference}": lambda runs: _gain(runs, methods[reference]),
    }
    if any(_whole(runs) for runs in methods.values()):
        columns |= {name: _of_whole_runs(cell) for name, cell in _WHOLE_RUN_COLUMNS.items()}
    columns["CPU s a proposal"] = lambda runs: f"{mean([run.proposal_seconds for run in runs]).value:.2f}"
    rows = [[method, *(cell(runs) for cell in columns.values())] for method, runs in methods.items()]
    header = ["Strategy", *columns]
    if paper:
        header, rows = [*header, "Paper"], [[*row, paper.get(row[0], "")] for row in rows]
    commits = sorted({run.commit for runs in results.values() for run in runs})
    footer = [*_centre(results.get(CENTRE, [])), f"Code: {', '.join(commits)}."]
    return "\n\n".join([f"### {name}", markdown_table(header, rows), " ".join(footer)])


def show(estimate: Estimate, form: str = ".3g", infinite: str = "none") -> str:
    value, low, high = ("?" if math.isnan(x) else infinite if math.isinf(x) else format(x, form) for x in estimate)
    return f"{value} [{low}, {high}]"


def _succeeded(runs: Sequence[Run]) -> str:
    return show(proportion(sum(math.isfinite(run.first_success) for run in runs), len(runs)), ".0%")


def _first_success(runs: Sequence[Run], share: float) -> str:
    return show(quantile([run.first_success for run in runs], share), ".0f", f">{runs[0].trials}")


def _gain(runs: Sequence[Run], reference: Sequence[Run]) -> str:
    theirs, cap = {run.seed: run.first_success for run in reference}, min(runs[0].trials, reference[0].trials) + 1
    gains = [min(theirs[run.seed], cap) - min(run.first_success, cap) for run in runs if run.seed in theirs]
    return show(mean(gains), "+.1f") if gains and runs is not reference else ""


def mean_falls(runs: Sequence[Run]) -> str:
    falls, low, high = mean([sum(run.fell) for run in runs])
    return show(Estimate(falls, max(low, 0.0), min(high, runs[0].trials)), ".1f")


def _fresh_falls(runs: Sequence[Run]) -> str:
    fresh = [cost for run in runs for cost in run.fresh_costs]
    return f"{fresh.count(None)} of {len(fresh)}"


_WHOLE_RUN_COLUMNS: dict[str, Callable[[Sequence[Run]], str]] = {
    "Falls": mean_falls,
    "Best cost": lambda runs: show(quantile([run.best_cost for run in runs], 0.5)),
    "Recommended": lambda runs: show(quantile([run.recommended_cost for run in runs], 0.5)),
    "It fell": _fresh_falls,
}


def _whole(runs: Sequence[Run]) -> bool:
    return not any(run.stopped_at_success for run in runs)


def _of_whole_runs(cell: Callable[[Sequence[Run]], str]) -> Callable[[Sequence[Run]], str]:
    return lambda runs: cell(runs) if _whole(runs) else "-"


def _centre(runs: Sequence[Run]) -> list[str]:
    if not runs:
        return []
    costs = [run.best_cost for run in runs if math.isfinite(run.best_cost)]
    cost = f", at a median cost of {quantile(costs, 0.5).value:.3g}" if costs else ""
    return [f"The box's centre succeeds on {len(costs)} of {len(runs)} plants{cost}."]
