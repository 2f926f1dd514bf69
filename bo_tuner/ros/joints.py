"""Joint states and torque commands, to and from arrays in a robot's own order."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.errors import InputError
from bo_tuner.spec.step_section import Step
from bo_tuner.spec.trace import Array

TICK = 1_000_000  # ns


class JointOrder:
    """A `JointState` has no fixed order, and may list other joints too."""

    def __init__(self, wanted: Sequence[str]) -> None:
        self._wanted = list(wanted)
        self._names: list[str] | None = None
        self._places = np.arange(len(wanted))

    def read(self, message: JointState, fields: Sequence[str] = ("position", "velocity", "effort")) -> Array:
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


def as_doubles(values: Array) -> "array.array[float]":
    return array.array("d", values.tobytes())


def state_topic(config: StudyConfig, namespace: str) -> str:
    """A simulated study never uses the driver's names, so that it cannot reach a real robot."""
    return (not config.simulated and config.hardware.joint_states) or f"{namespace.rstrip('/')}/joint_states"


class CommandFormat:
    """Torques in the form that the study's driver takes."""

    def __init__(self, config: StudyConfig, motors: Sequence[str], namespace: str) -> None:
        hardware = config.hardware
        self._as_array = not config.simulated and hardware.command_type == "Float64MultiArray"
        self.kind: Any = Float64MultiArray if self._as_array else JointState
        usual = f"{namespace.rstrip('/')}/{'effort_commands' if self._as_array else 'joint_commands'}"
        self.topic = (not config.simulated and hardware.commands) or usual
        self._names = list(hardware.command_joints or motors) if self._as_array else list(motors)
        self._places = np.array([list(motors).index(name) for name in self._names])
        self._order = JointOrder(motors)
        self._message = Float64MultiArray() if self._as_array else JointState(name=self._names)

    def message(self, torques: Array, stamp: Any) -> Any:
        """The same object each time, since making one takes longer than a tick of the policy."""
        if self._as_array:
            self._message.data = as_doubles(torques[self._places])
        else:
            self._message.effort, self._message.header.stamp = as_doubles(torques), stamp
        return self._message

    def torques(self, message: Any) -> Array:
        if not self._as_array:
            return np.asarray(self._order.read(message, ("effort",))[0])
        if len(message.data) != len(self._places):
            raise InputError(f"a command has {len(message.data)} torques for {len(self._places)} motors")
        return np.frombuffer(message.data)[np.argsort(self._places)]

    def zero_step(self) -> Step:
        zeros = [0.0] * len(self._names)
        if self._as_array:
            return Step(publish=self.topic, type="std_msgs/Float64MultiArray", message={"data": zeros})
        return Step(publish=self.topic, type="sensor_msgs/JointState", message={"name": self._names, "effort": zeros})
