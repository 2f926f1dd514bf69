"""A limit on the time that a report spends on what it can do without."""

import math
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

Item = TypeVar("Item")


def for_at_most(seconds: float, items: Iterable[Item]) -> Iterator[Item]:
    """The items, until the time is spent. The first is free, since it loads and compiles what the others use."""
    deadline = math.inf
    for number, item in enumerate(items):
        if time.monotonic() > deadline:
            return
        yield item
        if number == 0:
            deadline = time.monotonic() + seconds
