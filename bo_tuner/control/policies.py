"""From a study's `robot.policy` to the policy, and from its parameters to the policy's."""

import pkgutil
import re
from collections.abc import Mapping
from typing import Any

from bo_tuner.control.policy import Body, Policy
from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.errors import InputError, suggest
from bo_tuner.spec.plugins import PLUGIN_PATTERN, load_plugin

# By name, so that nothing is imported until a study asks for it.
POLICIES = {
    "reactive": "bo_tuner.control.atrias.reactive:REACTIVE",
    "vnmc": "bo_tuner.control.atrias.vnmc:VNMC",
    "nmc": "bo_tuner.control.biped7.nmc:NMC",
}


def policy_reference(config: StudyConfig, robot: Body) -> str:
    """The policy as `module:object`."""
    name = (config.robot and config.robot.policy) or getattr(robot, "policy", None) or ""
    if name not in POLICIES and not re.fullmatch(PLUGIN_PATTERN, name):
        hint = suggest(name, [*POLICIES, "module:object"])
        raise InputError(f"{config.source.label}: robot.policy: unknown policy '{name}'. {hint}")
    return POLICIES.get(name, name)


def load_policy(config: StudyConfig, robot: Body) -> Policy:
    """The study's policy, once it is known to fit the robot and to have the study's parameters."""
    reference, key = policy_reference(config, robot), f"{config.source.label}: robot.policy"
    shipped = reference in POLICIES.values()
    policy = pkgutil.resolve_name(reference) if shipped else load_plugin(reference, config.source.folder, key)
    if not isinstance(policy, Policy):
        raise InputError(f"{key}: {reference} must be a bo_tuner.control.policy.Policy, not {type(policy).__name__}")
    if policy.motors is not None and tuple(policy.motors) != tuple(robot.motors):
        raise InputError(
            f"{key}: this policy drives {', '.join(policy.motors)}; the robot has {', '.join(robot.motors)}"
        )
    _check_parameters(config, policy)
    return policy


def _check_parameters(config: StudyConfig, policy: Policy) -> None:
    for name, entry in config.parameters.items():
        if entry.node:
            continue
        key = f"{config.source.label}: parameters.{name}"
        for place in entry.sets or [name]:
            if place not in policy.defaults:
                raise InputError(f"{key}: the policy has no parameter '{place}'. {suggest(place, policy.defaults)}")
        values: list[Any] = [] if entry.value is None else [entry.value]
        for value in entry.choices or values:
            if isinstance(value, bool) or not isinstance(value, int | float):
                raise InputError(f"{key}: a policy's parameters are numbers, not {value!r}")


def policy_parameters(config: StudyConfig, parameters: Mapping[str, Any]) -> dict[str, Any]:
    """A trial's parameters by the policy's names, as the controller node gets them."""
    named: dict[str, Any] = {}
    for name, value in parameters.items():
        entry = config.parameters.get(name)
        if entry is None or not entry.node:
            named |= dict.fromkeys(entry.sets if entry and entry.sets else [name], value)
    return named
