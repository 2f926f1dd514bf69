"""Reads an MCAP file from its start, so that a torn one needs no index, and past any chunk that is damaged.

The records are walked here, since the `mcap` package builds an object for each message, wanted or not.
"""

import io
import struct
from collections.abc import Callable, Collection, Iterator
from contextlib import suppress
from pathlib import Path
from typing import IO, Any

from mcap import records
from mcap.data_stream import ReadDataStream
from mcap.exceptions import McapError
from mcap.opcode import Opcode
from mcap.stream_reader import CRCValidationError, get_chunk_data_stream
from zstandard import ZstdError

from bo_tuner.core import InputError
from bo_tuner.recording.bags.messages import Channel, Message

MAGIC = b"\x89MCAP0\r\n"
LARGEST_CHUNK = 2**30  # bytes

_RECORD = struct.Struct("<BQ")  # opcode, length
_MESSAGE = struct.Struct("<HIQQ")  # channel, sequence, log time, publish time
_CONTENT = (Opcode.SCHEMA, Opcode.CHANNEL, Opcode.MESSAGE, Opcode.CHUNK)
# lz4 raises RuntimeError.
_DAMAGE = (McapError, CRCValidationError, ZstdError, struct.error, ValueError, KeyError, RuntimeError, OverflowError)


class McapFile:
    """One file of a bag. Times are ns."""

    def __init__(self, path: Path) -> None:
        self.path = path
        self.is_torn = False  # known once it has been read
        self._schemas: dict[int, records.Schema] = {}
        self._channels: dict[int, Channel] = {}
        self._knows_channels = False

    def messages(self, wanted: Callable[[str], bool], start: int, end: int) -> Iterator[Message]:
        with self.path.open("rb") as file:
            for opcode, content in self._top_records(file, _CONTENT):
                try:
                    found = list(self._read(opcode, content, wanted, start, end))
                except _DAMAGE:
                    self.is_torn, found = True, []
                yield from found
        self._knows_channels = True

    def attachment(self, name: str) -> bytes | None:
        with self.path.open("rb") as file, suppress(*_DAMAGE):
            for _, content in self._top_records(file, [Opcode.ATTACHMENT]):
                if (attachment := _parsed(records.Attachment, content)).name == name:
                    return bytes(attachment.data)
        return None

    def _top_records(self, file: IO[bytes], opcodes: Collection[int]) -> Iterator[tuple[int, bytes]]:
        if not MAGIC.startswith(file.read(len(MAGIC))):
            raise InputError(f"{self.path} is not an MCAP file")
        size = self.path.stat().st_size
        while len(head := file.read(_RECORD.size)) == _RECORD.size:
            opcode, length = _RECORD.unpack(head)
            if opcode == Opcode.DATA_END:
                return
            if not opcode or file.tell() + length > size:  # a power cut can leave zeros
                break
            if opcode in opcodes:
                yield opcode, file.read(length)
            else:
                file.seek(length, io.SEEK_CUR)
        self.is_torn = True

    def _read(
        self, opcode: int, content: bytes, wanted: Callable[[str], bool], start: int, end: int
    ) -> Iterator[Message]:
        if opcode == Opcode.CHUNK:
            chunk = _parsed(records.Chunk, content)
            if self._knows_channels and (chunk.message_end_time < start or chunk.message_start_time > end):
                return
            if chunk.uncompressed_size > LARGEST_CHUNK:
                raise ValueError
            stream, length = get_chunk_data_stream(chunk, validate_crc=True)
            content = stream.read(length)
        else:
            content = _RECORD.pack(opcode, len(content)) + content
        place = 0
        while place < len(content):
            opcode, length = _RECORD.unpack_from(content, place)
            first, place = place + _RECORD.size, place + _RECORD.size + length
            if opcode != Opcode.MESSAGE:
                self._learn(opcode, content[first:place])
                continue
            number, _, arrived, sent = _MESSAGE.unpack_from(content, first)
            channel = self._channels.get(number)
            if channel and start <= arrived <= end and wanted(channel.topic):
                yield Message(channel, content[first + _MESSAGE.size : place], arrived, sent)

    def _learn(self, opcode: int, content: bytes) -> None:
        if opcode == Opcode.SCHEMA:
            schema = _parsed(records.Schema, content)
            self._schemas[schema.id] = schema
        elif opcode == Opcode.CHANNEL:
            channel = _parsed(records.Channel, content)
            if channel.message_encoding == "cdr" and (schema := self._schemas.get(channel.schema_id)):
                self._channels[channel.id] = Channel(channel.topic, schema.name, schema.data.decode())


def _parsed(kind: Any, content: bytes) -> Any:
    return kind.read(ReadDataStream(io.BytesIO(content)))
