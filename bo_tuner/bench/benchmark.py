"""A named set of tasks, with the methods that are compared on them unless the user names others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bo_tuner.bench.results import Results
from bo_tuner.bench.task import Task
from bo_tuner.config import MAX_TRIALS
from bo_tuner.core import InputError


@dataclass(frozen=True)
class Benchmark:
    """What `bo-tuner bench` runs unless its options say otherwise."""

    tasks: Sequence[Task]
    methods: Sequence[str]
    runs: int = 20
    stop_at_success: bool = False
    paper: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # published figures, by task and method
    report: Callable[[Results], str] | None = None  # in place of a table and a plot per task
    folder: Path = Path()  # where the modules of a user's strategies lie


def trial_count(overrides: Sequence[str], default: int) -> int:
    for override in overrides:
        key, _, value = (part.strip() for part in override.partition("="))
        if key != "optimizer.trials":
            raise InputError(f"--set {override}: this benchmark has no study file, so only --trials applies")
        if not (value.isdecimal() and 1 <= int(value) <= MAX_TRIALS):
            raise InputError(f"--trials {value}: give a whole number from 1 to {MAX_TRIALS}")
        default = int(value)
    return default
