"""From a study's `robot` section to its robot, its policy and its plant."""

import pkgutil
import re
from collections.abc import Mapping
from typing import Any, TypeVar

from bo_tuner.config import RobotSection, StudyConfig
from bo_tuner.control.policy import Policy
from bo_tuner.core import InputError, suggest
from bo_tuner.robots.plant import Plant
from bo_tuner.robots.robot import Robot
from bo_tuner.robots.unknowns import check_unknowns
from bo_tuner.robots.validation import check_robot
from bo_tuner.system import PLUGIN_PATTERN, load_plugin

Kind = TypeVar("Kind")

# By name, so that nothing is imported until a study asks for it.
ROBOTS = {"atrias": "bo_tuner.robots.atrias.robot:ATRIAS", "biped7": "bo_tuner.robots.biped7.robot:BIPED7"}
POLICIES = {
    "reactive": "bo_tuner.robots.atrias.policies.reactive:REACTIVE",
    "vnmc": "bo_tuner.robots.atrias.policies.vnmc:VNMC",
    "nmc": "bo_tuner.robots.biped7.policies.nmc:NMC",
}
PLANTS = {
    "mujoco": "bo_tuner.robots.mujoco_plant:MujocoPlant",
    "hardware": "bo_tuner.robots.mujoco_plant:MujocoPlant",
    "gazebo": "bo_tuner.robots.gazebo.plant:GazeboPlant",
}


def robot_section(config: StudyConfig) -> RobotSection:
    if config.robot is None:
        raise InputError(f"{config.source.label}: this needs a robot section")
    return config.robot


def load_robot(config: StudyConfig) -> Robot:
    name = robot_section(config).model
    robot = _load(config, "model", name, ROBOTS, Robot)
    if name not in ROBOTS:
        check_robot(robot, f"{config.source.label}: robot.model: {name}")
    return robot


def _load(config: StudyConfig, key: str, name: str, shipped: Mapping[str, str], kind: type[Kind]) -> Kind:
    place = f"{config.source.label}: robot.{key}"
    if name not in shipped and not re.fullmatch(PLUGIN_PATTERN, name):
        hint = suggest(name, [*shipped, "module:object"])
        raise InputError(f"{place}: unknown {kind.__name__.lower()} '{name}'. {hint}")
    found = pkgutil.resolve_name(shipped[name]) if name in shipped else load_plugin(name, config.source.folder, place)
    if not isinstance(found, kind):
        raise InputError(f"{place}: {name} must be a {kind.__module__}.{kind.__name__}, not {type(found).__name__}")
    return found


def with_robot_defaults(config: StudyConfig) -> StudyConfig:
    """The study with its robot's policy, steps and fall rules, wherever it does not give its own."""
    if config.robot is None:
        return config
    robot, section, trial = load_robot(config), config.robot, config.trial
    _check_plant(config, section, robot)
    check_unknowns(config, robot)
    fall = trial.fall.replace(
        min_height=robot.fall.min_height if trial.fall.min_height is None else trial.fall.min_height,
        max_tilt=trial.fall.max_tilt or robot.fall.max_tilt,
        limits=robot.fall.limits | trial.fall.limits,
    )
    return config.replace(
        robot=section.replace(policy=section.policy or robot.policy),
        trial=trial.replace(fall=fall, steps=trial.steps or robot.steps),
    )


def _check_plant(config: StudyConfig, section: RobotSection, robot: Robot) -> None:
    label, model = config.source.label, section.model
    named = config.simulation.model_dump(include={"fidelity", "fitted_fidelity"}) if config.simulation else {}
    for key, fidelity in (
        {"robot.fidelity": section.fidelity} | {f"simulation.{k}": v for k, v in named.items()}
    ).items():
        if fidelity and fidelity not in robot.fidelities:
            hint = suggest(fidelity, robot.fidelities)
            raise InputError(f"{label}: {key}: {model} has no fidelity '{fidelity}'. {hint}")
    if section.backend == "gazebo" and robot.touch_links:
        raise InputError(f"{label}: robot.backend: {model} senses contact forces, which Gazebo does not give to Python")
    if section.disturb.com_shift and not robot.torso:
        raise InputError(f"{label}: robot.disturb.com_shift: {model} names no torso")
    if not (section.policy or robot.policy):
        raise InputError(f"{label}: robot.policy: {model} has no usual policy, so name one as module:object")


def make_plant(config: StudyConfig) -> Plant:
    """The plant on which trials run, or which stands in for the hardware."""
    robot, section = load_robot(config), robot_section(config)
    rig = robot.draw_rig(section.fidelity, section.disturb, config.optimizer.seed)
    return pkgutil.resolve_name(PLANTS[section.backend])(robot, rig)


def load_policy(config: StudyConfig, robot: Robot) -> Policy:
    """The study's policy, once it is known to fit the robot and to have the study's parameters."""
    policy = _load(config, "policy", robot_section(config).policy or robot.policy or "", POLICIES, Policy)
    key = f"{config.source.label}: robot.policy"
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
