"""The `bo-tuner` entry point. A command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from bo_tuner.cli import analysis, bench, check, records, robot_side, run, simulation
from bo_tuner.core import BoTunerError
from bo_tuner.core.errors import explain
from bo_tuner.system.console import show_log, warn

app = typer.Typer(
    help="Tune a robot's controller by Bayesian optimisation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (check, simulation, run, records, analysis, bench, robot_side):
    app.add_typer(group.commands)


def main() -> None:
    show_log()
    try:
        app()
    except (BoTunerError, OSError, ModuleNotFoundError) as error:
        message, code = explain(error)
        warn(f"error: {message}")
        sys.exit(code)
