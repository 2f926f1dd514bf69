"""The `robot` section: a shipped or plugged-in robot, and the plant on which its trials run."""

from typing import Literal

from pydantic import Field

from bo_tuner.config.section import Number, Section


class DisturbSection(Section):
    """How the trials' plant differs from its model."""

    mass_scale: Number = Field(1.0, gt=0)
    """Multiplies every mass and inertia."""
    com_shift: Number = 0.0
    """Moves the torso's centre of mass forward, m."""
    delay: Number = Field(0.0, ge=0, le=1)
    """Delays the torques, s."""
    friction_scale: Number = Field(1.0, ge=0)
    """Multiplies the joints' friction."""
    terrain: Number = Field(0.0, ge=0, le=1)
    """The largest step in rough ground, m."""


class RobotSection(Section):
    """The robot that our controller drives."""

    model: str = "atrias"
    """`atrias`, `biped7`, or `module:object`."""
    policy: str | None = None
    """`reactive`, `vnmc`, `nmc`, or `module:object`. Left out: the model's usual one."""
    backend: Literal["mujoco", "gazebo", "hardware"] = "mujoco"
    """Where trials run."""
    fidelity: str = "full"
    """Which of [the robot's plants](robots.md) trials run on."""
    disturb: DisturbSection = DisturbSection()
    """Errors on top of the fidelity. No controller, dataset or strategy sees them."""
