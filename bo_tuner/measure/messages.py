"""Signals from ROS messages. It only reads attributes, so rclpy's messages and a bag's both work."""

import math
import re
from collections.abc import Callable
from typing import Any

import numpy as np

from bo_tuner.config import ScoringSection
from bo_tuner.config.scoring_section import FIELD_PATH
from bo_tuner.core import Array, InputError, suggest
from bo_tuner.core.expression import OVER_ARRAYS, parse

Reader = Callable[[Any], float]

_PART = re.compile(r"\.?([A-Za-z_]\w*)|\[\s*([^\]]+?)\s*\]")
_SPAN = re.compile(r"(\d{0,9})\s*:\s*(\d{0,9})")
_OVER_ARRAYS: dict[str, Any] = {
    **{"sum": np.add.reduce, "min": np.minimum.reduce, "max": np.maximum.reduce},
    **{"mean": np.mean, "std": np.std, "norm": np.linalg.norm},
    "rms": lambda values: np.sqrt(np.mean(np.square(values))),
}
# Where messages keep the names that index their arrays.
_NAME_FIELDS = ("name", "joint_names", "dof_names", "names", "interface_names")


def readers_by_topic(rules: ScoringSection) -> dict[str, dict[str, Reader]]:
    """For each topic, its signals and how to read each from a message. A later source of a name wins."""
    sources: dict[str, tuple[str, Reader]] = {}
    if rules.odometry:
        sources |= {name: (rules.odometry, reader) for name, reader in _ODOMETRY.items()}
    if rules.imu:
        sources["tilt"] = (rules.imu, _imu_tilt)
    sources |= {name: (signal.topic, field_reader(signal.field)) for name, signal in rules.signals.items()}
    by_topic: dict[str, dict[str, Reader]] = {}
    for name, (topic, reader) in sources.items():
        by_topic.setdefault(topic, {})[name] = reader
    return by_topic


def header_stamp(message: Any) -> int | None:
    """In nanoseconds. None if the message has no header, or nobody filled it in."""
    stamp = getattr(getattr(message, "header", None), "stamp", None)
    return None if stamp is None else stamp.sec * 1_000_000_000 + stamp.nanosec or None


def field_reader(field: str) -> Reader:
    """Of one number in a message, or of an expression over its numbers and arrays."""
    if FIELD_PATH.fullmatch(field):
        follow = _follower(field)
        return lambda message: _number(follow(message), field)
    expression = parse(field, OVER_ARRAYS)
    followers = {name: _follower(name) for name in expression.all_names}

    def read(message: Any) -> float:
        found = {name: follow(message) for name, follow in followers.items()}
        values = {name: _number(found[name], name) for name in expression.names}
        for part in expression.reductions:
            arrays = {name: _numbers(found[name], name) for name in part.names}
            if len(sizes := {array.size for array in arrays.values() if array.ndim}) > 1:
                raise InputError(f"the arrays in '{part.text}' have {' and '.join(map(str, sorted(sizes)))} elements")
            values[part.text] = part.evaluate(arrays, _OVER_ARRAYS)
        return float(expression.evaluate(values))

    return read


def _follower(path: str) -> Callable[[Any], Any]:
    if not FIELD_PATH.fullmatch(path):
        raise InputError(f"'{path}' is not a field, such as pose.position.z, values[0] or position[knee]")
    steps = [(part[1], part[2] and part[2].strip("'\"")) for part in _PART.finditer(path)]

    def follow(message: Any) -> Any:
        owner, value = message, message
        for attribute, index in steps:
            if attribute and isinstance(value, list):  # that field of each message in an array
                value = [_attribute(item, attribute) for item in value]
            elif attribute:
                owner, value = value, _attribute(value, attribute)
            else:
                value = _element(owner, value, index, path)
        return value

    return follow


def _number(value: Any, path: str) -> float:
    if isinstance(value, bytes) and len(value) == 1:
        return float(value[0])
    if isinstance(value, str) or hasattr(value, "__len__") or not hasattr(value, "__float__"):
        array = "Add an index, such as [0], or reduce it, as max() does."
        hint = array if hasattr(value, "__len__") else suggest("", _field_names(value))
        raise InputError(f"'{path}' is {type(value).__name__}, not a number. {'' if isinstance(value, str) else hint}")
    return float(value)


def _numbers(value: Any, path: str) -> Array:
    if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
        return np.asarray(_number(value, path))
    if not len(value):
        raise InputError(f"'{path}' is empty")  # its sum would pass for a robot that does nothing
    return np.array([_number(item, f"{path}[0]") for item in value] if isinstance(value, list) else value, float)


def _field_names(message: Any) -> list[str]:
    names = getattr(message, "__dataclass_fields__", None) or getattr(message, "_fields_and_field_types", {})
    return [name for name in names if not name.startswith("_")]


def _attribute(message: Any, name: str) -> Any:
    try:
        return getattr(message, name)
    except AttributeError:
        raise InputError(
            f"{type(message).__name__} has no field '{name}'. {suggest(name, _field_names(message))}"
        ) from None


def _element(owner: Any, array: Any, index: str, path: str) -> Any:
    """A name is looked up in every message, since the order of joints may change."""
    if not hasattr(array, "__len__"):
        raise InputError(f"'{path}': what stands before [{index}] is not an array")
    if span := _SPAN.fullmatch(index):
        return array[slice(*(int(end) if end else None for end in span.groups()))]
    if index.isdecimal():
        position = int(index)
    else:
        listed = (getattr(owner, field) for field in _NAME_FIELDS if hasattr(owner, field))
        names = next((list(found) for found in listed if not isinstance(found, str)), None)
        names = [getattr(item, "name", "") for item in array] if names is None else names
        if index not in names:
            raise AbsentError(f"'{path}': the message does not name '{index}'. {suggest(index, names)}")
        position = names.index(index)
    if position >= len(array):
        raise InputError(f"'{path}': the array has {len(array)} elements")
    return array[position]


class AbsentError(InputError):
    """This message does not name the joint. Another publisher's on the same topic may."""


def _tilt(orientation: Any) -> float:
    """The angle between the body's up axis and the vertical, whichever way it leans."""
    x, y, z, w = orientation.x, orientation.y, orientation.z, orientation.w
    if x == y == z == w == 0.0:
        raise InputError("its orientation is all zeros")
    return 2.0 * math.atan2(math.hypot(x, y), math.hypot(z, w))


def _imu_tilt(imu: Any) -> float:
    if _attribute(imu, "orientation_covariance")[0] == -1.0:
        raise InputError("this IMU gives no orientation (its covariance is -1); add a filter that does")
    return _tilt(imu.orientation)


def _orientation(odometry: Any) -> Any:
    return _attribute(_attribute(_attribute(odometry, "pose"), "pose"), "orientation")


def _heading(odometry: Any) -> float:
    q = _orientation(odometry)
    return math.atan2(2.0 * (q.w * q.z + q.x * q.y), q.w**2 + q.x**2 - q.y**2 - q.z**2)


_ODOMETRY: dict[str, Reader] = {
    "x": field_reader("pose.pose.position.x"),
    "height": field_reader("pose.pose.position.z"),
    "y": field_reader("pose.pose.position.y"),
    "heading": _heading,
    "tilt": lambda odometry: _tilt(_orientation(odometry)),
    "speed": field_reader("twist.twist.linear.x"),
}
