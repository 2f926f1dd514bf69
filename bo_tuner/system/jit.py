"""Compiled code: Numba, a cache that is never stale, and NumPy records that it and Python both change in place.

This is the only module that uses Numba, and its internals.
"""

import functools
import warnings
from collections.abc import Callable, Sequence
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.core.errors import NumbaExperimentalFeatureWarning
from numba.extending import is_jitted
from numpy.typing import DTypeLike

from bo_tuner.system.source_hash import module_hash

Function = TypeVar("Function", bound=Callable[..., Any])
Record = Any  # a `numpy.record`; its fields exist only at run time

TICK = 0.001  # s between two control ticks, and per physics step


def compiled(function: Function) -> Function:
    """`numba.njit` without the GIL, cached on disk.

    Numba's cache misses an edit to a callee in another file, so the cache's name holds a digest of those files.
    """
    return _compile(function)


def per_tick(function: Function) -> Function:
    """`compiled`, for code that makes no array. Inlined and with no reference counts, it runs twice as fast."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    function.__qualname__ += f"_{module_hash(function.__module__)[:12]}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


def new_record(fields: DTypeLike) -> Record:
    """A record of zeros. Its `base` is the array of one element that holds it."""
    return np.zeros(1, np.dtype((np.record, np.dtype(fields, align=True))))[0]


def numbers(names: str) -> list[tuple[Any, ...]]:
    """A float field for each of the space-separated names."""
    return [(name, "f8") for name in names.split()]


def _raw(argument: Any) -> Any:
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
    return functools.partial(function.overloads[signature].entry_point, *map(_raw, arguments))


def bind_loop(loop: Any, calls: Sequence[Sequence[Any]], step: Any, fixed: Sequence[Any], rest: Sequence[Any]) -> Any:
    """`loop(*functions, step, *fixed, ...)`: compiled if its functions are and `step` is from ctypes, else interpreted.

    Each of `calls` is a function that returns nothing, and then arguments like those that the loop gives it. `rest`
    is like the loop's last arguments. The functions go in as pointers, so one cached loop serves whatever their code.
    """
    functions = [call[0] for call in calls]
    if not (all(map(is_jitted, functions)) and hasattr(step, "argtypes")):
        return functools.partial(loop.py_func, *functions, step, *fixed)
    signatures = [numba.void(*map(numba.typeof, call[1:])) for call in calls]
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", NumbaExperimentalFeatureWarning)
        pointers = list(map(_pointer, functions, signatures))
        entry = loop.compile((*map(numba.types.FunctionType, signatures), *map(numba.typeof, (step, *fixed, *rest))))
    return functools.partial(entry, *pointers, step, *map(_raw, fixed))


def _pointer(function: Any, signature: Any) -> Any:
    """Finding ours once saves 0.3 ms a rollout. A user's is passed as it is, so that its exceptions come through."""
    function.compile(signature.args)
    ours = function.__module__.startswith("bo_tuner.")
    return numba.types.CompileResultWAP(function.overloads[signature.args]) if ours else function
