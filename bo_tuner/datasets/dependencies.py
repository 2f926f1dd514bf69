"""What a user's simulator depends on: the local modules and libraries that it imports, and the files that it reads."""

import functools
import importlib.metadata
import os
import re
import site
import sys
import sysconfig
import threading
from collections.abc import Iterable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from bo_tuner.system import cache_folder, file_hash, library_version

Dependencies = dict[str, str]  # a file's path or LIBRARY + its name -> its digest or version
LIBRARY = "library "

_SYSTEM = ("/proc", "/sys", "/dev", "/etc", "/run", "/usr/lib", "/usr/share")
_NAMING_SUFFIXES = (".py", ".xml", ".urdf", ".xacro", ".sdf", ".mjcf", ".world")
_QUOTED_FILE = re.compile(r"""["'>](?:file://)?([\w./ -]{1,200}\.[A-Za-z]\w{0,7})(?=["'<])""")
_watching = threading.local()


class DependencyWatch:
    """Notes the inputs of the code that runs inside `watching`, as they were when this process first met them."""

    def __init__(self, folder: Path, started: float) -> None:
        self._folder = folder.resolve()
        self._started = started
        self._opened: set[str] = set()
        self._modules_before = set(sys.modules) - {"numpy", "scipy"}

    @contextmanager
    def watching(self) -> Iterator[None]:
        _listen_to_opens()
        _watching.opened = self._opened
        try:
            yield
        finally:
            _watching.opened = None

    def inputs(self) -> Dependencies:
        modules = {name: module for name, module in sys.modules.copy().items() if name != "__main__"}
        # Not getattr, which makes a lazy module load.
        code = {getattr(module, "__dict__", {}).get("__file__") for module in modules.values()}
        files = [path for path in map(_own_file, filter(None, code)) if path]
        read = [path for path in map(_own_file, self._opened - code) if path and path.suffix != ".pyc"]
        read += _named_in(files, self._folder)
        # A file that changed since the job began is an output, such as a log.
        files += [path for path in read if path.is_file() and path.stat().st_mtime < self._started]
        found = {self._name(path): _first_digest(path) for path in files}
        for name in modules.keys() - self._modules_before:
            found |= {LIBRARY + library: library_version(library) for library in _libraries().get(name, ())}
        return found

    def _name(self, path: Path) -> str:
        """Relative inside the study's folder, which may then move."""
        return str(path.relative_to(self._folder) if path.is_relative_to(self._folder) else path)


def _named_in(sources: Iterable[Path], folder: Path) -> list[Path]:
    """The files that these name, and that those name in turn. A physics engine opens its models unseen by Python."""
    found: dict[Path, None] = {}
    unread = list(sources)
    while unread:
        source = unread.pop()
        for name in _file_names(source):
            for path in (_own_file(os.path.join(place, name)) for place in (source.parent, folder)):
                if path and path not in found and path.suffix != ".py" and os.path.isfile(path):
                    found[path] = None
                    unread.append(path)
    return list(found)


@functools.cache
def _file_names(path: Path) -> list[str]:
    is_text = path.suffix in _NAMING_SUFFIXES and path.is_file()
    return _QUOTED_FILE.findall(path.read_text(errors="replace")) if is_text else []


def changed_dependencies(inputs: Mapping[str, str], folder: Path) -> list[str]:
    """Those that differ on this machine now. A library that only a cluster has cannot be checked."""

    def now(name: str) -> str:
        if name.startswith(LIBRARY):
            return library_version(name.removeprefix(LIBRARY)) or inputs[name]
        return file_hash(folder / name)

    return [name for name, was in inputs.items() if now(name) != was]


# A worker that outlives an edit still runs the old code, and must report that.
_first_digest = functools.cache(file_hash)
_libraries = functools.cache(importlib.metadata.packages_distributions)


@functools.cache
def _own_file(name: str) -> Path | None:
    installed = _installed_folders()
    if name.startswith(installed):
        return None
    path = Path(name).resolve()
    return None if str(path).startswith(installed) or path.parent.name == "__pycache__" else path


@functools.cache
def _installed_folders() -> tuple[str, ...]:
    python = [sysconfig.get_path(part) for part in ("stdlib", "platstdlib", "purelib", "platlib")]
    ours = [str(Path(__file__).parents[1]), str(cache_folder().parent)]
    folders = [*_SYSTEM, *python, *site.getsitepackages(), site.getusersitepackages(), *ours]
    return tuple(f"{spelling}{os.sep}" for folder in folders for spelling in (folder, Path(folder).resolve()))


@functools.cache
def _listen_to_opens() -> None:
    def hook(event: str, arguments: tuple[Any, ...]) -> None:
        if event == "open" and (opened := getattr(_watching, "opened", None)) is not None:
            path, _, flags = arguments
            if not isinstance(path, int) and flags & os.O_ACCMODE == os.O_RDONLY:
                opened.add(os.path.abspath(os.fsdecode(path)))

    sys.addaudithook(hook)
