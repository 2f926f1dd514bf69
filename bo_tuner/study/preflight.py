"""A study as it will run: its file with the robot's defaults, and the simulated table that its strategy needs."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

from bo_tuner.config import StudyConfig, TrialSection, users_nodes
from bo_tuner.config.backend import ANY_NODE
from bo_tuner.config.loader import load_config
from bo_tuner.core import InputError, SimulationTable, suggest
from bo_tuner.optimize.registry import check_strategy, needs


def load_study(study: str | Path | Mapping[str, Any], overrides: Sequence[str] = ()) -> StudyConfig:
    return checked_study(load_config(study, overrides))


def checked_study(config: StudyConfig) -> StudyConfig:
    check_strategy(config, None)
    if not config.backend.runs_policy:
        return config
    from bo_tuner.robots.registry import load_policy, load_robot, with_robot_defaults

    config, robot = with_robot_defaults(config), load_robot(config)
    load_policy(config, robot)
    # An array has no names, and a guess at its order would send each torque to the wrong motor.
    hardware = config.hardware
    needed = hardware.command_joints or hardware.command_type == "Float64MultiArray"
    if needed and sorted(hardware.command_joints or ()) != sorted(robot.motors):
        motors = ", ".join(robot.motors)
        raise InputError(f"{config.source.label}: hardware.command_joints: list {motors}, in the driver's order")
    return config


def check_runnable(config: StudyConfig) -> None:
    """Refuse a study that the Python API could use, but the nodes could not."""
    if ANY_NODE in users_nodes(config):
        raise InputError(f"{config.source.label}: controller.node: name the node that has the parameters, or a robot")
    if config.robot and config.robot.backend == "gazebo":
        from bo_tuner.robots.gazebo.plant import gazebo_python

        gazebo_python()
    check_signals(config)


def check_signals(config: StudyConfig) -> None:
    """Refuse rules that a live trial could not be measured by."""
    from bo_tuner.measure.messages import readers_by_topic
    from bo_tuner.measure.scorer import Scorer
    from bo_tuner.robots.registry import load_robot

    label = config.source.label
    try:
        names = [name for readers in readers_by_topic(config.trial).values() for name in readers]
    except InputError as error:
        raise InputError(f"{label}: trial.signals: {error}") from None
    own = load_robot(config).signal_names if config.backend.runs_policy else ()
    if taken := [name for name in names if name in own]:
        raise InputError(f"{label}: trial: the robot's joint states already give the signal '{taken[0]}'")
    for variant in config.variants.values():
        rules = variant.trial
        if unknown := [name for name in rules.start_when if name not in (*names, *own)]:
            hint = suggest(unknown[0], [*names, *own])
            raise InputError(f"{label}: trial.start_when: there is no signal '{unknown[0]}'. {hint}")
        if rules.target and rules.speed is None:
            raise InputError(f"{label}: trial.target: there is no trial.speed to publish on it")
        Scorer(variant).check_signals([*names, *own])
        _check_stop(config, rules)


def _check_stop(config: StudyConfig, rules: TrialSection) -> None:
    """A goal is stopped by cancelling, a target by zero, and a `set` by undoing it. Anything else needs a step."""
    starts = [step for step in rules.on_start if step.call or step.publish]
    if starts and config.backend.is_real and "on_stop" not in config.trial.model_fields_set:
        raise InputError(
            f"{config.source.label}: trial.on_stop: on_start has `{starts[0]}`, and nothing stops the robot. "
            "Give the steps that do, or `on_stop: []` if it needs none"
        )


def table_for(config: StudyConfig, scheduler: str | None = None, jobs: int | None = None) -> SimulationTable | None:
    """Simulates whatever is not cached, and refuses a strategy that the table cannot feed."""
    wanted, table = needs(config.optimizer.strategy), None
    if config.simulation and wanted.table != "no":
        from bo_tuner.datasets.source import simulation_table

        table = simulation_table(config, full_length=wanted.full_length, scheduler=scheduler, jobs=jobs)
    check_strategy(config, table)
    return table
