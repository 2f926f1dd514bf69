"""A CSV or Parquet file as named columns of cells, a chunk at a time."""

import codecs
import csv
import functools
import itertools
import re
from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import IO, NamedTuple

import pyarrow as pa
import pyarrow.parquet as pq
from charset_normalizer import from_bytes

from bo_tuner.config import MAX_DATASET_ROWS
from bo_tuner.config.limits import MAX_DATASET_BYTES
from bo_tuner.core import Array, InputError

ENCODINGS = ["utf_8", "utf_16", "cp1252"]  # what spreadsheets and shells save
DELIMITERS = ",;\t| "
SAMPLE = 4096  # bytes that say what kind of file it is
MOST_LINES_ABOVE_HEADER = 50
LONGEST_LINE = 1024**2  # bytes
MOST_COLUMNS = 2000
MOST_CELLS = 400_000_000
CELLS_PER_CHUNK = 200_000

Cells = Sequence[str] | Array  # text, or a Parquet column of numbers
Opener = Callable[[], IO[str]]


class Chunk(NamedTuple):
    """Some rows, by column."""

    lines: Sequence[int]  # of each row in the file, from 1
    columns: Sequence[Cells]


class Sheet(NamedTuple):
    """An open table. Its chunks can be read once."""

    headers: list[str]
    chunks: Iterator[Chunk]
    line_word: str  # what `Chunk.lines` count


def plain(header: str) -> str:
    """A header without what people vary: letter case, and spaces in or around it."""
    return re.sub(r"[\s_-]+", "_", header.strip().lstrip("#%").strip().casefold())


def open_sheet(path: Path, label: str, expected: Collection[str]) -> Sheet:
    """A CSV file's header and delimiter are those that give most of the `expected` names.

    A sniffer knows no names, and takes the wrong delimiter for some files with notes or spaces between cells.
    """
    if path.stat().st_size > MAX_DATASET_BYTES:
        raise InputError(f"{label}: larger than the limit of {MAX_DATASET_BYTES // 1024**3} GiB")
    with path.open("rb") as file:
        start = file.read(SAMPLE)
    if start.startswith(b"PAR1") or path.suffix.lower() == ".parquet":
        return _parquet(path, label)
    found = from_bytes(start.rpartition(b"\n")[0], cp_isolation=ENCODINGS, threshold=1.0).best()
    encoding = "utf-8-sig" if found is None or start.startswith(codecs.BOM_UTF8) else found.encoding
    return _csv(functools.partial(path.open, encoding=encoding, errors="replace", newline=""), label, expected)


def _check_size(label: str, rows: int, columns: int) -> None:
    sizes = (
        (rows, MAX_DATASET_ROWS, "rows"),
        (columns, MOST_COLUMNS, "columns"),
        (rows * columns, MOST_CELLS, "cells"),
    )
    for size, limit, unit in sizes:
        if size > limit:
            raise InputError(f"{label}: {size:,} {unit} are more than the limit of {limit:,}")


def _parquet(path: Path, label: str) -> Sheet:
    def unreadable(error: Exception) -> InputError:
        return InputError(f"{label}: not a readable Parquet file: {error}")

    try:
        file = pq.ParquetFile(path, page_checksum_verification=True)
    except (pa.ArrowException, OSError) as error:
        raise unreadable(error) from None
    headers = file.schema_arrow.names
    _check_size(label, file.metadata.num_rows, len(headers))

    def chunks() -> Iterator[Chunk]:
        first = 1
        try:
            for batch in file.iter_batches(use_threads=False):
                yield Chunk(range(first, first + len(batch)), [_cells(column) for column in batch.columns])
                first += len(batch)
        except (pa.ArrowException, OSError) as error:
            raise unreadable(error) from None

    return Sheet(headers, chunks(), "row")


def _cells(column: pa.Array) -> Cells:
    if pa.types.is_integer(column.type) or pa.types.is_floating(column.type):
        numbers: Array = column.cast(pa.float64(), safe=False).to_numpy(zero_copy_only=False)
        return numbers
    if pa.types.is_nested(column.type):
        return ["(a list)"] * len(column)
    return ["" if value is None else str(value) for value in column.to_pylist()]


def _csv(opened: Opener, label: str, names: Collection[str]) -> Sheet:
    with opened() as file:
        line_count, expected = _count_lines(file, label), set(map(plain, names))
        file.seek(0)
        head = list(itertools.islice(file, MOST_LINES_ABOVE_HEADER + 1))
    try:
        candidates = [
            (number, delimiter, cells)
            for number, line in enumerate(head, 1)
            for delimiter in DELIMITERS
            for cells in csv.reader([line.strip("\r\n ")], delimiter=delimiter, skipinitialspace=True)
            if any(cells)
        ]
    except csv.Error as error:
        raise InputError(f"{label}: not a CSV file: {error}") from None
    if not candidates:
        raise InputError(f"{label}: the file is empty")

    def fit(candidate: tuple[int, str, list[str]]) -> tuple[int, bool]:
        _, delimiter, cells = candidate
        # A title may name the parameters too, among words with spaces between them.
        return len(expected.intersection(map(plain, cells))), delimiter != " " and len(cells) > 1

    header_line, delimiter, headers = max(candidates, key=fit)
    if delimiter == " " and headers[0] in ("#", "%"):  # as NumPy and MATLAB write it
        headers = headers[1:]
    _check_size(label, line_count - header_line, len(headers))
    return Sheet(headers, _csv_chunks(opened, label, header_line, delimiter, headers), "line")


def _count_lines(file: IO[str], label: str) -> int:
    count = 0
    while block := file.read(LONGEST_LINE):
        if not count and "\0" in block[:SAMPLE]:
            raise InputError(f"{label}: this is a workbook or another binary file; save it as CSV")
        ends = max(block.count("\n"), block.count("\r"))
        if not ends and len(block) == LONGEST_LINE:
            raise InputError(f"{label}: a line is longer than the limit of {LONGEST_LINE // 1024**2} MiB")
        count += ends
    return count


def _csv_chunks(opened: Opener, label: str, header_line: int, delimiter: str, headers: list[str]) -> Iterator[Chunk]:
    width = len(headers)
    named_width = max(index for index, header in enumerate(headers, 1) if header.strip())
    with opened() as file:
        text = itertools.islice(file, header_line, None)
        reader = csv.reader(text, delimiter=delimiter, skipinitialspace=True)
        lines: list[int] = []
        rows: list[list[str]] = []
        try:
            for row in reader:
                content = "".join(row).strip()
                if not content or row[0].startswith("# ") or row == headers:  # files joined end to end repeat it
                    continue
                if len(row) < named_width or any(cell.strip() for cell in row[named_width:] if len(row) > width):
                    hint = "; a decimal comma needs quotes, or ; between cells" * (
                        delimiter == "," and len(row) > width
                    )
                    raise InputError(
                        f"{label}:{header_line + reader.line_num}: {len(row)} cells, but the header has {width}{hint}"
                    )
                lines.append(header_line + reader.line_num)
                rows.append(row if len(row) == width else (row + [""] * width)[:width])
                if len(rows) * width >= CELLS_PER_CHUNK:
                    yield Chunk(lines, list(zip(*rows, strict=True)))
                    lines, rows = [], []
        except csv.Error as error:
            raise InputError(f"{label}:{header_line + reader.line_num}: {error}") from None
    if rows:
        yield Chunk(lines, list(zip(*rows, strict=True)))
