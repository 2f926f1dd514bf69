"""A trial's signals and poses, thinned for drawing.

A sketch is a `Trace`. Beside the signals it has `target_speed`, and the robot's pose as `joint/<name>`.
"""

import math
import struct

import numpy as np
from safetensors import SafetensorError
from safetensors import numpy as tensors

from bo_tuner.core import SECOND, InputError, Signal, Trace
from bo_tuner.protocol.wire import ManagerStatus
from bo_tuner.recording.bags import Message

ATTACHMENT = "bo_tuner.sketch.v1"  # in our bags, so that a report need not read their every message
JOINT = "joint/"
TARGET = "target_speed"
SAMPLES = 2000  # per signal
FRAME_PERIOD = 0.04  # s
CHUNKS_BEFORE_THINNING = 50


def thinned(signal: Signal, samples: int) -> Signal:
    """The ends, and the lowest and highest sample in each stretch of time, so that no peak is lost."""
    time, values = signal
    if len(time) <= samples:
        return signal
    starts = np.unique(np.searchsorted(time, np.linspace(time[0], time[-1], samples // 2 - 1, endpoint=False)))
    stretch = np.repeat(np.arange(len(starts)), np.diff(starts, append=len(time)))
    kept = [np.array([0, len(time) - 1])]
    for extreme in (np.fmin, np.fmax):
        places = np.flatnonzero(values == extreme.reduceat(values, starts)[stretch])
        kept.append(places[np.diff(stretch[places], prepend=-1) > 0])
    order = np.unique(np.concatenate(kept))
    return Signal(time[order], values[order])


class Sketcher:
    """Takes in a trial as it comes, in little memory. `by_stamp` is for a simulator, which runs ahead of the wall."""

    def __init__(self, by_stamp: bool = False) -> None:
        self._by_stamp = by_stamp
        self._chunks: list[Trace] = []
        self._poses: list[tuple[int, Message]] = []
        self._targets: list[tuple[float, float]] = []

    def add_status(self, status: ManagerStatus) -> None:
        """One is sent at each change of the target."""
        changed = not self._targets or self._targets[-1][1] != status.target_speed
        if status.state == "running" and status.seconds and changed:
            self._targets.append((status.seconds if self._targets else 0.0, status.target_speed))

    def add_signals(self, chunk: Trace) -> None:
        self._chunks.append(chunk)
        if len(self._chunks) > CHUNKS_BEFORE_THINNING:
            self.signals()

    def add_joint_state(self, message: Message) -> None:
        moment = stamp_of(message) if self._by_stamp else message.arrived
        if not self._poses or abs(moment - self._poses[-1][0]) >= FRAME_PERIOD * SECOND:
            self._poses.append((moment, message))

    def signals(self) -> Trace:
        self._chunks = [Trace({name: thinned(each, SAMPLES) for name, each in Trace.join(self._chunks).items()})]
        return Trace({**({TARGET: tuple(np.transpose(self._targets))} if self._targets else {}), **self._chunks[0]})

    def sketch(self, first_stamp: int) -> Trace:
        """`first_stamp` is second 0. The poses go on past the trial's end, where a fall plays out."""
        joints: dict[str, list[tuple[float, float]]] = {}
        for moment, message in self._poses:
            if first_stamp and moment >= first_stamp:
                for name, position in _positions(message):
                    joints.setdefault(JOINT + name, []).append(((moment - first_stamp) / SECOND, position))
        return Trace({**self.signals(), **{name: tuple(np.transpose(rows)) for name, rows in joints.items()}})


def stamp_of(message: Message) -> int:
    """Of a message that starts with a header, without decoding the rest."""
    seconds, nanoseconds = struct.unpack_from("<iI" if message.data[1] & 1 else ">iI", message.data, 4)
    return int(seconds * SECOND + nanoseconds)


def _positions(message: Message) -> list[tuple[str, float]]:
    try:
        state = message.decode()
        return [(name, value) for name, value in zip(state.name, state.position, strict=False) if math.isfinite(value)]
    except (InputError, AttributeError):  # the topic has another type, which the trial manager reports
        return []


def encode_sketch(sketch: Trace) -> bytes:
    with np.errstate(over="ignore"):  # a simulation may diverge
        return tensors.save({name: np.array(signal, dtype=np.float32) for name, signal in sketch.items()})


def decode_sketch(data: bytes) -> Trace | None:
    try:
        return Trace({name: (time, values) for name, (time, values) in sorted(tensors.load(data).items())})
    except (SafetensorError, ValueError):
        return None
