"""The `bo-tuner` entry point. A command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from bo_tuner.cli import analysing, benchmarking, checking, records, robot_side, simulating, tuning
from bo_tuner.spec.console import show_log, warn
from bo_tuner.spec.errors import BoTunerError, exit_code, missing_module

app = typer.Typer(
    help="Tune a robot's controller by Bayesian optimisation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (checking, simulating, tuning, records, analysing, benchmarking, robot_side):
    app.add_typer(group.commands)


def main() -> None:
    show_log()
    try:
        app()
    except (BoTunerError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(exit_code(error))
    except ModuleNotFoundError as error:
        warn(f"error: {missing_module(error)}")
        sys.exit(2)
