"""Progress and messages, which go to standard error. Users' text is never read as markup."""

import logging
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from rich.console import Console
from rich.progress import MofNCompleteColumn, Progress

SECONDS_BETWEEN_PLAIN_LINES = 10.0

console = Console(stderr=True, markup=False, highlight=False, emoji=False, soft_wrap=True)
log = logging.getLogger("bo_tuner")


class _ConsoleHandler(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        console.print(self.format(record), style="yellow" if record.levelno >= logging.WARNING else None)


def show_log() -> None:
    """Commands and nodes call this. A program that imports us keeps its own logging."""
    log.handlers = [_ConsoleHandler()]
    log.setLevel(logging.INFO)
    log.propagate = False


def warn(message: str) -> None:
    console.print(message, style="red")


@contextmanager
def progress_bar(
    description: str, total: int, done: int = 0, transient: bool = False
) -> Iterator[Callable[[int], None]]:
    """Yields `advance(count)`. Off a terminal, it logs a line now and then instead."""
    last_line = time.monotonic()
    columns = (*Progress.get_default_columns(), MofNCompleteColumn())
    drawn = console.is_terminal and log.isEnabledFor(logging.INFO)
    with Progress(*columns, console=console, disable=not drawn, transient=transient) as bar:
        task = bar.add_task(description, total=total, completed=done)

        def advance(count: int) -> None:
            nonlocal last_line
            bar.advance(task, count)
            if not drawn and time.monotonic() - last_line > SECONDS_BETWEEN_PLAIN_LINES:
                last_line = time.monotonic()
                log.info("%s: %d of %d", description, bar.tasks[0].completed, total)

        yield advance
