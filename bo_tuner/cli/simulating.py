"""Commands that simulate: sample and prepare."""

import typer

commands = typer.Typer()
