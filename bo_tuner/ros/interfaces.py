"""Any installed ROS type, from its name, and a message of it from a study file's fields."""

import importlib
from collections.abc import Mapping
from typing import Any

from rosidl_parser import definition

from bo_tuner.core import InputError, suggest

_INTEGER_BITS = {f"{sign}int{bits}": (sign, bits) for sign in ("", "u") for bits in (8, 16, 32, 64)}


def import_type(name: str, kind: str) -> Any:
    """`kind` is msg, srv or action. The name may leave it out, as in `std_srvs/Trigger`."""
    package, *_, type_name = name.split("/") if "/" in name else (name, "")
    try:
        return getattr(importlib.import_module(f"{package}.{kind}"), type_name)
    except (ImportError, AttributeError, ValueError, TypeError):
        raise InputError(f"the type {name} is not installed here. Source the workspace that builds {package}") from None


def build(kind: type, fields: Mapping[str, Any], where: str) -> Any:
    """Each value is checked here, because rclpy aborts the process on one of the wrong type."""
    message = kind()
    slots = dict(zip(message.get_fields_and_field_types(), message.SLOT_TYPES, strict=True))
    for name, value in fields.items():
        if name not in slots:
            raise InputError(f"{where}: {kind.__name__} has no field '{name}'. {suggest(str(name), slots)}")
        setattr(message, name, _converted(slots[name], value, f"{where}.{name}"))
    return message


def _converted(slot: Any, value: Any, where: str) -> Any:
    if isinstance(slot, definition.AbstractNestedType):
        if not isinstance(value, list):
            raise InputError(f"{where} needs a list, not {value!r}")
        if isinstance(slot, definition.Array) and len(value) != slot.size:
            raise InputError(f"{where} needs {slot.size} values, not {len(value)}")
        if len(value) > getattr(slot, "maximum_size", len(value)):
            raise InputError(f"{where} takes at most {slot.maximum_size} values, not {len(value)}")
        return [_converted(slot.value_type, item, f"{where}[{index}]") for index, item in enumerate(value)]
    if isinstance(slot, definition.NamespacedType):
        if not isinstance(value, Mapping):
            raise InputError(f"{where} needs the fields of {slot.name}, not {value!r}")
        return build(getattr(importlib.import_module(".".join(slot.namespaces)), slot.name), value, where)
    type_name = getattr(slot, "typename", "string")
    try:
        return _scalar(type_name, value)
    except (TypeError, ValueError, OverflowError):
        raise InputError(f"{where} needs a {type_name}, not {value!r}") from None


def _scalar(type_name: str, value: Any) -> Any:
    if isinstance(value, list | Mapping) or value is None or (type_name == "boolean") != isinstance(value, bool):
        raise TypeError
    if type_name in ("string", "boolean"):
        return str(value) if type_name == "string" else value
    if type_name in ("float", "double"):
        return float(value)
    sign, bits = _INTEGER_BITS.get(type_name, ("u", 8))
    number = value if isinstance(value, int) else int(float(value))
    if number != float(value) and not isinstance(value, int):
        raise ValueError
    encoded = number.to_bytes(bits // 8, "little", signed=not sign)
    return encoded if type_name == "octet" else number
