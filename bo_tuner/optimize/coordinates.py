"""Points as models see them."""

import numpy as np

from bo_tuner.core import Array, SearchSpace

UNIT_VARIANCE = 12**0.5  # the factor that gives uniform coordinates a variance of 1
CHOICE_DISTANCE = 0.7  # between any two choices, where the range of a number is 1
FURTHEST = 3.0  # ranges from the centre; a trial from much wider bounds says no more than one from here
WIDEST_SPAN = 3.0  # a range that spans more factors of e than this is longer than 1
# A knee is where logarithmic turns linear, as a share of the range. It lies at the baseline's size, except:
KNEE_AT_ZERO = 0.1  # where the baseline is zero
SIGNED_KNEE = 4.0  # times that size, where the range has both signs, so that a small baseline may be chance
STRAIGHT = 1e4  # where nothing is to bend


class Stretch:
    """Called with points, (..., dimensions), it gives coordinates in which equal steps are about equally bold.

    Without a baseline they are the cube's, centred. With one, they are centred on it, and a step changes a gain by a
    share of its size, however wide its bounds: they are logarithmic far from zero, and linear close to it.
    """

    def __init__(self, space: SearchSpace) -> None:
        width = len(space)
        self.origin = np.full(width, 0.5) if space.baseline is None else space.encode(space.baseline)
        self._zeros, self._knees, spans = np.zeros(width), np.full(width, STRAIGHT), np.zeros(width)
        for column, dimension in enumerate(space.dimensions if space.baseline is not None else ()):
            if dimension.log:
                spans[column] = np.log(dimension.high / dimension.low)
            elif not dimension.choices:
                zero = self._zeros[column] = float(dimension.to_unit(0.0))
                size = abs(self.origin[column] - zero) * (SIGNED_KNEE if dimension.low < 0 < dimension.high else 1.0)
                self._knees[column] = knee = size or KNEE_AT_ZERO
                spans[column] = np.arcsinh((1 - zero) / knee) + np.arcsinh(zero / knee)
        self._scales = np.maximum(spans / WIDEST_SPAN, 1.0) / (self._bent(1.0) - self._bent(0.0))
        self._shift = self._bent(self.origin)
        self._is_plain = space.baseline is None

    def __call__(self, points: Array) -> Array:
        return points - 0.5 if self._is_plain else (self._bent(points) - self._shift) * self._scales

    def inverse(self, stretched: Array) -> Array:
        if self._is_plain:
            return stretched + 0.5
        return np.asarray(self._zeros + self._knees * np.sinh(stretched / self._scales + self._shift))

    def _bent(self, points: Array | float) -> Array:
        return np.asarray(np.arcsinh((points - self._zeros) / self._knees))


def coordinates(space: SearchSpace, points: Array, stretch: Stretch | None = None) -> Array:
    """Centred on the box, or as `stretch` has them. Choices that have no order get a column each."""
    centred = np.clip(stretch(points) if stretch else points - 0.5, -FURTHEST, FURTHEST)
    if not any(dimension.is_categorical for dimension in space.dimensions):
        return centred
    blocks = []
    for column, dimension in enumerate(space.dimensions):
        if dimension.is_categorical:
            count = len(dimension.choices)
            chosen = np.eye(count)[dimension.from_unit(points[:, column]).astype(int)]
            blocks.append((chosen - 1 / count) * CHOICE_DISTANCE / np.sqrt(2))
        else:
            blocks.append(centred[:, [column]])
    return np.hstack(blocks)


def column_owners(space: SearchSpace) -> list[int]:
    """The parameter to which each of the coordinates belongs."""
    return [index for index, d in enumerate(space.dimensions) for _ in range(len(d.choices) if d.is_categorical else 1)]
