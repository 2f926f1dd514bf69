"""Points as models see them."""

import numpy as np

from bo_tuner.core import Array, SearchSpace

UNIT_VARIANCE = 12**0.5  # the factor that gives uniform coordinates a variance of 1
CHOICE_DISTANCE = 0.7  # between any two choices, where the range of a number is 1
FURTHEST = 3.0  # ranges from the centre; a trial from much wider bounds says no more than one from here


def coordinates(space: SearchSpace, points: Array) -> Array:
    """Centred on the box. Choices that have no order get a column each."""
    if not any(dimension.is_categorical for dimension in space.dimensions):
        return np.clip(points - 0.5, -FURTHEST, FURTHEST)
    blocks = []
    for dimension, values in zip(space.dimensions, points.T, strict=True):
        if dimension.is_categorical:
            count = len(dimension.choices)
            chosen = np.eye(count)[dimension.from_unit(values).astype(int)]
            blocks.append((chosen - 1 / count) * CHOICE_DISTANCE / np.sqrt(2))
        else:
            blocks.append(np.clip(values[:, None] - 0.5, -FURTHEST, FURTHEST))
    return np.hstack(blocks)


def column_owners(space: SearchSpace) -> list[int]:
    """The parameter to which each of the coordinates belongs."""
    return [index for index, d in enumerate(space.dimensions) for _ in range(len(d.choices) if d.is_categorical else 1)]
