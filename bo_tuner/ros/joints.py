"""Joint states and torque commands, to and from arrays in a robot's own order."""

import array
from collections.abc import Sequence
from typing import Any

import numpy as np
from sensor_msgs.msg import JointState
from std_msgs.msg import Float64MultiArray

from bo_tuner.config import Step, StudyConfig
from bo_tuner.core import Array, InputError
from bo_tuner.measure.joint_order import JointOrder

TICK = 1_000_000  # ns


def as_doubles(values: Array) -> "array.array[float]":
    return array.array("d", values.tobytes())


class CommandFormat:
    """Torques in the form that the study's driver takes."""

    def __init__(self, config: StudyConfig, motors: Sequence[str], namespace: str) -> None:
        hardware = config.hardware
        self._as_array = config.backend.commands_are_arrays
        self.kind: Any = Float64MultiArray if self._as_array else JointState
        self.topic = config.backend.command_topic(namespace)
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
