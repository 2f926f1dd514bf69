"""From a trial's parameters to the values that ROS nodes are given, in the types that they declared."""

import math
from collections.abc import Mapping
from typing import Any

from bo_tuner.config.parameter_section import Place
from bo_tuner.config.study_file import StudyConfig
from bo_tuner.core import InputError, Parameters

NAMESPACE = "/bo_tuner"
TYPE_NAMES = {bool: "true or false", int: "an integer", float: "a double", str: "a string", list: "an array"}

NodeValues = dict[str, Parameters]  # by node, then by ROS parameter


def assignments(
    config: StudyConfig, parameters: Mapping[str, Any], namespace: str = NAMESPACE
) -> dict[str, dict[Place, Any]]:
    """By node, the value for each place."""
    usual_node = config.backend.controller_node(namespace)
    by_node: dict[str, dict[Place, Any]] = {}
    for name, entry in config.parameters.items():
        for place in entry.places(name):
            by_node.setdefault(entry.node or usual_node, {})[place] = parameters[name]
    return by_node


def users_nodes(config: StudyConfig, namespace: str = NAMESPACE) -> list[str]:
    """The nodes to give their parameters back. Our controller's gains end with its process."""
    nodes = assignments(config, dict.fromkeys(config.parameters), namespace)
    backend = config.backend
    return [node for node in nodes if not (backend.runs_policy and node == backend.controller_node(namespace))]


def assign(node: str, current: Mapping[str, Any], places: Mapping[Place, Any]) -> Parameters:
    """The node's parameters that `places` touch, whole and with their current types."""
    values: Parameters = {}
    for (name, element), value in places.items():
        if element is None:
            values[name] = _as_type_of(current[name], value, f"{name} of {node}")
            continue
        if not isinstance(current[name], list):
            raise InputError(f"{name} of {node} is {TYPE_NAMES[type(current[name])]}, so it has no [{element}]")
        array = values.setdefault(name, list(current[name]))
        if element >= len(array):
            raise InputError(f"{name} of {node} has {len(array)} elements, so it has no [{element}]")
        array[element] = _as_type_of(array[element], value, f"{name}[{element}] of {node}")
    return values


def _as_type_of(current: Any, value: Any, where: str) -> Any:
    """`2` and `"2"` are fine for a double. Nothing is rounded."""
    if isinstance(current, list) and isinstance(value, list):
        return [_as_type_of(current[0], item, where) for item in value] if current else value
    if type(current) is type(value):
        return value
    if type(current) in (int, float) and type(value) in (int, float, str):
        try:
            number = float(value)
        except ValueError:
            number = math.nan
        if math.isfinite(number) and (isinstance(current, float) or number.is_integer()):
            return type(current)(number)
    hint = ". Give it `type: int`" if type(current) is int and type(value) is float else ""
    raise InputError(f"{where} is {TYPE_NAMES[type(current)]}, which cannot hold {value!r}{hint}")
