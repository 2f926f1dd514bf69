"""Whatever takes time is a `Task`: a generator that yields while it waits, so one thread stays free to hear a stop."""

from collections.abc import Callable, Generator, Iterable
from typing import TypeVar

T = TypeVar("T")
Task = Generator[None, None, T]


def advance(task: Task[object]) -> bool:
    """Do what the task can do now. Returns whether it has more to do."""
    return next(task, False) is None


def until(condition: Callable[[], object]) -> Task[None]:
    while not condition():
        yield


def pause(clock: Callable[[], float], seconds: float) -> Task[None]:
    end = clock() + seconds
    return until(lambda: clock() >= end)


def together(tasks: Iterable[Task[object]]) -> Task[None]:
    """Ends when all have ended."""
    running = list(tasks)
    while running := [task for task in running if advance(task)]:
        yield
