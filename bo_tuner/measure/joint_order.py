"""Joint states as arrays. It only reads attributes, so rclpy's messages and a bag's both work."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np

from bo_tuner.core import Array, InputError


class JointOrder:
    """A `JointState` has no fixed order, and may list other joints too."""

    def __init__(self, wanted: Sequence[str]) -> None:
        self._wanted = list(wanted)
        self._names: list[str] | None = None
        self._places = np.arange(len(wanted))

    def read(self, message: Any, fields: Sequence[str] = ("position", "velocity", "effort")) -> Array:
        """An array of shape (fields, joints). Raises `InputError` if the message lacks any of it."""
        names = message.name
        if names != self._names:
            missing = [name for name in self._wanted if name not in names]
            if missing:
                raise InputError(f"it lacks the joints {', '.join(missing)}")
            self._names, self._places = names, np.array([names.index(name) for name in self._wanted])
        numbers = array.array("d")
        for field in fields:
            values = getattr(message, field)
            if len(values) != len(names):
                raise InputError(f"its {field} has {len(values)} values for {len(names)} joints")
            numbers.extend(values)
        return np.frombuffer(numbers).reshape(len(fields), -1).take(self._places, axis=1)
