"""Output that cannot hold a process up: not a paused terminal, a full pipe, nor one whose reader has gone."""

import os
import queue
import sys
import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

CHUNKS_KEPT = 1000  # what comes beyond these, while the output is blocked, is dropped
LAST_WORDS = 0.5  # s that the end waits for blocked output


@contextmanager
def relayed_output() -> Iterator[int]:
    """Threads pass on all that is written to standard output and error, by C libraries too, to standard error.

    Yields the descriptor of the true standard error, for processes that may outlive this one.
    """
    sys.stdout.flush()
    kept, (source, sink) = {1: os.dup(1), 2: os.dup(2)}, os.pipe()
    chunks: queue.Queue[bytes] = queue.Queue()

    def collect() -> None:
        with os.fdopen(source, "rb", buffering=0) as pipe:
            while chunk := pipe.read(2**16):
                if chunks.qsize() < CHUNKS_KEPT:
                    chunks.put(chunk)
        chunks.put(b"")

    def pass_on(target: int) -> None:
        while chunk := chunks.get():
            with suppress(OSError):
                while chunk:
                    chunk = chunk[os.write(target, chunk) :]
        os.close(target)

    writer = threading.Thread(target=pass_on, args=[os.dup(2)], daemon=True)
    for thread in (threading.Thread(target=collect, daemon=True), writer):
        thread.start()
    for descriptor in kept:
        os.dup2(sink, descriptor)
    os.close(sink)
    try:
        yield kept[2]
    finally:
        sys.stdout.flush()
        for descriptor, original in kept.items():
            os.dup2(original, descriptor)
            os.close(original)
        writer.join(LAST_WORDS)
