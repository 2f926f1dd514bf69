"""The two-segment leg with six muscles that the VNMC imagines between ATRIAS's hip and toe.

Its joints are straight at 180 degrees, and extension is positive.
"""

import math

import numpy as np

from bo_tuner.control.muscles import Anatomy, Attachment, Pose, joint_pose, leg_torque
from bo_tuner.robots.atrias.policies.dynamics import HIP as FIRST_HIP
from bo_tuner.robots.atrias.policies.dynamics import PITCH
from bo_tuner.system.jit import Record, numbers, per_tick

HIP, KNEE = range(2)
KNEE_SPREAD = 0.4016  # how fast the extensors' arm falls off from its peak
ANATOMY = {
    "hip_flexors": Anatomy(2000, 12, 0.11, 0.10, [Attachment(HIP, -0.08, 160, 0.5)]),
    "gluteus": Anatomy(1500, 12, 0.11, 0.13, [Attachment(HIP, 0.08, 120, 0.5)]),
    "hamstrings": Anatomy(3000, 12, 0.10, 0.31, [Attachment(HIP, 0.08, 150, 0.5), Attachment(KNEE, -0.05, 180, 0.5)]),
    "rectus": Anatomy(1200, 12, 0.08, 0.35, [Attachment(HIP, -0.08, 170, 0.3), Attachment(KNEE, 0.06, 125, 0.5, 165)]),
    "vasti": Anatomy(6000, 12, 0.08, 0.23, [Attachment(KNEE, 0.06, 120, 0.6, 165)]),
    "biceps": Anatomy(350, 12, 0.12, 0.10, [Attachment(KNEE, -0.04, 160, 0.7)]),
}
VASTI = list(ANATOMY).index("vasti")

STRAIGHT_BEND = math.radians(22.5)  # of each bar from the leg's axis, when the virtual knee is straight
SEGMENT = 0.5 * math.cos(STRAIGHT_BEND)  # m
MOST_STRAIGHT = math.sin(math.radians(89.5))
HIP_LIMITS = (math.radians(100), math.radians(230))
KNEE_LIMIT = math.radians(175)
LIMIT_STIFFNESS = 17.19  # N m/rad
LIMIT_RATE = math.radians(1)  # rad/s
TORQUE_LIMIT = 698.8  # N m

# `angle` is the whole leg's in the world: 90 degrees when vertical, and smaller ahead.
VIRTUAL_LEG = np.dtype(numbers("hip hip_rate knee knee_rate angle angle_rate length gearing"))


@per_tick
def place(virtual: Record, sensed: Record, leg: int) -> Pose:
    """Set the virtual leg from the real one. Returns its pose, for the muscles."""
    position, velocity, hip = sensed.planar_position, sensed.planar_velocity, FIRST_HIP + 2 * leg
    slant, slant_rate = position[hip] + position[hip + 1] / 2, velocity[hip] + velocity[hip + 1] / 2
    virtual.angle, virtual.angle_rate = math.pi / 2 + position[PITCH] + slant, velocity[PITCH] + slant_rate
    virtual.length = sensed.length[leg]
    straightness = min(virtual.length / (2 * SEGMENT), MOST_STRAIGHT)
    width = max(math.sqrt(1 - virtual.length**2), math.sin(STRAIGHT_BEND))
    virtual.gearing = 0.5 * width / (SEGMENT * math.sqrt(1 - straightness**2))
    virtual.knee, virtual.knee_rate = 2 * math.asin(straightness), -virtual.gearing * velocity[hip + 1]
    virtual.hip, virtual.hip_rate = math.pi / 2 + slant + virtual.knee / 2, slant_rate + virtual.knee_rate / 2
    return (virtual.hip, 0.0, 0.0), joint_pose(virtual.knee, KNEE_SPREAD)


@per_tick
def bar_torques(virtual: Record, muscles: Record, pose: Pose) -> tuple[float, float]:
    """The torques on the front and back bars that do the virtual muscles' work."""
    hip = leg_torque(muscles, pose, HIP) + _limit(HIP_LIMITS[0] - virtual.hip, -virtual.hip_rate)
    hip -= _limit(virtual.hip - HIP_LIMITS[1], virtual.hip_rate)
    knee = leg_torque(muscles, pose, KNEE) - _limit(virtual.knee - KNEE_LIMIT, virtual.knee_rate)
    spread = virtual.gearing * (hip / 2 + knee)
    return _clipped(hip / 2 + spread), _clipped(hip / 2 - spread)


@per_tick
def _limit(depth: float, rate: float) -> float:
    return LIMIT_STIFFNESS * max(depth, 0.0) * max(1 + rate / LIMIT_RATE, 0.0)


@per_tick
def _clipped(torque: float) -> float:
    return min(max(torque, -TORQUE_LIMIT), TORQUE_LIMIT)
