"""Finds and reads bags: ours or rosbag2's, whole or torn. No `metadata.yaml` is needed, as a torn one has none."""

import re
import tempfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from pathlib import Path

import zstandard

from bo_tuner.core import InputError
from bo_tuner.recording.bags.mcap_file import McapFile
from bo_tuner.recording.bags.messages import Message
from bo_tuner.recording.bags.sqlite_file import SqliteFile

FOREVER = 2**63 - 1  # ns
STORAGES: dict[str, type[McapFile | SqliteFile]] = {".mcap": McapFile, ".db3": SqliteFile}
COMPRESSED = ".zstd"  # from `--compression-mode file`


class Bag:
    """One recording, which may be split over several files."""

    def __init__(self, paths: Sequence[Path]) -> None:
        self.path = paths[0] if len(paths) == 1 else paths[0].parent
        self._scratch: tempfile.TemporaryDirectory[str] | None = None
        self._files = [STORAGES[path.suffix](path) for path in map(self._unpacked, paths)]

    @property
    def is_torn(self) -> bool:
        """Known once it has been read."""
        return any(file.is_torn for file in self._files)

    def messages(self, wanted: Callable[[str], bool], start: int = 0, end: int = FOREVER) -> Iterator[Message]:
        """Those on the topics that are `wanted` which arrived from `start` to `end`, in the order of recording."""
        for file in self._files:
            yield from file.messages(wanted, start, end)

    def attachment(self, name: str) -> bytes | None:
        return next(filter(None, (file.attachment(name) for file in self._files)), None)

    def _unpacked(self, path: Path) -> Path:
        if path.suffix != COMPRESSED:
            return path
        self._scratch = self._scratch or tempfile.TemporaryDirectory(prefix="bo_tuner_bag_")
        unpacked = Path(self._scratch.name) / path.stem
        with path.open("rb") as source, unpacked.open("wb") as target, suppress(zstandard.ZstdError):  # a tear
            zstandard.ZstdDecompressor().copy_stream(source, target)
        return unpacked


def find_bags(path: Path) -> list[Bag]:
    """The bag that `path` is, or all that lie below it."""
    if not path.exists():
        raise InputError(f"{path}: no such file or folder")
    recordings: dict[tuple[Path, str], list[Path]] = {}
    for file in sorted([path] if path.is_file() else path.rglob("*"), key=_by_number):
        plain = file.with_suffix("") if file.suffix == COMPRESSED else file
        # A recorder that is killed while it compresses leaves both, and the plain one is whole.
        if plain.suffix in STORAGES and file.is_file() and (plain == file or file == path or not plain.exists()):
            recordings.setdefault((file.parent, re.sub(r"_\d+$", "", plain.stem)), []).append(file)
    return [Bag(files) for files in recordings.values()]


def _by_number(path: Path) -> str:
    return re.sub(r"\d+", lambda digits: digits[0].zfill(20), str(path))
