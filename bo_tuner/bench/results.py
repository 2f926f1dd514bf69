"""Runs on disk: a file per task and method, a line of JSON per run."""

import functools
import json
import re
import subprocess
from dataclasses import asdict
from pathlib import Path

from bo_tuner import __version__
from bo_tuner.bench.runs import Run
from bo_tuner.core import InputError
from bo_tuner.system import write_durably

FORMAT_VERSION = 1

Results = dict[str, dict[str, list[Run]]]  # by task, then by method


class ResultFolder:
    def __init__(self, path: Path) -> None:
        self.path = path

    def read(self, task: str, method: str) -> list[Run]:
        path = self._file(task, method)
        lines = path.read_text(errors="replace").splitlines() if path.exists() else []
        return [_parse(line, f"{path}:{number}") for number, line in enumerate(lines, 1) if line.strip()]

    def add(self, task: str, method: str, run: Run) -> None:
        """It replaces an earlier run with the same seed, budget and way of stopping."""
        runs = {(each.trials, each.stopped_at_success, each.seed): each for each in [*self.read(task, method), run]}
        records = ({"format": FORMAT_VERSION, **asdict(runs[key])} for key in sorted(runs))
        text = "".join(f"{json.dumps(record, separators=(',', ':'))}\n" for record in records)
        write_durably(self._file(task, method), text.encode())

    def methods(self, task: str) -> list[str]:
        return sorted(path.stem.replace("@", ":") for path in (self.path / task).glob("*.jsonl"))

    def _file(self, task: str, method: str) -> Path:
        return self.path / task / f"{re.sub(r'[^A-Za-z0-9_.]', '@', method)}.jsonl"


def _parse(line: str, place: str) -> Run:
    try:
        record = json.loads(line)
        version = int(record.pop("format"))
        if version <= FORMAT_VERSION:
            record["stopped_at_success"] = record.pop("stopped_at_walk", record.get("stopped_at_success"))
            return Run(**record)
    except (ValueError, TypeError, KeyError, AttributeError) as error:
        raise InputError(f"{place}: this run is damaged ({error}); delete the line, and it will run again") from None
    raise InputError(f"{place}: results format {version} is newer than this bo_tuner's, {FORMAT_VERSION}")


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
