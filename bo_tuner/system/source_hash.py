"""Hashes that change with what code does. Comments, docstrings and layout do not count."""

import ast
import functools
import hashlib
import importlib.metadata
import re
from pathlib import Path

_PACKAGE_PARENT = Path(__file__).parents[2]
# The others hold records, the schema and plumbing, which no compiled code or rollout computes with.
_COMPUTING_MODULE = re.compile(r"bo_tuner\.(?!core|config|system)")


def file_hash(path: Path) -> str:
    """Of Python source or of any other file. Empty for a missing one."""
    try:
        status = path.stat()
        return _read(path, status.st_ctime_ns, status.st_size)[0]
    except OSError:
        return ""


@functools.cache
def module_hash(module: str) -> str:
    """Of a module, with all of ours that it imports."""
    pending, hashes = [Path(importlib.import_module(module).__file__ or "")], {}
    while pending:
        if (path := pending.pop()) not in hashes:
            hashes[path], imported = _read(path, 0, 0)
            pending += imported
    return _hash(sorted(hashes.values()))


def function_hash(path: Path, function: str) -> str:
    """Of a function, with what it uses in its file. Studies store this, so its value must never change."""
    statements, wanted, used = _parsed(path).body, {function}, list[ast.stmt]()
    while new := [statement for statement in statements if statement not in used and _defines(statement) & wanted]:
        used += new
        wanted |= {node.id for statement in new for node in ast.walk(statement) if isinstance(node, ast.Name)}
    return _hash(sorted(map(ast.unparse, used)))[:12]


@functools.cache
def library_version(library: str) -> str:
    """What stands for a library's code. Empty if it is not installed, or was installed without metadata."""
    try:
        return importlib.metadata.version(library)
    except importlib.metadata.PackageNotFoundError:
        return ""


@functools.lru_cache(maxsize=4096)
def _read(path: Path, _changed: int, _size: int) -> tuple[str, list[Path]]:
    """The file's hash, and the files of ours that it imports."""
    try:
        tree = _parsed(path) if path.suffix == ".py" else None
    except (SyntaxError, ValueError):  # importing it will say what is wrong
        tree = None
    if tree is None:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest(), []
    files = []
    for node in ast.walk(tree):
        if isinstance(node, ast.ImportFrom) and node.module and _COMPUTING_MODULE.match(node.module):
            stem = _PACKAGE_PARENT.joinpath(*node.module.split("."))
            files += [
                stem.with_suffix(".py"),
                stem / "__init__.py",
                *(stem / f"{alias.name}.py" for alias in node.names),
            ]
    return _hash([ast.unparse(tree)]), [file for file in files if file.is_file()]


def _parsed(path: Path) -> ast.Module:
    tree = ast.parse(path.read_bytes())
    for node in ast.walk(tree):
        if isinstance(node, ast.Module | ast.FunctionDef | ast.ClassDef) and ast.get_docstring(node):
            del node.body[0]
    return tree


def _defines(statement: ast.stmt) -> set[str]:
    if isinstance(statement, ast.FunctionDef | ast.ClassDef):
        return {statement.name}
    assigned = ast.walk(statement) if isinstance(statement, ast.Assign | ast.AnnAssign | ast.AugAssign) else ()
    return {node.id for node in assigned if isinstance(node, ast.Name) and isinstance(node.ctx, ast.Store)}


def _hash(texts: list[str]) -> str:
    return hashlib.sha256("\n".join(texts).encode()).hexdigest()
