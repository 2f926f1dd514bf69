"""The `bo-tuner` entry point. A command imports what it needs when it runs, so that `--help` is quick."""

import sys

import typer

from bo_tuner.cli import analysing, benchmarking, simulating
from bo_tuner.spec.console import show_log, warn
from bo_tuner.spec.errors import BoTunerError, InputError

app = typer.Typer(
    help="Tune a robot's controller by Bayesian optimisation.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
)
for group in (simulating, analysing, benchmarking):
    app.add_typer(group.commands)


def main() -> None:
    show_log()
    try:
        app()
    except (BoTunerError, OSError) as error:
        warn(f"error: {error}")
        sys.exit(2 if isinstance(error, InputError) else 1)
