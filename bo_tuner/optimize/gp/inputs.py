"""The columns that describe a point to the models: its coordinates, and what the simulator would say of it."""

import numpy as np

from bo_tuner.core import Array, SearchSpace
from bo_tuner.optimize import coordinates
from bo_tuner.optimize.coordinates import column_owners
from bo_tuner.optimize.networks.emulator import Emulator


class ModelInputs:
    """Called with (points, dimensions), it gives (points, columns). Its slices name those columns."""

    def __init__(self, space: SearchSpace, emulator: Emulator | None = None) -> None:
        self.space, self.emulator = space, emulator
        width = len(column_owners(space))
        self.position = slice(0, width)
        self.squares = slice(width, 2 * width)
        self.bowl = slice(2 * width, 2 * width + 1)
        self.constant = slice(2 * width + 1, 2 * width + 2)
        # The emulator's outputs, if there is one.
        self.cost = slice(2 * width + 3, 2 * width + 4)
        self.behaviour = slice(2 * width + 2, 2 * width + 2 + (emulator.width if emulator else 0))
        self.emulated = slice(2 * width + 2, None)
        self.width = self.behaviour.stop + bool(emulator)

    def __call__(self, points: Array) -> Array:
        position = coordinates(self.space, points)
        squares = position * position
        blocks = [position, squares, squares.sum(axis=1, keepdims=True), np.ones((len(points), 1))]
        return np.hstack([*blocks, self.emulator(position)] if self.emulator else blocks)

    def eccentricity(self, rows: Array) -> Array:
        """-1 at the centre of the box, 0 for a typical point, and 2 in a corner."""
        return np.asarray(12 * rows[:, self.bowl.start] / len(self.space) - 1)
