"""The Hill-type muscle of Geyer and Herr (2010), which both neuromuscular policies use.

A fibre with activation dynamics, a parallel and a buffer elasticity, pulls on an elastic tendon. Lengths of the
fibre are in optimal lengths, its speeds in top speeds (lengthening is positive), and forces in maximum forces.
"""

import math
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array
from bo_tuner.system.jit import Record, numbers, per_tick

REST = 0.01  # the least stimulation
ACTIVATION_TIME = 0.01  # s
WIDTH = 0.56  # of the force-length curve
AT_WIDTH = math.log(0.05)
CURVATURE = 5.0  # of the force-velocity curve
ECCENTRIC_CURVATURE = 7.56 * CURVATURE
ECCENTRIC_FORCE = 1.5
YIELD_STIFFNESS = 100.0  # beyond the top speed of lengthening
TENDON_STRAIN = 0.04  # at the maximum force
SPEED_TOLERANCE = 1e-3
MOST_ITERATIONS = 30
JOINTS = 3  # at most, in one leg

MUSCLE = np.dtype(
    [
        *numbers("max_force top_speed optimal_length slack_length rest_length"),
        # By joint, the weights of (1, sine, cosine) in the moment arm, and of (angle, sine, cosine) in the shortening.
        ("arm", "f8", (JOINTS, 3)),
        ("shortening", "f8", (JOINTS, 3)),
        *numbers("activation length speed force"),
    ]
)
Pose = tuple[tuple[float, float, float], ...]  # `joint_pose` of each joint


class Attachment(NamedTuple):
    """Where a muscle crosses a joint. Its moment arm is constant unless it has a `peak`."""

    joint: int
    arm: float  # m; negative if the muscle turns the joint backward
    reference: float  # degrees, at which the muscle has its rest length
    pennation: float  # the share of the arm by which the joint changes that length
    peak: float | None = None  # degrees, at which the arm is longest


class Anatomy(NamedTuple):
    """A muscle's constants, in SI units."""

    max_force: float  # N
    top_speed: float  # optimal lengths per second
    optimal_length: float  # m
    slack_length: float  # m, of the tendon
    attachments: Sequence[Attachment]


def build_leg(muscles: Array, anatomies: Sequence[Anatomy], spread: float = 1.0) -> None:
    """Fill an array of MUSCLEs. An arm with a peak is `arm * cos(spread * (angle - peak))`."""
    for muscle, anatomy in zip(muscles, anatomies, strict=True):
        for name in ("max_force", "top_speed", "optimal_length", "slack_length"):
            muscle[name] = getattr(anatomy, name)
        muscle["rest_length"] = anatomy.optimal_length + anatomy.slack_length
        for joint, arm, reference, pennation, peak in anatomy.attachments:
            weights = np.array([1.0, 0.0, 0.0])
            if peak is not None:
                weights = np.array([0.0, math.sin(spread * math.radians(peak)), math.cos(spread * math.radians(peak))])
            muscle["arm"][joint] = arm * weights
            muscle["shortening"][joint] = pennation * arm * weights[[0, 2, 1]] / [1.0, spread, -spread]
            angle = math.radians(reference)
            pose = (angle, math.sin(spread * angle), math.cos(spread * angle))
            muscle["rest_length"] += muscle["shortening"][joint] @ pose


@per_tick
def joint_pose(angle: float, spread: float) -> tuple[float, float, float]:
    return angle, math.sin(spread * angle), math.cos(spread * angle)


@per_tick
def unit_length(muscle: Record, pose: Pose) -> float:
    """Of fibre and tendon together, m."""
    length = muscle.rest_length
    for joint in range(len(pose)):
        for term in range(3):
            length -= muscle.shortening[joint, term] * pose[joint][term]
    return length


@per_tick
def leg_torque(muscles: Record, pose: Pose, joint: int) -> float:
    """N m on one joint, from all of a leg's muscles."""
    _, sine, cosine = pose[joint]
    torque = 0.0
    for index in range(len(muscles)):
        muscle = muscles[index]
        arm = muscle.arm[joint, 0] + muscle.arm[joint, 1] * sine + muscle.arm[joint, 2] * cosine
        torque += arm * muscle.force * muscle.max_force
    return torque


@per_tick
def force_length(length: float) -> float:
    return math.exp(AT_WIDTH * abs((length - 1) / WIDTH) ** 3)


@per_tick
def force_velocity(speed: float) -> tuple[float, float]:
    """The curve and its slope."""
    if speed <= 0:
        scale = 1 / (1 - CURVATURE * speed)
        return (1 + speed) * scale, (1 + CURVATURE) * scale**2
    if speed <= 1:
        gain, scale = ECCENTRIC_FORCE - 1, 1 / (1 + ECCENTRIC_CURVATURE * speed)
        return ECCENTRIC_FORCE + gain * (speed - 1) * scale, gain * (1 + ECCENTRIC_CURVATURE) * scale**2
    return ECCENTRIC_FORCE + YIELD_STIFFNESS * (speed - 1), YIELD_STIFFNESS


@per_tick
def relax(muscle: Record, length: float) -> None:
    """At rest with the tendon just slack, where the unit is `length` metres long."""
    muscle.activation, muscle.speed, muscle.force = REST, 0.0, 0.0
    muscle.length = (length - muscle.slack_length) / muscle.optimal_length


@per_tick
def contract(muscle: Record, stimulation: float, length: float, step: float) -> None:
    """Advance by `step` seconds, at whose end the unit is `length` metres long.

    The fibre takes a backward Euler step, by Newton's method within a bracket: an explicit one is off by 20% at 1 ms.
    """
    muscle.activation += step / ACTIVATION_TIME * (min(max(stimulation, REST), 1.0) - muscle.activation)
    pull = (max(muscle.length - 1, 0.0) / WIDTH) ** 2 + muscle.activation * force_length(muscle.length)
    # Both elasticities are squares of a strain that falls in proportion to the fibre's speed.
    travel, per_metre = muscle.top_speed * step, 1 / (TENDON_STRAIN * muscle.slack_length)
    tendon = (length - muscle.length * muscle.optimal_length - muscle.slack_length) * per_metre
    tendon_slope = travel * muscle.optimal_length * per_metre
    buffer, buffer_slope = (1 - WIDTH - muscle.length) * (2 / WIDTH), travel * (2 / WIDTH)
    speed, low, high = muscle.speed, -1.0, math.inf
    if tendon + tendon_slope <= 0 and buffer + buffer_slope <= 0:
        speed = -1.0  # nothing resists
    else:
        for _ in range(MOST_ITERATIONS):
            stretched, squeezed = max(tendon - tendon_slope * speed, 0.0), max(buffer - buffer_slope * speed, 0.0)
            curve, slope = force_velocity(speed)
            excess = stretched**2 + squeezed**2 - pull * curve
            change = excess / (2 * (stretched * tendon_slope + squeezed * buffer_slope) + pull * slope)
            low, high = (speed, high) if excess > 0 else (low, speed)
            speed = speed + change if low <= speed + change <= high else (low + high) / 2
            if abs(change) < SPEED_TOLERANCE:
                break
    muscle.speed, muscle.length = speed, muscle.length + travel * speed
    muscle.force = max(tendon - tendon_slope * speed, 0.0) ** 2
