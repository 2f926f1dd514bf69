"""A benchmark's results as text and plots."""

from collections.abc import Sequence

from bo_tuner.bench.benchmark import Benchmark
from bo_tuner.bench.results import ResultFile, Results
from bo_tuner.bench.runs import Run
from bo_tuner.bench.summary import LEGEND, task_summary
from bo_tuner.core import InputError
from bo_tuner.system import log


def stored_results(benchmark: Benchmark, out: ResultFile, methods: Sequence[str] | None) -> Results:
    """Whichever code made them. A method's runs with the task's budget, if it has any, and then its commonest kind."""
    results: Results = {}
    for task in benchmark.tasks:
        found = out.read(task.name)
        for method in methods or dict.fromkeys([*benchmark.methods, *found]):
            kinds: dict[tuple[int, bool], list[Run]] = {}
            for run in found.get(method, []):
                kinds.setdefault((run.trials, run.stopped_at_success), []).append(run)
            ranked = {
                (trials == task.trials, len(runs), stopped == benchmark.stop_at_success): runs
                for (trials, stopped), runs in kinds.items()
            }
            if ranked:
                results.setdefault(task.name, {})[method] = ranked[max(ranked)]
    if not results:
        raise InputError(f"--out {out.folder}: no runs of this benchmark are stored there")
    return results


def report(benchmark: Benchmark, results: Results, out: ResultFile) -> str:
    """Markdown. It draws the plots too."""
    if benchmark.report:
        return benchmark.report(results)
    from bo_tuner.bench.plots import plot_task

    for name, methods in results.items():
        plot_task(name, methods, out.folder / f"{name}.png")
    log.info("Plots: %s", ", ".join(str(out.folder / f"{name}.png") for name in results))
    tables = [task_summary(name, methods, benchmark.paper.get(name)) for name, methods in results.items()]
    remarks = dict.fromkeys(remark for task in benchmark.tasks for remark in task.remarks())
    return "\n\n".join([*tables, " ".join([LEGEND, *remarks])])
