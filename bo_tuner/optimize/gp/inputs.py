"""The columns that describe a point to the models: its coordinates, and what the simulator would say of it."""

from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.core import Array, SearchSpace
from bo_tuner.optimize.coordinates import column_owners, coordinates
from bo_tuner.optimize.gp.design import Design

if TYPE_CHECKING:
    from bo_tuner.optimize.networks.emulator import Emulator

# Beside a gait score, margin beyond the first probit counts for little.
ENOUGH_MARGIN, EXCESS_WEIGHT = 1.0, 0.25
GAIT_WEIGHT = 1.4
# In deviations above the simulator's average walk.
GOOD_GAIT, SUSPECT_GAIT = 0.7, 1.5
SUSPICION = 1.3  # above 1, so that with luck at its fullest a still higher score speaks against a point
DOUBT_WEIGHT = 1.5


class ModelInputs:
    def __init__(self, space: SearchSpace, emulator: "Emulator | None" = None) -> None:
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

    def __call__(self, points: Array) -> Array:
        position = coordinates(self.space, points)
        squares = position * position
        blocks = [position, squares, squares.sum(axis=1, keepdims=True), np.ones((len(points), 1))]
        return np.hstack([*blocks, self.emulator(position)] if self.emulator else blocks)

    def eccentricity(self, rows: Array) -> Array:
        """-1 at the centre of the box, 0 for a typical point, and 2 in a corner."""
        return np.asarray(12 * rows[:, self.bowl.start] / len(self.space) - 1)


def feasibility_prior(emulator: "Emulator", outputs: Array, design: Design) -> Array:
    """In probits, how much the simulator speaks for walking, from the emulator's outputs.

    A short rollout can survive by luck or by hardly stepping, so a gait score, where there is one, weighs most.
    Where luck counts, the very highest scores are those of gaits that only just hold together.
    """
    promised = design.margin * outputs[:, 0]
    if emulator.knows_gait and design.gait:
        gait = outputs[:, 2] - SUSPICION * emulator.luck * np.maximum(outputs[:, 2] - SUSPECT_GAIT, 0.0)
        promised += GAIT_WEIGHT * (gait - GOOD_GAIT) - (1 - EXCESS_WEIGHT) * np.maximum(promised - ENOUGH_MARGIN, 0.0)
    return np.asarray(promised - DOUBT_WEIGHT * outputs[:, -1])
