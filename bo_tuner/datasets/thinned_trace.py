"""A trace cut down to a few samples, from which a cost that is chosen later can be computed."""

import json
from collections.abc import Iterator

import numpy as np
import safetensors.numpy

from bo_tuner.core import Array, Trace

_DROPPED_BITS = 40  # of a double's 52 below the point, which leaves almost four digits


def thin(trace: Trace, end: float, most_samples: int, rounded: bool) -> tuple[bytes, bool]:
    """Evenly spread samples up to `end` seconds, with the first and the last; and whether that is all of them."""
    arrays, is_whole = {}, not rounded
    for time, names in _sharing_stamps(trace):
        count = int(np.searchsorted(time, end, "right"))
        is_whole &= count <= most_samples
        kept = (
            np.arange(count) if count <= most_samples else np.arange(most_samples) * (count - 1) // (most_samples - 1)
        )
        block = np.array([time[kept], *(trace[name].values[kept] for name in names)])
        if rounded:
            bits = block[1:].view(np.uint64)
            bits += np.uint64(1 << (_DROPPED_BITS - 1))
            bits &= ~np.uint64((1 << _DROPPED_BITS) - 1)
        # Like bytes side by side, which compress far better.
        arrays[json.dumps(names)] = np.ascontiguousarray(
            block.view(np.uint8).reshape(*block.shape, 8).transpose(2, 0, 1)
        )
    return safetensors.numpy.save(arrays), is_whole


def restore(thinned: bytes) -> Trace:
    signals: dict[str, tuple[Array, Array]] = {}
    for names, planes in sorted(safetensors.numpy.load(thinned).items()):
        time, *values = np.ascontiguousarray(planes.transpose(1, 2, 0)).view(np.float64)[..., 0]
        signals |= {name: (time, each) for name, each in zip(json.loads(names), values, strict=True)}
    return Trace(signals)


def _sharing_stamps(trace: Trace) -> Iterator[tuple[Array, list[str]]]:
    groups: dict[int, tuple[Array, list[str]]] = {}
    for name, signal in trace.items():
        groups.setdefault(id(signal.time), (signal.time, []))[1].append(name)
    return iter(groups.values())
