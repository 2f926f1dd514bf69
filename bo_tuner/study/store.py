"""A study's records, in one SQLite file. Rows are only ever added: a correction is a new row."""

import json
import sqlite3
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict, dataclass, field, replace
from importlib import metadata
from pathlib import Path
from typing import Any

from bo_tuner import __version__
from bo_tuner.config import NodeValues, StudyConfig
from bo_tuner.core import BoTunerError, InputError, Outcome, Parameters, Prediction, Trial
from bo_tuner.system import HeldFolder, lock, write_durably

STORE_FORMAT = 2
STORE_FILE = "study.sqlite"
LIBRARIES = ("numpy", "scipy", "torch", "gpytorch", "botorch", "mujoco", "pin", "numba")

_TIME = "time TEXT NOT NULL DEFAULT (strftime('%Y-%m-%dT%H:%M:%fZ'))"
_SCHEMA = f"""
PRAGMA user_version = 1;
CREATE TABLE study (uuid TEXT NOT NULL);
CREATE TABLE configs (config TEXT NOT NULL, meaning TEXT NOT NULL, versions TEXT NOT NULL, {_TIME});
CREATE TABLE requests (parameters TEXT NOT NULL, {_TIME});
CREATE TABLE proposals (
    id INTEGER PRIMARY KEY, parameters TEXT NOT NULL, origin TEXT NOT NULL, prediction TEXT NOT NULL,
    seed INTEGER NOT NULL, retry_of INTEGER, {_TIME});
CREATE TABLE results (
    trial INTEGER NOT NULL, outcome TEXT NOT NULL, reason TEXT NOT NULL, retry INTEGER NOT NULL,
    applied TEXT NOT NULL, {_TIME});
CREATE TABLE notes (trial INTEGER NOT NULL, text TEXT NOT NULL, {_TIME});
"""
# Run when a store is first written to. Its rows stay, as `Outcome.from_record` reads either format.
_TO_FORMAT_2 = f"""
BEGIN;
CREATE TABLE IF NOT EXISTS sources (trial INTEGER NOT NULL, source TEXT NOT NULL, {_TIME});
PRAGMA user_version = {STORE_FORMAT};
COMMIT;
"""
_TABLES = ("configs", "requests", "proposals", "results", "notes")
_JSON_COLUMNS = {"config", "meaning", "versions", "parameters", "prediction", "outcome", "applied"}

EXTRA_ORIGINS = ("confirm", "carried")  # such trials teach, but are outside the budget

Row = dict[str, Any]


@dataclass
class StoredStudy:
    """What the rows add up to."""

    uuid: str
    config: StudyConfig
    meaning: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    applied: dict[int, NodeValues] = field(default_factory=dict)
    requests: list[Parameters] = field(default_factory=list)  # points that the user asked to confirm
    retried: set[int] = field(default_factory=set)  # void trials whose parameters have come again
    skipped: set[int] = field(default_factory=set)  # void trials whose parameters never will

    @property
    def owed(self) -> list[Parameters]:
        """The confirmations that have not been proposed yet."""
        met = sum(t.origin == "confirm" and (t.state != "void" or t.id in self.skipped) for t in self.trials)
        return [parameters for parameters in self.requests[met:] if self.config.space.allows(parameters)]

    @property
    def done(self) -> int:
        """The trials that count toward the budget."""
        return sum(t.state == "done" and t.origin not in EXTRA_ORIGINS for t in self.trials)

    @property
    def confirming(self) -> int:
        """The confirmations that are still to run."""
        return len(self.owed) + sum(trial.state == "open" and trial.origin == "confirm" for trial in self.trials)

    @property
    def remaining(self) -> int:
        return max(self.config.optimizer.trials - self.done, 0) + self.confirming

    def take_in(self, table: str, row: Row) -> None:
        if table == "configs":
            self.config = StudyConfig.model_validate(row["config"])
            self.meaning, self.versions = row["meaning"], row["versions"]
        elif table == "requests":
            self.requests.append(row["parameters"])
        elif table == "proposals":
            if row["id"] != len(self.trials) + 1:
                raise ValueError(f"trial {len(self.trials) + 1} is missing")
            prediction = row["prediction"] and Prediction(**row["prediction"])
            trial = Trial(row["id"], row["parameters"], origin=row["origin"], prediction=prediction, seed=row["seed"])
            self.trials.append(trial)
            if row["retry_of"]:
                self.retried.add(row["retry_of"])
        elif table == "notes":
            self._change(row["trial"], note=row["text"])
        elif table == "sources":
            self._change(row["trial"], source=row["source"])
        else:
            self._take_in_result(row)

    def _take_in_result(self, row: Row) -> None:
        trial_id = row["trial"]
        self.skipped.discard(trial_id)
        if row["applied"]:
            self.applied[trial_id] = row["applied"]
        if row["outcome"]:
            self._change(trial_id, state="done", outcome=Outcome.from_record(row["outcome"]))
            return
        self._change(trial_id, state="void", outcome=None, void_reason=row["reason"])
        if not row["retry"]:
            self.skipped.add(trial_id)

    def _change(self, trial_id: int, **changes: Any) -> None:
        self.trials[trial_id - 1] = replace(self.trials[trial_id - 1], **changes)


def read_study(folder: str | Path) -> StoredStudy:
    """Needs no lock, so it works while the study runs, and in a read-only folder."""
    path = Path(folder) / STORE_FILE
    if not path.is_file():
        raise InputError(f"{folder}: no study here (it has no {STORE_FILE})")
    with _explained(path), closing(_connect(path)) as database:
        database.execute("BEGIN")
        (version,) = database.execute("PRAGMA user_version").fetchone()
        if version > STORE_FORMAT:
            raise InputError(
                f"{path} has store format {version}, and this bo_tuner reads up to {STORE_FORMAT}: upgrade it"
            )
        try:
            has_sources = database.execute("SELECT 1 FROM sqlite_master WHERE name = 'sources'").fetchone()
            rows = {table: _rows(database, table) for table in (*_TABLES, *["sources"] * bool(has_sources))}
            (identity,) = database.execute("SELECT uuid FROM study").fetchone()
            stored = StoredStudy(identity, StudyConfig.model_validate(rows["configs"][-1]["config"]))
            for table, of_table in rows.items():
                for row in of_table:
                    stored.take_in(table, row)
        except (ValueError, LookupError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from error
        return stored


class Store:
    """The one writer. Each method returns once its row is on disk."""

    def __init__(self, folder: Path, config: StudyConfig | None, meaning: dict[str, Any]) -> None:
        """`config` and `meaning` start a study if the folder has none."""
        self._path = folder / STORE_FILE
        if config is None:
            read_study(folder)
        self._lock = lock(folder / ".store.lock")
        self._one_thread = threading.Lock()
        try:
            if config is not None and not self._path.exists():
                write_durably(self._path, _new_store(_config_row(config, meaning)))
            self.content, self._folder = read_study(folder), HeldFolder(folder)
            self._place = self._folder.path
            self._database = _connect(self._path)
        except BaseException:
            self._lock.close()
            raise

    def close(self) -> None:
        self._database.close()
        self._lock.close()

    def add_config(self, config: StudyConfig, meaning: dict[str, Any]) -> None:
        row = _config_row(config, meaning)
        if (config, meaning, row["versions"]) != (self.content.config, self.content.meaning, self.content.versions):
            self._add(("configs", row))

    def add_requests(self, parameters: Parameters, count: int) -> None:
        self._add(*[("requests", {"parameters": parameters})] * count)

    def add_proposal(self, trial: Trial, retry_of: int | None = None, outcome: Outcome | None = None) -> None:
        """With `outcome`, the trial is stored as done, so a crash cannot leave it open."""
        prediction = trial.prediction and asdict(trial.prediction)
        row = {"id": trial.id, "parameters": trial.parameters, "origin": trial.origin, "prediction": prediction}
        result = [("results", _result_row(trial.id, outcome, "", False, {}))] if outcome else []
        source = [("sources", {"trial": trial.id, "source": trial.source})] if trial.source else []
        self._add(("proposals", row | {"seed": trial.seed, "retry_of": retry_of}), *result, *source)

    def add_source(self, trial_id: int, source: str) -> None:
        self._add(("sources", {"trial": trial_id, "source": source}))

    def add_result(self, trial_id: int, outcome: Outcome | None, reason: str, retry: bool, applied: NodeValues) -> None:
        self._add(("results", _result_row(trial_id, outcome, reason, retry, applied)))

    def add_note(self, trial_id: int, text: str) -> None:
        self._add(("notes", {"trial": trial_id, "text": text}))

    def _add(self, *rows: tuple[str, Row]) -> None:
        with self._one_thread:
            if (place := self._folder.path) != self._place:  # SQLite writes to no file that has moved
                self._database.close()
                self._place, self._path = place, place / STORE_FILE
                self._database = _connect(self._path)
            with _explained(self._path), self._database:
                if self._database.execute("PRAGMA user_version").fetchone()[0] < STORE_FORMAT:
                    self._database.executescript(_TO_FORMAT_2)
                for table, row in rows:
                    _insert(self._database, table, row)
            for table, row in rows:
                self.content.take_in(table, row)


def _connect(path: Path) -> sqlite3.Connection:
    # A reader needs write access too where it can have it, to roll back what a killed writer left.
    database = sqlite3.connect(f"{path.resolve().as_uri()}?mode=rw", uri=True, timeout=30, check_same_thread=False)
    with _explained(path):
        database.execute("PRAGMA synchronous = EXTRA")
    return database


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except sqlite3.ProgrammingError:
        raise BoTunerError(f"{path}: the study is closed") from None
    except sqlite3.Error as error:
        if getattr(error, "sqlite_errorname", "").startswith(("SQLITE_FULL", "SQLITE_IOERR", "SQLITE_READONLY")):
            raise BoTunerError(f"{path}: cannot write ({error}). What was stored before is intact") from None
        raise InputError(f"{path} is damaged ({error}). It was left as it is") from None


def _new_store(config_row: Row) -> bytes:
    with closing(sqlite3.connect(":memory:")) as database:
        database.executescript(_SCHEMA + _TO_FORMAT_2)
        with database:
            _insert(database, "study", {"uuid": str(uuid.uuid4())})
            _insert(database, "configs", config_row)
        return database.serialize()


def _config_row(config: StudyConfig, meaning: dict[str, Any]) -> Row:
    versions = {"bo_tuner": __version__}
    versions |= {library: found.version for library in LIBRARIES for found in metadata.distributions(name=library)}
    return {"config": config.model_dump(mode="json"), "meaning": meaning, "versions": versions}


def _result_row(trial_id: int, outcome: Outcome | None, reason: str, retry: bool, applied: NodeValues) -> Row:
    return {
        "trial": trial_id,
        "outcome": outcome and asdict(outcome),
        "reason": reason,
        "retry": retry,
        "applied": applied,
    }


def _insert(database: sqlite3.Connection, table: str, row: Row) -> None:
    values = [json.dumps(value) if column in _JSON_COLUMNS else value for column, value in row.items()]
    database.execute(f"INSERT INTO {table} ({', '.join(row)}) VALUES ({', '.join('?' * len(row))})", values)


def _rows(database: sqlite3.Connection, table: str) -> list[Row]:
    cursor = database.execute(f"SELECT * FROM {table} ORDER BY rowid")
    columns = [description[0] for description in cursor.description]
    return [
        {
            column: json.loads(value) if column in _JSON_COLUMNS else value
            for column, value in zip(columns, row, strict=True)
        }
        for row in cursor
    ]
