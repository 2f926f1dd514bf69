"""Reactive stepping's swing leg: a cubic path for the toe, which the gears follow."""

import math

from bo_tuner.core import Array
from bo_tuner.robots.atrias.policies.dynamics import PITCH
from bo_tuner.system.jit import Record, per_tick

Motion = tuple[float, float, float]  # a value, its rate and its acceleration

LIFT = 0.15  # m over the stance toe
REACH_DOWN = -0.05  # m
GEAR_STIFFNESS = 2500.0  # N m/rad
GEAR_DAMPING = 145.0  # N m s/rad
GEAR_INERTIA = 3.75  # kg m^2
FRONT_RANGE = (math.radians(98 - 180), math.radians(194.8 - 180))
BACK_RANGE = (math.radians(165 - 180), math.radians(262.4 - 180))
LENGTH_RANGE = (0.2, 0.97)  # of a straight leg; within the knee's stops


@per_tick
def cubic(start: float, end: float, time: float, duration: float) -> Motion:
    """From rest to rest, and then held."""
    if time >= duration:
        return end, 0.0, 0.0
    phase, span = time / duration, end - start
    return (
        start + span * phase**2 * (3 - 2 * phase),
        6 * span * phase * (1 - phase) / duration,
        6 * span * (1 - 2 * phase) / duration**2,
    )


@per_tick
def follow_path(
    terms: Record, sensed: Record, leg: int, ahead: Motion, height: Motion, torques: Array
) -> tuple[float, float]:
    """Drive the toe to `ahead` of the centre of mass and `height` over the other toe.

    Returns the accelerations that this asks of the hip and the knee.
    """
    position, velocity = sensed.planar_position, sensed.planar_velocity
    pitch, pitch_rate = position[PITCH], velocity[PITCH]
    # From the boom's mount
    hip_x, hip_z = terms.torso.length * sensed.torso_direction[0], terms.torso.length * sensed.torso_direction[1]
    x = terms.centre[0] + ahead[0] - position[0] - hip_x
    z = terms.toe[1 - leg, 1] + height[0] - position[1] - hip_z
    x_rate = terms.centre_velocity[0] + ahead[1] - velocity[0] - hip_z * pitch_rate
    z_rate = height[1] - velocity[1] + hip_x * pitch_rate

    straight, squared = terms.thigh.length + terms.shank.length, x**2 + z**2
    distance = math.sqrt(squared)
    length = min(max(distance / straight, LENGTH_RANGE[0]), LENGTH_RANGE[1])
    slant, bend = math.atan2(-x, -z) - pitch, math.acos(length)
    slant_rate = (z * x_rate - x * z_rate) / squared - pitch_rate
    slant_acceleration = (z * ahead[2] - x * height[2]) / squared
    bend_per_length = -1 / (straight * math.sqrt(1 - length**2)) if length == distance / straight else 0.0
    bend_rate = bend_per_length * (x * x_rate + z * z_rate) / distance
    bend_acceleration = bend_per_length * (x * ahead[2] + z * height[2]) / distance

    front = _limited((slant - bend, slant_rate - bend_rate, slant_acceleration - bend_acceleration), FRONT_RANGE)
    back = _limited((slant + bend, slant_rate + bend_rate, slant_acceleration + bend_acceleration), BACK_RANGE)
    for bar, (angle, rate, acceleration) in ((0, front), (1, back)):
        error, rate_error = angle - sensed.gear_angle[leg, bar], rate - sensed.gear_rate[leg, bar]
        torques[2 * leg + bar] = GEAR_STIFFNESS * error + GEAR_DAMPING * rate_error + GEAR_INERTIA * acceleration
    return front[2], back[2] - front[2]


@per_tick
def _limited(motion: Motion, limits: tuple[float, float]) -> Motion:
    angle = min(max(motion[0], limits[0]), limits[1])
    return motion if angle == motion[0] else (angle, 0.0, 0.0)
