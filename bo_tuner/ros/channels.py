"""Describes a live topic as a bag must: its type's definition and hash, and the QoS that its publishers offer."""

import importlib
from collections.abc import Sequence
from typing import Any

from rosbags.typesys import get_types_from_msg
from rosidl_parser import definition

from bo_tuner.recording.bags import Channel
from bo_tuner.recording.bags.messages import standard_types
from bo_tuner.recording.bags.writer import as_yaml

_MSG_NAMES = {"double": "float64", "float": "float32", "boolean": "bool", "octet": "byte"}  # by IDL name


def describe_channel(topic: str, kind: type, publishers: Sequence[Any]) -> Channel:
    name, types = _register(kind), standard_types()
    # A publisher's hash is the true one: a class does not tell a `char` from a `uint8`.
    hashes = [end.topic_type_hash for end in publishers if end.topic_type_hash.version == 1]
    type_hash = f"RIHS01_{hashes[0].value.hex()}" if hashes else types.hash_rihs01(name)
    offered = as_yaml([_profile(end.qos_profile) for end in publishers])
    return Channel(topic, name, types.generate_msgdef(name, ros_version=2)[0], type_hash, offered)


def _register(kind: Any) -> str:
    """Any type that rclpy can import is described from its class, so no .msg file need be found."""
    package, folder = kind.__module__.split(".")[:2]
    name, types = f"{package}/{folder}/{kind.__name__}", standard_types()
    if name not in types.fielddefs:
        fields = zip(kind.get_fields_and_field_types(), kind.SLOT_TYPES, strict=True)
        types.register(get_types_from_msg("".join(f"{_msg_type(slot)} {field}\n" for field, slot in fields), name))
    return name


def _msg_type(slot: Any) -> str:
    bound = f"<={slot.maximum_size}" if hasattr(slot, "maximum_size") else ""
    if isinstance(slot, definition.AbstractNestedType):
        return f"{_msg_type(slot.value_type)}[{getattr(slot, 'size', bound)}]"
    if isinstance(slot, definition.NamespacedType):
        return _register(getattr(importlib.import_module(".".join(slot.namespaces)), slot.name))
    if isinstance(slot, definition.AbstractGenericString):
        return f"{'w' * isinstance(slot, definition.AbstractWString)}string{bound}"
    return str(_MSG_NAMES.get(slot.typename, slot.typename))


def _profile(qos: Any) -> dict[str, Any]:
    policies = {
        name: getattr(qos, name).name.lower() for name in ("history", "reliability", "durability", "liveliness")
    }
    durations = {
        name: dict(zip(("sec", "nsec"), divmod(getattr(qos, name).nanoseconds, 1_000_000_000), strict=True))
        for name in ("deadline", "lifespan", "liveliness_lease_duration")
    }
    return policies | durations | {"depth": qos.depth, "avoid_ros_namespace_conventions": False}
