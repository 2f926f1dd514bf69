"""A trial's parameters as a ROS 2 parameter file."""

from typing import Any

from bo_tuner.config import NodeValues, Place, assign, assignments
from bo_tuner.config.ros_yaml import yaml_key, yaml_value
from bo_tuner.core import InputError, Trial
from bo_tuner.study.stored_study import StoredStudy


def parameter_file(stored: StoredStudy, trial: Trial) -> str:
    lines = []
    for node, values in node_values(stored, trial).items():
        lines += [f"{yaml_key(node)}:", "  ros__parameters:"]
        lines += [f"    {yaml_key(name)}: {yaml_value(value)}" for name, value in values.items()]
    return "\n".join(lines)


def node_values(stored: StoredStudy, trial: Trial) -> NodeValues:
    """What the nodes were given. For a trial that ran without them, the best that is known of their types."""
    if trial.id in stored.applied:
        return stored.applied[trial.id]
    seen = {node: values for applied in stored.applied.values() for node, values in applied.items()}
    by_node = {}
    for node, places in assignments(stored.config, trial.parameters).items():
        if stored.config.backend.runs_policy:
            places = {place: float(value) for place, value in places.items()}
        by_node[node] = assign(node, seen.get(node) or _whole_values(places), places)
    return by_node


def _whole_values(places: dict[Place, Any]) -> dict[str, Any]:
    values = {name: value for (name, element), value in places.items() if element is None}
    for name in {place.name for place in places} - set(values):
        elements = {place.element: value for place, value in places.items() if place.name == name}
        missing = [index for index in range(len(elements)) if index not in elements]
        if missing:
            raise InputError(
                f"a parameter file needs all of the array {name}, and no trial has read it from a node. "
                f"The study does not set {name}[{missing[0]}]; `bo-tuner trials` lists the values that it does"
            )
        values[name] = [elements[index] for index in range(len(elements))]
    return {name: _unmixed(value) for name, value in values.items()}


def _unmixed(value: Any) -> Any:
    mixed = isinstance(value, list) and {type(item) for item in value} == {int, float}
    return [float(item) for item in value] if mixed else value
