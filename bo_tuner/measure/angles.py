"""Angles, in rad, that wrap at pi."""

import math
from typing import TypeVar

from bo_tuner.core import Array

Angle = TypeVar("Angle", float, Array)


def wrapped(angle: Angle) -> Angle:
    """The same direction, from -pi to pi."""
    return (angle + math.pi) % math.tau - math.pi
