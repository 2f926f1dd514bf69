"""ATRIAS's series-elastic drives. They are integrated here, so that every physics engine has the same ones."""

import math

from bo_tuner.core import Array
from bo_tuner.robots.atrias import geometry
from bo_tuner.robots.atrias.geometry import BOOM_REACH, ELEVATION, GEAR, HIP, PITCH, ROLL, TRACK_RADIUS, YAW
from bo_tuner.system.jit import TICK, Record, numbers, per_tick

STIFFNESS = 3500.0  # N m/rad
SPRING_DAMPING = 0.784  # N m s/rad
GEAR_RATIO = 50.0
GEAR_INERTIA = 3.75  # kg m^2: the rotor's, seen from the output
BODY_INERTIA = 6.67  # kg m^2, with which the simplified gears guess the torso's acceleration
STOP_STIFFNESS = 5000.0  # N m/rad

DRIVE = [
    ("on_boom", "?"),
    ("simple_gears", "?"),
    ("hip", "i8", (2,)),  # the engine's index of each hip. Its roll comes before it, and its knee after
    *numbers("friction gear_limit roll_limit last_pitch_rate"),
    ("boom_lag", "f8", (3,)),  # s; the time constants of the filters that give the boom's rates. 0 for exact ones
    ("boom_rates", "f8", (3,)),
    ("stiffness", "f8", (4,)),
    ("angle", "f8", (4,)),
    ("rate", "f8", (4,)),
    ("applied", "f8", (6,)),
]


@per_tick
def actuate(drive: Record, position: Array, velocity: Array, torques: Array, forces: Array) -> None:
    pitch_acceleration = (velocity[PITCH] - drive.last_pitch_rate) / TICK
    drive.last_pitch_rate = velocity[PITCH]
    for joint in (YAW, ELEVATION, PITCH):
        drive.boom_rates[joint] += (velocity[joint] - drive.boom_rates[joint]) * TICK / (TICK + drive.boom_lag[joint])
    forces[PITCH] = 0.0
    for leg in range(2):
        hip = drive.hip[leg]
        front, back = position[hip], position[hip] + position[hip + 1]
        front_torque = _spring(drive, 2 * leg, front, velocity[hip])
        back_torque = _spring(drive, 2 * leg + 1, back, velocity[hip] + velocity[hip + 1])
        for gear, spring in ((2 * leg, front_torque), (2 * leg + 1, back_torque)):
            forces[PITCH] += _turn_gear(drive, gear, torques[gear], spring, pitch_acceleration)
        # The other stops are joint limits. This one spans two joints, which a URDF cannot say.
        back_torque += STOP_STIFFNESS * (min(max(back, geometry.BACK_BAR_STOPS[0]), geometry.BACK_BAR_STOPS[1]) - back)
        forces[hip], forces[hip + 1] = front_torque + back_torque, back_torque
        if drive.on_boom:
            forces[hip - 1] = drive.applied[4 + leg] = min(max(torques[4 + leg], -drive.roll_limit), drive.roll_limit)


@per_tick
def _spring(drive: Record, gear: int, bar_angle: float, bar_rate: float) -> float:
    return drive.stiffness[gear] * (drive.angle[gear] - bar_angle) + SPRING_DAMPING * (drive.rate[gear] - bar_rate)


@per_tick
def _turn_gear(drive: Record, gear: int, command: float, spring: float, pitch_acceleration: float) -> float:
    """Advance one gear by a tick. Returns its rotor's reaction on the torso."""
    motor = drive.applied[gear] = min(max(command, -drive.gear_limit), drive.gear_limit)
    rate = drive.rate[gear] + TICK * (motor - spring) / GEAR_INERTIA
    if drive.simple_gears:
        rate += TICK * (spring + motor / GEAR_RATIO) / BODY_INERTIA
        reaction = -motor / GEAR_RATIO
    else:
        rate += TICK * pitch_acceleration / GEAR_RATIO
        # Friction is implicit: it can stop the gear, and never reverses it.
        rate = math.copysign(max(abs(rate) - TICK * drive.friction / GEAR_INERTIA, 0.0), rate)
        reaction = (motor - spring) / GEAR_RATIO
    drive.rate[gear] = rate
    drive.angle[gear] += TICK * rate
    return reaction


@per_tick
def read(drive: Record, position: Array, velocity: Array, touch: Array, sensed: Record) -> None:
    """The real robot's encoders. With no boom, its joints read what they would at this place."""
    angles, rates = sensed.position, sensed.velocity
    for joint in (YAW, ELEVATION, PITCH):
        angles[joint], rates[joint] = (
            position[joint],
            drive.boom_rates[joint] if drive.boom_lag[joint] else velocity[joint],
        )
    if not drive.on_boom:
        rise = (position[ELEVATION] - geometry.PIVOT_HEIGHT) / BOOM_REACH
        angles[YAW], rates[YAW] = position[YAW] / TRACK_RADIUS, velocity[YAW] / TRACK_RADIUS
        angles[ELEVATION] = math.asin(rise) - geometry.BOOM_SLOPE
        rates[ELEVATION] = velocity[ELEVATION] / (BOOM_REACH * math.sqrt(1 - rise**2))
    for leg in range(2):
        hip = drive.hip[leg]
        for link in range(2):
            angles[HIP + 2 * leg + link], rates[HIP + 2 * leg + link] = position[hip + link], velocity[hip + link]
        angles[ROLL + leg] = position[hip - 1] if drive.on_boom else angles[ELEVATION]
        rates[ROLL + leg] = velocity[hip - 1] if drive.on_boom else rates[ELEVATION]
    for gear in range(4):
        angles[GEAR + gear], rates[GEAR + gear] = drive.angle[gear], drive.rate[gear]
    for motor in range(6):
        sensed.effort[GEAR + motor] = drive.applied[motor]
