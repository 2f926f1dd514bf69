"""Reads a bag's SQLite file, up to any tear."""

import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, suppress
from pathlib import Path

import zstandard

from bo_tuner.core import InputError
from bo_tuner.recording.bags.messages import Channel, Message


class SqliteFile:
    """One `.db3` file of a bag. Times are ns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_torn = False  # known once it has been read

    def messages(self, wanted: Callable[[str], bool], start: int, end: int) -> Iterator[Message]:
        try:
            with closing(sqlite3.connect(f"{self.path.resolve().as_uri()}?mode=ro", uri=True)) as database:
                # Only so does SQLite open a file that is shorter than its header says. Nothing is written.
                database.execute("PRAGMA writable_schema = ON")
                channels = {number: channel for number, channel in _channels(database) if wanted(channel.topic)}
                yield from self._rows(database, channels, start, end)
        except sqlite3.Error as error:
            raise InputError(f"{self.path} is not a bag that can be read: {error}") from None

    def attachment(self, name: str) -> None:
        """Only MCAP has attachments."""

    def _rows(
        self, database: sqlite3.Connection, channels: dict[int, Channel], start: int, end: int
    ) -> Iterator[Message]:
        query = (
            "SELECT topic_id, data, timestamp FROM messages NOT INDEXED "  # the index may lie beyond a tear
            f"WHERE topic_id IN ({', '.join('?' * len(channels))}) AND timestamp BETWEEN ? AND ? ORDER BY id"
        )
        try:
            for number, data, arrived in database.execute(query, [*channels, start, end]):
                if data.startswith(zstandard.FRAME_HEADER):  # `--compression-mode message`; CDR starts with 0
                    data = zstandard.ZstdDecompressor().decompressobj().decompress(data)
                yield Message(channels[number], data, arrived, arrived)
        except (sqlite3.DatabaseError, zstandard.ZstdError):
            self.is_torn = True


def _channels(database: sqlite3.Connection) -> list[tuple[int, Channel]]:
    definitions = {}
    with suppress(sqlite3.OperationalError):  # bags from before Iron have no such table
        definitions = dict(database.execute("SELECT topic_type, encoded_message_definition FROM message_definitions"))
    topics = database.execute("SELECT id, name, type FROM topics WHERE serialization_format = 'cdr'")
    return [(number, Channel(name, kind, definitions.get(kind, ""))) for number, name, kind in topics]
