"""Commands that simulate: sample and prepare."""

import csv
import sys
from typing import Annotated

import typer

from bo_tuner.cli.options import takes_study
from bo_tuner.config import MAX_DATASET_ROWS, StudyConfig
from bo_tuner.system import log

POINTS_AT_ONCE = 4096

Jobs = Annotated[int | None, typer.Option(min=1, max=1024, help="Processes on this machine. Left out: one per core.")]

commands = typer.Typer()


@commands.command()
@takes_study
def sample(
    config: StudyConfig,
    count: Annotated[int, typer.Option("-n", "--count", min=1, max=MAX_DATASET_ROWS, help="How many points.")] = 1024,
) -> None:
    """Print Sobol points as CSV, to simulate elsewhere. A larger count extends a smaller one.

    With conditions, each point has a row for each.
    """
    import numpy as np

    from bo_tuner.datasets.sobol_design import SobolDesign

    space = config.space
    design, writer = SobolDesign(space), csv.writer(sys.stdout, lineterminator="\n")
    known = list(dict.fromkeys(name for each in config.conditions.values() for name in each.known))
    settings = [[name, *map(each.known.get, known)] for name, each in config.conditions.items()] or [[]]
    writer.writerow([*space.names, *["condition"] * bool(config.conditions), *known])
    for start in range(0, count, POINTS_AT_ONCE):
        points = design.points(np.arange(start, min(start + POINTS_AT_ONCE, count)))
        columns = [map(d.value, d.from_unit(unit).tolist()) for d, unit in zip(space.dimensions, points.T, strict=True)]
        writer.writerows([*values, *setting] for values in zip(*columns, strict=True) for setting in settings)


@commands.command()
@takes_study
def prepare(
    config: StudyConfig,
    scheduler: Annotated[
        str | None, typer.Option(metavar="ADDRESS", help="Simulate on the Dask cluster with this scheduler.")
    ] = None,
    jobs: Jobs = None,
) -> None:
    """Simulate and train whatever the strategy needs, and cache it. It resumes where it was stopped."""
    from bo_tuner.optimize import Problem
    from bo_tuner.optimize.registry import make_strategy
    from bo_tuner.study.preflight import table_for

    settings, table = config.optimizer, table_for(config, scheduler, jobs)
    if table is None:
        cause = f"{settings.strategy} uses no simulation" if config.simulation else "the study has no simulation"
        cause = "a PID loop's plant is fitted once a trial has run" if config.fits else cause
        print(f"Nothing to prepare: {cause}")
        return
    log.info("Preparing the strategy %s", settings.strategy)
    problem = Problem(
        config.space, table, settings.seed, settings.trials, settings.max_step, objective=config.objective
    )
    make_strategy(settings.strategy, problem, config.source.folder)
    print(f"Ready for {settings.strategy}, with {len(table)} simulated rows")
