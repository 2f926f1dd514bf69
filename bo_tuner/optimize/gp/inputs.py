"""A point as the models' columns: its coordinates, its age and its condition, and what the simulator says."""

import numpy as np

from bo_tuner.core import Array, Indices, Objective, SearchSpace
from bo_tuner.optimize import History, coordinates
from bo_tuner.optimize.coordinates import Stretch, column_owners
from bo_tuner.optimize.networks.emulator import Emulator

TRIALS_PER_AGE = 25  # the unit of the column `age`


class ModelInputs:
    """Called with (points, dimensions), it gives (points, columns). Its slices name those columns."""

    def __init__(
        self,
        space: SearchSpace,
        emulator: Emulator | None = None,
        objective: Objective = Objective(),
        can_fall: bool = False,
    ) -> None:
        self.space, self.emulator, self.objective = space, emulator, objective
        width, self.has_conditions = len(column_owners(space)), objective.condition_count > 1
        # Whether the search keeps close to what works: a baseline, or else a success where nothing says what else will.
        self.is_local = space.baseline is not None or (can_fall and emulator is None)
        self.stretch = Stretch(space)
        self.position = slice(0, width)
        self.squares = slice(width, 2 * width)
        self.bowl = slice(2 * width, 2 * width + 1)
        self.constant = slice(2 * width + 1, 2 * width + 2)
        self.age = slice(2 * width + 2, 2 * width + 3)
        self.carried = slice(2 * width + 3, start := 2 * width + 4)
        self.condition = slice(start, end := start + objective.condition_count * self.has_conditions)
        self.context = slice(self.carried.start, end)
        # The emulator's outputs, if there is one.
        self.cost = slice(end + 1, end + 2)
        self.behaviour = slice(end, end + (emulator.width if emulator else 0))
        self.emulated = slice(end, None)
        self.width = self.behaviour.stop + bool(emulator)

    def __call__(self, points: Array, conditions: Indices | int = 0) -> Array:
        """For a trial that runs now."""
        position = coordinates(self.space, points, self.stretch)
        squares = position * position
        blocks = [position, squares, squares.sum(axis=1, keepdims=True), np.tile([1.0, 0.0, 0.0], (len(points), 1))]
        if self.has_conditions:
            blocks.append(np.eye(self.objective.condition_count)[np.broadcast_to(conditions, len(points))])
        return np.hstack([*blocks, self.emulator(coordinates(self.space, points))] if self.emulator else blocks)

    def of(self, trials: History) -> Array:
        rows = self(trials.points, trials.conditions)
        rows[:, self.age.start], rows[:, self.carried.start] = trials.ages / TRIALS_PER_AGE, trials.carried
        return rows

    def under_each(self, points: Array) -> Array:
        """(conditions * points, columns): the points under the first condition, then under the second, and so on."""
        rows, count = self(points), self.objective.condition_count
        if self.has_conditions:
            rows = np.tile(rows, (count, 1))
            rows[:, self.condition] = np.repeat(np.eye(count), len(points), axis=0)
        return rows

    def by_condition(self, values: Array) -> Array:
        """Values for the rows of `under_each`, as (conditions, points)."""
        return values.reshape(self.objective.condition_count, len(values) // self.objective.condition_count)

    def eccentricity(self, rows: Array, centre: Array) -> Array:
        """-1 at the centre's coordinates. From the middle of the box, 0 for a typical point and 2 in a corner."""
        return np.asarray(12 * np.square(rows[:, self.position] - centre).sum(axis=1) / len(self.space) - 1)
