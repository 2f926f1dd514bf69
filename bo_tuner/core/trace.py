"""A trial's named, stamped signals."""

from collections.abc import Iterable, Iterator, Mapping
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike, NDArray

from bo_tuner.core.errors import InputError, suggest

Array = NDArray[np.float64]
Mask = NDArray[np.bool_]
Indices = NDArray[np.intp]

SECOND = 1_000_000_000  # ns


class Signal(NamedTuple):
    """Samples of one number. `time` is in seconds since the trial began, and never decreases."""

    time: Array
    values: Array

    def at(self, time: ArrayLike) -> Array:
        """The signal at other times, by linear interpolation."""
        return np.asarray(np.interp(np.asarray(time, dtype=float), self.time, self.values))


class MissingSignalError(InputError, KeyError):
    """A trace was asked for a signal that it lacks."""

    __str__ = Exception.__str__  # KeyError's would put the message in quotes


class Trace(Mapping[str, Signal]):
    """Signals by name, each with its own stamps: `Trace({"angle": (times, angles)})`."""

    def __init__(self, signals: Mapping[str, tuple[ArrayLike, ArrayLike]]) -> None:
        self._signals = {
            name: Signal(np.asarray(time, dtype=float), np.asarray(values, dtype=float))
            for name, (time, values) in signals.items()
        }
        for name, (time, values) in self._signals.items():
            if time.ndim != 1 or time.shape != values.shape:
                raise InputError(
                    f"signal '{name}' needs one value per stamp, but its stamps have shape "
                    f"{time.shape} and its values {values.shape}"
                )

    @classmethod
    def from_arrays(cls, time: ArrayLike, /, **signals: ArrayLike) -> "Trace":
        """Signals that share their stamps: `Trace.from_arrays(times, angle=angles)`."""
        return cls({name: (time, values) for name, values in signals.items()})

    @classmethod
    def join(cls, chunks: Iterable["Trace"]) -> "Trace":
        """One trace from consecutive pieces, each of which may lack some signals."""
        pieces: dict[str, list[Signal]] = {}
        for chunk in chunks:
            for name, signal in chunk.items():
                pieces.setdefault(name, []).append(signal)
        return cls(
            {
                name: (np.concatenate([s.time for s in parts]), np.concatenate([s.values for s in parts]))
                for name, parts in pieces.items()
            }
        )

    def checked(self) -> "Trace":
        """Itself, if a user's trace can be measured. The text of the `InputError` says what kind of trace it is."""
        if not any(len(signal.time) for signal in self.values()):
            raise InputError("a Trace with no samples")
        for name, (time, _) in self.items():
            if not np.isfinite(time).all() or (np.diff(time) < 0).any():
                raise InputError(f"a Trace in which the stamps of '{name}' are not finite and ascending")
        return self

    @property
    def end(self) -> float:
        """The time of its last sample, s. 0 if it has none."""
        return max((float(signal.time[-1]) for signal in self.values() if len(signal.time)), default=0.0)

    def between(self, start: float, end: float) -> "Trace":
        """The samples from `start` to `end` seconds, both included."""
        kept = {}
        for name, (time, values) in self._signals.items():
            window = slice(np.searchsorted(time, start, "left"), np.searchsorted(time, end, "right"))
            kept[name] = (time[window], values[window])
        return Trace(kept)

    def __getitem__(self, name: str) -> Signal:
        if name not in self._signals:
            raise MissingSignalError(f"the trace has no signal '{name}'. {suggest(name, self._signals)}")
        return self._signals[name]

    def __contains__(self, name: object) -> bool:
        return name in self._signals

    def __iter__(self) -> Iterator[str]:
        return iter(self._signals)

    def __len__(self) -> int:
        return len(self._signals)
