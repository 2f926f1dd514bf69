"""What the ready-made unknowns mean for one robot. `Robot.draw_rig` applies those of its bodies and drives."""

from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.config.unknown_section import OF_A_PART
from bo_tuner.core import Array, InputError, suggest
from bo_tuner.robots.robot import Robot
from bo_tuner.robots.urdf import Urdf


def check_unknowns(config: StudyConfig, robot: Robot) -> None:
    for name in config.simulation.unknowns if config.simulation and config.simulation.fidelity else ():
        kind, _, part = name.partition(".")
        parts = robot.joints if kind == "sensor_lag" or not part else Urdf(Path(robot.urdf)).links_with_mass
        if part and part not in parts:
            cause = f"the robot has no {OF_A_PART[kind]} '{part}'. {suggest(part, parts)}"
            raise InputError(f"{config.place('simulation', 'unknowns', name)}: {cause}")
        if kind == "com_shift" and not robot.torso:
            raise InputError(f"{config.place('simulation', 'unknowns', name)}: the robot names no torso")


def sensor_lags(robot: Robot, physics: Mapping[str, float]) -> Array:
    """By joint, s. Empty if none lags."""
    lags = np.array([physics.get(f"sensor_lag.{joint}", physics.get("sensor_lag", 0.0)) for joint in robot.joints])
    return lags if lags.any() else lags[:0]
