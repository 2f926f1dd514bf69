"""A task's learning curves, as in the figures of Rai et al. (2019)."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from matplotlib.axes import Axes
from matplotlib.colors import TABLEAU_COLORS
from matplotlib.figure import Figure
from matplotlib.ticker import MaxNLocator, PercentFormatter

from bo_tuner.bench.intervals import Estimate, mean, proportion
from bo_tuner.bench.methods import CENTRE
from bo_tuner.bench.runs import Run
from bo_tuner.core import Array

LINE_STYLES = ("-", "--", ":")


def plot_task(name: str, results: Mapping[str, Sequence[Run]], path: Path) -> None:
    figure = Figure(figsize=(11, 4.2), layout="constrained")
    cost_axes, success_axes = figure.subplots(1, 2)
    methods = {method: runs for method, runs in results.items() if method != CENTRE and runs}
    colours = list(TABLEAU_COLORS)
    for index, (method, runs) in enumerate(methods.items()):
        lap, colour = divmod(index, len(colours))
        style = {"color": colours[colour], "linestyle": LINE_STYLES[lap % len(LINE_STYLES)]}
        best, first_successes = (
            np.array([_best_so_far(run) for run in runs]),
            np.array([run.first_success for run in runs]),
        )
        # A trial at which some run has no cost yet has no mean.
        _draw(cost_axes, [mean(column) for column in best.T], **style)
        trials = range(1, runs[0].trials + 1)
        _draw(
            success_axes,
            [proportion(int((first_successes <= n).sum()), len(runs)) for n in trials],
            label=method,
            **style,
        )
    cost_axes.set(ylabel="best cost so far, mean")
    success_axes.set(ylabel="runs that have succeeded", ylim=(0, 1.02))
    success_axes.yaxis.set_major_formatter(PercentFormatter(1.0))
    for axes in (cost_axes, success_axes):
        axes.set(xlabel="trial")
        axes.xaxis.set_major_locator(MaxNLocator(integer=True))
        axes.grid(alpha=0.3)
    stopped = any(run.stopped_at_success for runs in methods.values() for run in runs)
    figure.suptitle(
        f"{name}, with 95% intervals{'; a run that stopped at its first success keeps that cost' * stopped}"
    )
    if methods:
        figure.legend(loc="outside right center", frameon=False)
    path.parent.mkdir(parents=True, exist_ok=True)
    figure.savefig(path, dpi=90)


def _best_so_far(run: Run) -> Array:
    """Until the first success, the best of the falls. From then on, the best of the successes."""
    costs, fell = np.array(run.costs, dtype=float), np.array(run.fell)
    successes = np.fmin.accumulate(np.where(fell, np.nan, costs))
    best = np.where(np.isnan(successes), np.fmin.accumulate(costs), successes)
    return np.pad(best, (0, run.trials - len(best)), mode="edge")


def _draw(axes: Axes, estimates: Sequence[Estimate], **style: Any) -> None:
    trials, (value, low, high) = np.arange(1, len(estimates) + 1), np.array(estimates).T
    axes.plot(trials, value, **style)
    axes.fill_between(trials, low, high, color=style["color"], alpha=0.08, linewidth=0)
