"""Numba compilation with a disk cache that is never stale."""

import ast
import functools
import hashlib
import re
import sys
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
import numpy as np
from numba.extending import is_jitted
from numpy.typing import DTypeLike

Function = TypeVar("Function", bound=Callable[..., Any])
_PACKAGE_PARENT = Path(__file__).parents[2]
# spec holds records and the schema, which no compiled code or rollout computes with.
_COMPUTING_MODULE = re.compile(r"bo_tuner\.(?!core|config|system)")


def compiled(function: Function) -> Function:
    """`numba.njit` without the GIL, cached on disk.

    Numba's cache misses an edit to a callee in another file, so the cache's name holds a digest of those files.
    """
    return _compile(function)


def per_tick(function: Function) -> Function:
    """`compiled`, for code that makes no array. Inlined and with no reference counts, it runs twice as fast."""
    return _compile(function, _nrt=False, forceinline=True)


def _compile(function: Function, **options: bool) -> Function:
    function.__qualname__ += f"_{source_digest(function.__module__)[:12]}"
    return cast(Function, numba.njit(cache=True, nogil=True, error_model="numpy", **options)(function))


@functools.cache
def source_digest(module: str) -> str:
    """Changes with the code of an imported module, or of any of ours that it uses. Comments do not count."""
    pending, code = [Path(sys.modules[module].__file__ or "")], {}
    while pending:
        path = pending.pop()
        if path not in code:
            code[path], used = _read(path)
            pending += used
    return hashlib.sha256("".join(sorted(code.values())).encode()).hexdigest()


@functools.cache
def _read(path: Path) -> tuple[str, list[Path]]:
    tree, used = ast.parse(path.read_bytes()), []
    for node in ast.walk(tree):
        if isinstance(node, ast.Expr) and isinstance(node.value, ast.Constant):
            node.value.value = None  # a docstring
        elif isinstance(node, ast.ImportFrom) and node.module and _COMPUTING_MODULE.match(node.module):
            stem = _PACKAGE_PARENT.joinpath(*node.module.split("."))
            files = [stem.with_suffix(".py"), stem / "__init__.py", *(stem / f"{n.name}.py" for n in node.names)]
            used += [file for file in files if file.is_file()]
    return ast.unparse(tree), used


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
