"""The bench command."""

from dataclasses import replace
from pathlib import Path
from typing import Annotated

import typer

from bo_tuner.bench.catalogue import BENCHMARKS, load_benchmark
from bo_tuner.cli.options import Backend, Sets, Strategy, Trials, overrides
from bo_tuner.cli.simulation import Jobs
from bo_tuner.core import InputError, suggest

MOST_RUNS = 10_000

commands = typer.Typer()


@commands.command()
def bench(
    name: Annotated[
        str | None, typer.Argument(metavar="NAME_OR_STUDY", help="A shipped benchmark, or a study file.")
    ] = None,
    listing: Annotated[bool, typer.Option("--list", help="Name the shipped benchmarks.")] = False,
    strategies: Annotated[str | None, typer.Option(metavar="A,B", help="What to compare.")] = None,
    tasks: Annotated[str | None, typer.Option(metavar="A,B", help="Only these tasks of the benchmark.")] = None,
    runs: Annotated[int | None, typer.Option(min=1, max=MOST_RUNS, help="Runs of each strategy.")] = None,
    seed: Annotated[int, typer.Option(min=0, max=2**31, help="The first run's seed.")] = 0,
    stop_at_success: Annotated[
        bool | None, typer.Option("--stop-at-walk/--whole-runs", help="End each run at its first success, or not.")
    ] = None,
    out: Annotated[Path, typer.Option(metavar="DIR", help="Where runs and plots go. Stored runs resume.")] = Path(
        "bench_results"
    ),
    stored: Annotated[bool, typer.Option("--stored", help="Run nothing; report what DIR holds.")] = False,
    jobs: Jobs = None,
    sets: Sets = None,
    trials: Trials = None,
    strategy: Strategy = None,
    backend: Backend = None,
) -> None:
    """Compare strategies over many runs: the first success, the falls and the best cost, with 95% intervals."""
    if listing:
        print("\n".join(f"{key:<20}{about}" for key, (_, about) in BENCHMARKS.items()))
        return
    if name is None:
        raise InputError(f"bench needs a study file, or one of: {', '.join(BENCHMARKS)}")
    from bo_tuner.bench.comparison import Comparison, compare
    from bo_tuner.bench.methods import CENTRE, method_needs
    from bo_tuner.bench.report import report, stored_results
    from bo_tuner.bench.results import ResultFile

    methods = _names(strategies or strategy)
    for method in methods:
        method_needs(method)
    benchmark = load_benchmark(name, overrides(sets, trials, backend=backend))
    known = {task.name: task for task in benchmark.tasks}
    for task in _names(tasks):
        if task not in known:
            raise InputError(f"--tasks: {name} has no task '{task}'. {suggest(task, known)}")
    benchmark = replace(benchmark, tasks=[known[task] for task in _names(tasks) or known])
    if stop_at_success is not None:
        benchmark = replace(benchmark, stop_at_success=stop_at_success)
    file = ResultFile(out, name if name in BENCHMARKS else benchmark.tasks[0].name)
    if stored:
        results = stored_results(benchmark, file, methods and [*methods, CENTRE])
    else:
        comparison = Comparison(
            benchmark.tasks,
            list(dict.fromkeys([*(methods or benchmark.methods), CENTRE])),
            range(seed, seed + (runs or benchmark.runs)),
            benchmark.stop_at_success,
            benchmark.folder,
        )
        results = compare(comparison, file, jobs)
    print(report(benchmark, results, file))


def _names(listed: str | None) -> list[str]:
    return list(dict.fromkeys((listed or "").replace(",", " ").split()))
