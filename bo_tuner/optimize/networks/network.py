"""A trained fully connected network, evaluated in NumPy, and its place in the cache."""

import hashlib
import itertools
import json
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save

from bo_tuner.core import Array, InputError, SimulationTable
from bo_tuner.system import log, write_durably

FORMAT_VERSION = 1
ROWS_IN_DIGEST = 4096
MOST_REMEMBERED = 8


@dataclass(frozen=True)
class Learnt:
    """Named arrays that took long to compute from a table, and figures about them."""

    arrays: dict[str, Array]
    figures: dict[str, float]

    def save(self, path: Path) -> None:
        metadata = {"format_version": str(FORMAT_VERSION), "figures": json.dumps(self.figures)}
        write_durably(path, save({name: np.ascontiguousarray(a) for name, a in self.arrays.items()}, metadata))

    @classmethod
    def load(cls, path: Path) -> "Learnt":
        with safe_open(path, "np") as file:
            metadata, names = file.metadata() or {}, file.keys()
            if (version := int(metadata["format_version"])) > FORMAT_VERSION:
                raise InputError(
                    f"{path} has format version {version}, and this bo_tuner reads up to {FORMAT_VERSION}. "
                    "Upgrade it, or delete the file to train again"
                )
            return cls({name: file.get_tensor(name) for name in names}, json.loads(metadata["figures"]))


_remembered: dict[tuple[Path | None, str], Learnt] = {}


def learn_once(
    table: SimulationTable, name: str, recipe: object, targets: Array, learn: Callable[[], Learnt]
) -> Learnt:
    """From memory or the table's cache if it is there. `recipe` is whatever else changes the result."""
    digest = hashlib.sha256(repr((recipe, table.points.shape)).encode())
    for values in (table.points, targets):
        digest.update(values[:: len(table) // ROWS_IN_DIGEST + 1].tobytes() + np.nansum(values, axis=0).tobytes())
    key = (table.cache, f"{name}-{digest.hexdigest()[:16]}.safetensors")
    if key not in _remembered:
        if len(_remembered) >= MOST_REMEMBERED:
            del _remembered[next(iter(_remembered))]
        _remembered[key] = _stored(table.cache / key[1], learn) if table.cache else learn()
    return _remembered[key]


def _stored(path: Path, learn: Callable[[], Learnt]) -> Learnt:
    if path.exists():
        try:
            return Learnt.load(path)
        except (SafetensorError, KeyError) as error:
            log.warning("%s is damaged (%s), so it is made again", path, error)
    learnt = learn()
    try:
        learnt.save(path)
    except OSError as error:
        log.warning("%s cannot be cached: %s", path, error)
    return learnt


class Network:
    """ReLU between the layers. It takes centred coordinates."""

    def __init__(self, learnt: Learnt, precision: type = np.float64) -> None:
        names = itertools.takewhile(learnt.arrays.__contains__, (f"weight_{n}" for n in itertools.count()))
        self.layers: list[tuple[Array, Array]] = [
            (learnt.arrays[name].astype(precision), learnt.arrays[name.replace("weight", "bias")].astype(precision))
            for name in names
        ]

    def __call__(self, values: Array) -> Array:
        values = values.astype(self.layers[0][0].dtype)
        for index, (weight, bias) in enumerate(self.layers):
            values = (np.maximum(values, 0.0, out=values) if index else values) @ weight
            values += bias
        return values.astype(float)
