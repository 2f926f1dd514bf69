"""Runs on disk: one Parquet file a benchmark, with a row a run."""

import functools
import io
import json
import operator
import subprocess
from collections.abc import Iterator
from dataclasses import asdict, fields
from pathlib import Path
from typing import Any

import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.parquet as pq

from bo_tuner import __version__
from bo_tuner.bench.runs import Run
from bo_tuner.core import InputError
from bo_tuner.system import lock, write_durably

FORMAT_VERSION = 2  # 1 is a file of JSON lines for each task and method, which is still read
SAME_RUN = ("task", "method", "trials", "stopped_at_success", "seed")

Results = dict[str, dict[str, list[Run]]]  # by task, then by method


class ResultFile:
    """One benchmark's runs, in `folder`. A run replaces an earlier one of its seed, budget and way of stopping."""

    def __init__(self, folder: Path, benchmark: str) -> None:
        self.folder, self.path = folder, folder / f"{benchmark}.parquet"

    def read(self, task: str) -> dict[str, list[Run]]:
        """By method, and in the order of their seeds."""
        rows = [row for path in (self.folder / task).glob("*.jsonl") for row in _format_1_rows(path)]
        rows += [row for table in self._stored(pc.field("task") == task) for row in table.to_pylist()]
        found: dict[str, list[Run]] = {}
        for _, row in sorted({tuple(row[name] for name in SAME_RUN): row for row in rows}.items()):
            content = {name: value for name, value in row.items() if name not in ("task", "method")}
            found.setdefault(row["method"], []).append(Run(**content | {"details": json.loads(row["details"])}))
        return found

    def add(self, task: str, method: str, run: Run) -> None:
        row, sink = asdict(run) | {"task": task, "method": method, "details": json.dumps(run.details)}, io.BytesIO()
        with lock(self.folder / ".lock", patience=60.0):
            others = self._stored(functools.reduce(operator.or_, (pc.field(name) != row[name] for name in SAME_RUN)))
            table = pa.concat_tables([*others, pa.Table.from_pylist([row])], promote_options="permissive")
            pq.write_table(table.replace_schema_metadata({"format": str(FORMAT_VERSION)}), sink, compression="zstd")
            write_durably(self.path, sink.getvalue())

    def _stored(self, wanted: Any) -> list[pa.Table]:
        if not self.path.exists():
            return []
        try:
            table = pq.ParquetFile(self.path).read()
            version = int(table.schema.metadata[b"format"])
        except (ValueError, OSError, TypeError, KeyError) as error:
            raise InputError(f"{self.path} is damaged ({error}); delete it, and its runs will run again") from None
        if version > FORMAT_VERSION:
            raise InputError(f"{self.path}: results format {version} is newer than this bo_tuner's, {FORMAT_VERSION}")
        return [table.filter(wanted)]


def _format_1_rows(path: Path) -> Iterator[dict[str, Any]]:
    for number, line in enumerate(path.read_text(errors="replace").splitlines(), 1):
        try:
            row = json.loads(line)
            row |= {"stopped_at_success": row["stopped_at_walk"], "details": json.dumps(row["details"])}
            yield {each.name: row[each.name] for each in fields(Run)} | {
                "task": path.parent.name,
                "method": path.stem.replace("@", ":"),
            }
        except (ValueError, TypeError, KeyError) as error:
            if line.strip():
                raise InputError(f"{path}:{number}: this run is damaged ({error}); delete the line") from None


@functools.cache
def current_commit() -> str:
    """With a + if the package has uncommitted changes. The version, where it is not run from its repository."""
    package = Path(__file__).parents[1]

    def git(*arguments: str) -> str:
        return subprocess.run(["git", *arguments], cwd=package, capture_output=True, text=True, check=True).stdout

    try:
        git("ls-files", "--error-unmatch", "__init__.py")
        return git("rev-parse", "--short", "HEAD").strip() + "+" * bool(git("--no-optional-locks", "status", "-s", "."))
    except (OSError, subprocess.CalledProcessError):
        return __version__
