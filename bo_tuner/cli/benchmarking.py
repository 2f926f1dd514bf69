"""The bench command."""

import typer

commands = typer.Typer()
