"""A study's records, in one SQLite file. Rows are only ever added: a correction is a new row."""

import itertools
import json
import sqlite3
import threading
import uuid
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, closing, contextmanager
from dataclasses import asdict
from importlib import metadata
from pathlib import Path
from typing import Any

from bo_tuner import __version__
from bo_tuner.config import NodeValues, StudyConfig
from bo_tuner.core import BoTunerError, InputError, Outcome, Trial
from bo_tuner.study.stored_study import Request, Row, StoredStudy, reshapes
from bo_tuner.system import HeldFolder, lock, write_durably

STORE_FORMAT = 3
STORE_FILE = "study.sqlite"
STORE_LOCK, RUN_LOCK = ".store.lock", ".run.lock"  # `run` holds the second while its nodes come and go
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
# By the format that they lead to. They run when a store is first written to, and its rows stay as they are.
_MIGRATIONS = {
    2: [f"CREATE TABLE IF NOT EXISTS sources (trial INTEGER NOT NULL, source TEXT NOT NULL, {_TIME})"],
    3: [
        "ALTER TABLE proposals ADD COLUMN condition TEXT",
        "ALTER TABLE requests ADD COLUMN condition TEXT",
        "ALTER TABLE requests ADD COLUMN origin TEXT NOT NULL DEFAULT 'confirm'",
        "ALTER TABLE proposals ADD COLUMN revisions INTEGER NOT NULL DEFAULT {revisions}",
        "ALTER TABLE proposals ADD COLUMN is_remeasured INTEGER NOT NULL DEFAULT 0",
    ],
}
_TABLES = ("configs", "requests", "proposals", "results", "notes")
_JSON_COLUMNS = {"config", "meaning", "versions", "parameters", "prediction", "outcome", "applied"}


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
            last = (configs := rows.pop("configs"))[-1]
            stored = StoredStudy(
                identity, StudyConfig.model_validate(last["config"]), last["meaning"], last["versions"]
            )
            stored.revisions = sum(reshapes(a["config"], b["config"]) for a, b in itertools.pairwise(configs))
            for table, of_table in rows.items():
                for row in of_table:
                    stored.take_in(table, row)
            for trial in stored.trials:
                if trial.state == "open":
                    stored.proposed_at.setdefault(trial.id, stored.revisions)
        except (ValueError, LookupError, TypeError) as error:
            raise sqlite3.DatabaseError(error) from error
        return stored


class Store:
    """Each method returns once its row is on disk.

    One process holds the folder, and it alone proposes. A guest may add requests, verdicts and notes meanwhile.
    """

    def __init__(
        self, folder: Path, config: StudyConfig | None, meaning: dict[str, Any], is_guest: bool = False
    ) -> None:
        """`config` and `meaning` start a study if the folder has none."""
        self._path, self.is_guest = folder / STORE_FILE, is_guest
        if config is None:
            read_study(folder)
        self._one_thread, self._is_open = threading.RLock(), True
        with ExitStack() as held:
            if not is_guest:
                held.enter_context(lock(folder / STORE_LOCK))
            if config is not None and not self._path.exists():
                write_durably(self._path, _new_store(_config_row(config, meaning)))
            self._database = held.enter_context(closing(_connect(self._path)))
            self._seen = self._data_version()
            self._content, self._folder = read_study(folder), HeldFolder(folder)
            self._place = self._folder.path
            self._held = held.pop_all()

    def close(self) -> None:
        with self._one_thread:
            self._is_open = False
            self._database.close()
            self._held.close()

    @property
    def folder(self) -> Path:
        """Wherever it has been moved."""
        return self._folder.path

    @property
    def content(self) -> StoredStudy:
        """Always the same object, with what other processes have added by now."""
        with self._one_thread:
            if self._is_open and (version := self._data_version()) != self._seen:
                vars(self._content).update(vars(read_study(self.folder)))
                self._seen = version
        return self._content

    def add_config(self, config: StudyConfig, meaning: dict[str, Any]) -> None:
        row = _config_row(config, meaning)
        if (config, meaning, row["versions"]) != (self.content.config, self.content.meaning, self.content.versions):
            self._add(("configs", row))

    def add_requests(self, requests: Iterable[Request]) -> None:
        self._add(*(("requests", request._asdict()) for request in requests))

    def add_proposal(self, trial: Trial, retry_of: int | None = None, outcome: Outcome | None = None) -> None:
        """With `outcome`, the trial is stored as done, so a crash cannot leave it open."""
        prediction = trial.prediction and asdict(trial.prediction)
        row = {"id": trial.id, "parameters": trial.parameters, "origin": trial.origin, "prediction": prediction}
        row |= {"revisions": self.content.revisions, "is_remeasured": trial.is_remeasured}
        result = [("results", _result_row(trial.id, outcome, "", False, {}))] if outcome else []
        source = [("sources", {"trial": trial.id, "source": trial.source})] if trial.source else []
        self._add(
            ("proposals", row | {"seed": trial.seed, "retry_of": retry_of, "condition": trial.condition}),
            *result,
            *source,
        )

    def add_source(self, trial_id: int, source: str) -> None:
        self._add(("sources", {"trial": trial_id, "source": source}))

    def add_result(self, trial_id: int, outcome: Outcome | None, reason: str, retry: bool, applied: NodeValues) -> None:
        self._add(("results", _result_row(trial_id, outcome, reason, retry, applied)))

    def add_note(self, trial_id: int, text: str) -> None:
        self._add(("notes", {"trial": trial_id, "text": text}))

    def _data_version(self) -> int:
        """It changes with each commit of another connection."""
        with _explained(self._path):
            return int(self._database.execute("PRAGMA data_version").fetchone()[0])

    def _add(self, *rows: tuple[str, Row]) -> None:
        with self._one_thread:
            if (place := self._folder.path) != self._place:  # SQLite writes to no file that has moved
                self._database.close()
                self._place, self._path = place, place / STORE_FILE
                self._database, self._seen = _connect(self._path), -1
            with _explained(self._path), self._database:
                self._database.execute("BEGIN IMMEDIATE")
                _migrate(self._database, self._content.revisions)
                for table, row in rows:
                    _insert(self._database, table, row)
            for table, row in rows:
                self._content.take_in(table, row)


def _migrate(database: sqlite3.Connection, revisions: int = 0) -> None:
    """An older store's proposals are taken to know of its `revisions` so far."""
    for version in range(database.execute("PRAGMA user_version").fetchone()[0] + 1, STORE_FORMAT + 1):
        for statement in (*_MIGRATIONS[version], f"PRAGMA user_version = {version}"):
            database.execute(statement.format(revisions=revisions))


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
        database.executescript(_SCHEMA)
        with database:
            _migrate(database)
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
