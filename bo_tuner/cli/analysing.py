"""Commands for afterwards: replay and report."""

import typer

commands = typer.Typer()
