"""A named set of tasks, with the methods that are compared on them unless the user names others."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from bo_tuner.bench.results import Results
from bo_tuner.bench.task import Task


@dataclass(frozen=True)
class Benchmark:
    tasks: Sequence[Task]
    methods: Sequence[str]
    runs: int = 20
    stop_at_walk: bool = False
    paper: Mapping[str, Mapping[str, str]] = field(default_factory=dict)  # published figures, by task and method
    report: Callable[[Results], str] | None = None  # in place of a table and a plot per task
    folder: Path = Path()  # where the modules of a user's strategies lie
