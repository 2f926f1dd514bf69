"""A dataset on disk: Parquet files of any rows, each written whole and named by its checksum."""

import json
import math
import zlib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

from bo_tuner.core import Array, Indices, InputError
from bo_tuner.datasets.dependencies import Dependencies
from bo_tuner.system import log, write_durably

FORMAT_VERSION = 1
METRIC, PARAMETER = "metrics/", "parameters/"
TRACE_COLUMNS = ("trace", "trace_is_whole", "exact_score", "thinned_score")


class Record(NamedTuple):
    """A rollout, as far as it does not depend on the cost."""

    row: int
    fall: str  # the reason; empty if it did not fall
    metrics: Mapping[str, float]
    cost: float | None = None  # from a simulator that returns its own
    end: float | None = None  # s
    was_cut: bool = False  # it would have gone on
    trace: bytes | None = None  # thinned
    trace_is_whole: bool = False
    # The score, as JSON, of the cost function that the study had when this was simulated.
    exact_score: str | None = None
    thinned_score: str | None = None

    def score_features(self) -> list[str]:
        return [name for name in json.loads(self.exact_score or "{}") if name not in ("cost", "fell")]


_SCHEMA = {
    "row": pa.int64(),
    "fall": pa.string(),
    "cost": pa.float64(),
    "end": pa.float64(),
    "was_cut": pa.bool_(),
    "trace": pa.binary(),
    "trace_is_whole": pa.bool_(),
    "exact_score": pa.string(),
    "thinned_score": pa.string(),
}


def encode(records: Sequence[Record], parameters: Mapping[str, Array], inputs: Dependencies) -> bytes:
    columns = {name: pa.array([getattr(record, name) for record in records], kind) for name, kind in _SCHEMA.items()}
    columns |= {PARAMETER + name: pa.array(values) for name, values in parameters.items()}
    for name in dict.fromkeys(name for record in records for name in record.metrics):
        columns[METRIC + name] = pa.array([record.metrics.get(name, math.nan) for record in records], pa.float64())
    table = pa.table(columns, metadata={"bo_tuner_format": str(FORMAT_VERSION), "inputs": json.dumps(inputs)})
    sink = pa.BufferOutputStream()
    pq.write_table(table, sink, compression="zstd", use_dictionary=False, write_statistics=False)
    return bytes(sink.getvalue())


def decode(source: bytes | Path, with_traces: bool) -> pa.Table:
    """All but the parameters, which the design gives exactly."""
    with pq.ParquetFile(pa.BufferReader(source) if isinstance(source, bytes) else source) as file:
        unwanted = (PARAMETER,) if with_traces else (PARAMETER, *TRACE_COLUMNS)
        return file.read([name for name in file.schema_arrow.names if not name.startswith(unwanted)], use_threads=False)


def without_scores(table: pa.Table) -> pa.Table:
    """The rows as if another cost had been chosen when they were simulated."""
    return table.drop_columns("thinned_score").append_column("thinned_score", pa.nulls(len(table), pa.string()))


class Shard(NamedTuple):
    """One file of a dataset."""

    path: Path
    rows: Indices
    inputs: Dependencies


class ShardFolder:
    """The shards of one length of rollout."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def add(self, rows: Indices, content: bytes, inputs: Dependencies) -> Shard:
        path = self.path / f"{rows[0]:07d}-{rows[-1]:07d}-{zlib.crc32(content):08x}.parquet"
        write_durably(path, content)
        return Shard(path, rows, inputs)

    def shards(self, rows_below: int) -> Iterator[Shard]:
        """The sound ones, in order. A damaged one is deleted, so that its rows are simulated again."""
        for path in sorted(self.path.glob("[0-9]*-*-*.parquet")):
            if int(path.name.partition("-")[0]) >= rows_below:
                return
            try:
                yield _checked(path)
            except FileNotFoundError:
                continue  # another process has just found it damaged
            except _ChecksumError:
                log.warning("%s is damaged; its rollouts will run again", path)
                path.unlink(missing_ok=True)

    def clear(self) -> None:
        for path in self.path.glob("*.parquet"):
            path.unlink(missing_ok=True)

    def sweep(self) -> None:
        """Remove what a killed writer left. Only the holder of the dataset's lock may."""
        for path in self.path.glob(".*.partial"):
            path.unlink(missing_ok=True)


class _ChecksumError(Exception):
    pass


def _checked(path: Path) -> Shard:
    content = path.read_bytes()
    if not path.stem.endswith(f"{zlib.crc32(content):08x}"):
        raise _ChecksumError
    file = pq.ParquetFile(pa.BufferReader(content))
    metadata = file.schema_arrow.metadata
    version = int(metadata[b"bo_tuner_format"])
    if version > FORMAT_VERSION:
        raise InputError(
            f"{path}: dataset format {version} is newer than this bo_tuner's, {FORMAT_VERSION}; upgrade bo_tuner"
        )
    rows = np.array(file.read(["row"], use_threads=False)["row"], np.intp)
    return Shard(path, rows, json.loads(metadata[b"inputs"]))
