"""NumPy records: named fields that compiled code and Python both read and write in place."""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike

Record = Any  # a `numpy.record`; its fields exist only at run time
TICK = 0.001  # s between two control ticks, and per physics step


def new_record(fields: DTypeLike) -> Record:
    """A record of zeros. Its `base` is the array of one element that holds it."""
    return np.zeros(1, np.dtype((np.record, np.dtype(fields, align=True))))[0]


def numbers(names: str) -> list[tuple[Any, ...]]:
    """A float field for each of the space-separated names."""
    return [(name, "f8") for name in names.split()]
