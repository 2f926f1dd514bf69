"""NumPy records: named fields that compiled code and Python both read and write in place."""

import functools
from collections.abc import Callable
from typing import Any

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import DTypeLike

Record = Any  # a `numpy.record`; its fields exist only at run time
TICK = 0.001  # s between two control ticks, and per physics step


def new_record(fields: DTypeLike) -> Record:
    """A record of zeros. Its `base` is the array of one element that holds it."""
    return np.zeros(1, np.dtype((np.record, np.dtype(fields, align=True))))[0]


def numbers(names: str) -> list[tuple[Any, ...]]:
    """A float field for each of the space-separated names."""
    return [(name, "f8") for name in names.split()]


def raw(argument: Any) -> Any:
    """A record as the bytes that it lies in, and anything else as it is.

    A compiled entry point reads a record through its `data` buffer, and NumPy takes 5 us to describe a large record's.
    """
    record: Record = argument
    return record.base.view(np.uint8) if isinstance(argument, np.void) else argument


def bind(function: Any, *arguments: Any) -> Callable[[], Any]:
    """The call of a function, compiled or not, on arguments that only change in place. It compiles now."""
    if not is_jitted(function):
        return functools.partial(function, *arguments)
    signature = tuple(map(numba.typeof, arguments))
    function.compile(signature)
    return functools.partial(function.overloads[signature].entry_point, *map(raw, arguments))
