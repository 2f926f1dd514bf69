"""Where things lie outside a study's folder, and how files are written and locked so that a crash is harmless."""

import fcntl
import os
import time
import weakref
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO

from bo_tuner.core import InputError


class InUseError(InputError):
    """Another process holds a lock."""


class HeldFolder:
    """A folder that is found again wherever it is moved, on the same file system."""

    def __init__(self, path: Path) -> None:
        self._descriptor, self._name = os.open(path, os.O_RDONLY | os.O_DIRECTORY), path
        weakref.finalize(self, os.close, self._descriptor)

    @property
    def path(self) -> Path:
        if not os.fstat(self._descriptor).st_nlink:
            raise FileNotFoundError(f"{self._name} was deleted, or moved to another disk, while it was in use")
        return Path(f"/proc/self/fd/{self._descriptor}").readlink()


def cache_folder() -> Path:
    return Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache") / "bo_tuner"


def state_folder() -> Path:
    return Path(os.environ.get("XDG_STATE_HOME") or Path.home() / ".local/state") / "bo_tuner"


@contextmanager
def _writing_in(folder: Path) -> Iterator[None]:
    """Makes the folder. A failure names it, and not a hidden file that means nothing to the user."""
    try:
        folder.mkdir(parents=True, exist_ok=True)
        yield
    except OSError as error:
        raise OSError(error.errno, f"cannot write in {folder}: {error.strerror}") from error


def write_durably(path: Path, content: bytes) -> None:
    """After a crash or a power cut, `path` has its old content or all of the new."""
    partial = path.with_name(f".{path.name}.{os.getpid()}.partial")
    with _writing_in(path.parent):
        try:
            with partial.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            partial.replace(path)
        finally:
            partial.unlink(missing_ok=True)
    folder = os.open(path.parent, os.O_RDONLY)
    try:
        os.fsync(folder)
    finally:
        os.close(folder)


def is_locked(path: Path) -> bool:
    try:
        lock(path).close()
    except InUseError:
        return True
    return False


def lock(path: Path, patience: float = 0.0) -> IO[str]:
    """Hold `path` until the returned file is closed or this process ends, however it ends."""
    with _writing_in(path.parent):
        file = path.open("a+")
    deadline = time.monotonic() + patience
    while True:
        try:
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
            break
        except BlockingIOError:
            if time.monotonic() >= deadline:
                file.close()
                raise InUseError(
                    f"{path.parent} is in use by process {path.read_text() or 'unknown'}, "
                    "and a study has one writer at a time"
                ) from None
            time.sleep(0.05)
    file.truncate(0)
    file.write(str(os.getpid()))
    file.flush()
    return file
