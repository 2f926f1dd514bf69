"""Serialised ROS messages, and how to decode them with no ROS installed."""

import functools
import re
from dataclasses import dataclass
from typing import Any, NamedTuple

from rosbags.serde import SerdeError
from rosbags.typesys import Stores, TypesysError, get_types_from_idl, get_types_from_msg, get_typestore
from rosbags.typesys.store import Typestore

from bo_tuner.core import InputError

_IDL_DELIMITER = re.compile(r"^=+\nIDL: .*$", re.MULTILINE)


@dataclass(frozen=True)
class Channel:
    """A topic, as rosbag2 describes it."""

    topic: str
    type: str  # such as std_msgs/msg/String
    definition: str = ""  # of the type and all that it holds; bags from before Iron may have none
    type_hash: str = ""
    offered_qos: str = "[]"  # YAML: a profile per publisher


class Message(NamedTuple):
    """As it lies in a bag. `arrived` and `sent` are by the wall clock."""

    channel: Channel
    data: bytes  # CDR
    arrived: int  # ns
    sent: int

    def decode(self) -> Any:
        topic, kind = self.channel.topic, self.channel.type
        try:
            return _types_of(kind, self.channel.definition).deserialize_cdr(self.data, kind)
        except KeyError:
            raise InputError(f"cannot decode {topic}: the bag does not define {kind}") from None
        except (SerdeError, TypesysError) as error:
            raise InputError(f"cannot decode a {kind} on {topic}: {error}") from None


@functools.cache
def standard_types() -> Typestore:
    return get_typestore(Stores.ROS2_JAZZY)


@functools.cache
def _types_of(kind: str, definition: str) -> Typestore:
    """A bag's own definition comes first, since it may be of another distribution or of the user's package."""
    if not definition:
        return standard_types()
    types: dict[str, Any] = {}
    if _IDL_DELIMITER.match(definition):
        for part in filter(str.strip, _IDL_DELIMITER.split(definition)):
            types |= get_types_from_idl(part)
    else:
        types = get_types_from_msg(definition, kind)
    store = get_typestore(Stores.EMPTY)
    store.register(types)
    return store
