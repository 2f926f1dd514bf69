"""The arguments that several commands share."""

import functools
import inspect
import json
import re
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

import typer

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError


class Format(StrEnum):
    """How trials are printed."""

    table = "table"
    csv = "csv"
    json = "json"


def ros_name(text: str) -> str:
    name = f"/{text.strip('/')}"
    if not re.fullmatch(r"/|(/[A-Za-z_]\w*)+", name, re.ASCII):
        raise InputError(f"'{text}' is not a ROS name, such as /legs/controller")
    return name


Namespace = Annotated[str, typer.Option(callback=ros_name, help="The ROS namespace of our nodes.")]
StudyName = Annotated[str, typer.Argument(metavar="STUDY", help="A study file, or a shipped study's name.")]
Folder = Annotated[Path, typer.Argument(metavar="DIR", help="A study's folder.")]
Out = Annotated[Path, typer.Option(metavar="DIR", help="The study's folder. An existing one resumes.")]
OutputFormat = Annotated[Format, typer.Option("--format", help="How to print the trials.")]
Sets = Annotated[list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a key. Repeatable.")]
Trials = Annotated[int | None, typer.Option(help="Short for --set optimizer.trials=N.")]
Seed = Annotated[int | None, typer.Option(help="Short for --set optimizer.seed=N.")]
Strategy = Annotated[str | None, typer.Option(help="Short for --set optimizer.strategy=NAME.")]
Backend = Annotated[str | None, typer.Option(help="Short for --set robot.backend=NAME.")]


def overrides(
    sets: Sets = None, trials: Trials = None, seed: Seed = None, strategy: Strategy = None, backend: Backend = None
) -> list[str]:
    """The `--set` options, followed by those that the shorthands stand for."""
    short = {
        "optimizer.trials": trials,
        "optimizer.seed": seed,
        "optimizer.strategy": strategy,
        "robot.backend": backend,
    }
    return [*(sets or []), *(f"{key}={json.dumps(value)}" for key, value in short.items() if value is not None)]


def _load(study: StudyName, **options: Any) -> StudyConfig:
    from bo_tuner.study.preflight import load_study

    return load_study(study, overrides(**options))


def takes_study(command: Callable[..., None]) -> Callable[..., None]:
    """Turn a command's first argument, a `StudyConfig`, into STUDY, `--set` and the shorthands."""
    shared = [inspect.signature(_load).parameters["study"], *inspect.signature(overrides).parameters.values()]
    own = list(inspect.signature(command).parameters.values())[1:]
    parameters = [p.replace(kind=inspect.Parameter.KEYWORD_ONLY) for p in (shared[0], *own, *shared[1:])]

    @functools.wraps(command)
    def with_study(**arguments: Any) -> None:
        command(_load(**{p.name: arguments.pop(p.name) for p in shared}), **arguments)

    with_study.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
    with_study.__annotations__ = {p.name: p.annotation for p in parameters}
    return with_study
