"""What ATRIAS's joint state says about its gait. The springs are its only force sensors."""

import math

from bo_tuner.robots.atrias import geometry
from bo_tuner.robots.atrias.geometry import BAR, BOOM_REACH, ELEVATION, GEAR, HIP, PITCH, ROLL, WEIGHT, YAW
from bo_tuner.system.jit import Record, per_tick

ASSUMED_STIFFNESS = 3637.0  # N m/rad: the mean of the real robot's four springs
TOUCHDOWN = 0.3  # body weights
SATURATION = 698.0  # N m

SIGNAL_NAMES = (
    *("x", "height", "tilt", "speed", "vertical_speed", "tilt_rate", "clearance"),
    *("left_load", "right_load", "stance_length", "stop_overrun"),
    *("torque_squared", "power_per_weight", "saturated"),
)
ESTIMATES = (
    # x and z of the boom's mount, pitch, then each leg's hip and knee
    ("planar_position", "f8", (7,)),
    ("planar_velocity", "f8", (7,)),
    ("torso_direction", "f8", (2,)),  # x and z of its downward axis
    ("bar_direction", "f8", (2, 2, 2)),  # by leg, then front and back
    # By leg, then front and back. Gear angles are zero with their bars straight down.
    ("gear_angle", "f8", (2, 2)),
    ("gear_rate", "f8", (2, 2)),
    ("spring_torque", "f8", (2, 2)),
    ("spring_torque_rate", "f8", (2, 2)),
    # By leg
    ("load", "f8", (2,)),  # the vertical ground force, in body weights
    ("axial_force", "f8", (2,)),  # N
    ("length", "f8", (2,)),
    ("drop", "f8", (2,)),  # m from the hip down to the toe
    ("lean_out", "f8", (2,)),  # the leg's roll from the vertical
    ("lean_out_rate", "f8", (2,)),
)


@per_tick
def estimate(sensed: Record) -> None:
    _planar_state(sensed)
    sensed.stop_overrun = 0.0
    for leg in range(2):
        _leg(sensed, leg)
    position, velocity = sensed.planar_position, sensed.planar_velocity
    sine, cosine = math.sin(position[PITCH]), math.cos(position[PITCH])
    sensed.torso_direction[0], sensed.torso_direction[1] = -sine, -cosine
    below_mount = geometry.MOUNT_OVER_HIP - geometry.CENTRE_OVER_HIP
    sensed.x = position[0] - below_mount * sine
    sensed.speed = velocity[0] - below_mount * cosine * velocity[PITCH]
    sensed.vertical_speed = velocity[1] + below_mount * sine * velocity[PITCH]
    # Over the lower toe, so that it means the same on rough ground.
    sensed.height = geometry.CENTRE_OVER_HIP * cosine + max(sensed.drop[0], sensed.drop[1])
    sensed.tilt, sensed.tilt_rate = position[PITCH], velocity[PITCH]
    sensed.left_load, sensed.right_load = sensed.load[0], sensed.load[1]
    stance = 0 if sensed.load[0] >= sensed.load[1] else 1
    both_down = sensed.load[1 - stance] > TOUCHDOWN
    sensed.stance_length = max(sensed.length[0], sensed.length[1]) if both_down else sensed.length[stance]
    sensed.clearance = sensed.drop[stance] - sensed.drop[1 - stance]
    _effort(sensed)


@per_tick
def _planar_state(sensed: Record) -> None:
    angles, rates = sensed.position, sensed.velocity
    slope = angles[ELEVATION] + geometry.BOOM_SLOPE
    sensed.planar_position[0], sensed.planar_velocity[0] = (
        geometry.TRACK_RADIUS * angles[YAW],
        geometry.TRACK_RADIUS * rates[YAW],
    )
    sensed.planar_position[1] = geometry.PIVOT_HEIGHT + BOOM_REACH * math.sin(slope)
    sensed.planar_velocity[1] = BOOM_REACH * math.cos(slope) * rates[ELEVATION]
    for joint in range(PITCH, GEAR):
        sensed.planar_position[joint], sensed.planar_velocity[joint] = angles[joint], rates[joint]


@per_tick
def _leg(sensed: Record, leg: int) -> None:
    angles, rates, first = sensed.position, sensed.velocity, HIP + 2 * leg
    hip, knee = angles[first], angles[first + 1]
    bars = ((hip, rates[first]), (hip + knee, rates[first] + rates[first + 1]))
    for bar in range(2):
        gear = GEAR + 2 * leg + bar
        sensed.gear_angle[leg, bar], sensed.gear_rate[leg, bar] = angles[gear], rates[gear]
        sensed.spring_torque[leg, bar] = ASSUMED_STIFFNESS * (angles[gear] - bars[bar][0])
        sensed.spring_torque_rate[leg, bar] = ASSUMED_STIFFNESS * (rates[gear] - bars[bar][1])
    front, back = sensed.spring_torque[leg, 0], sensed.spring_torque[leg, 1]
    along, across = math.cos(knee / 2), math.sin(knee / 2)
    length, width = 2 * BAR * along, 2 * BAR * across
    slant = angles[PITCH] + hip + knee / 2
    sine, cosine = math.sin(slant), math.cos(slant)
    for bar, side in ((0, -across), (1, across)):
        sensed.bar_direction[leg, bar, 0] = -sine * along - cosine * side
        sensed.bar_direction[leg, bar, 1] = sine * side - cosine * along
    sensed.length[leg], sensed.drop[leg] = length, length * cosine
    sensed.axial_force[leg] = (front - back) / width
    sensed.load[leg] = (sensed.axial_force[leg] * cosine - (front + back) / length * sine) / WEIGHT
    sensed.lean_out[leg] = angles[ROLL + leg] - angles[ELEVATION]
    sensed.lean_out_rate[leg] = rates[ROLL + leg] - rates[ELEVATION]
    for angle, (low, high) in (
        (hip, geometry.HIP_STOPS),
        (knee, geometry.KNEE_STOPS),
        (hip + knee, geometry.BACK_BAR_STOPS),
    ):
        sensed.stop_overrun = max(sensed.stop_overrun, low - angle, angle - high)


@per_tick
def _effort(sensed: Record) -> None:
    """Of the four sagittal motors, which every fidelity has."""
    squares, power, largest = 0.0, 0.0, 0.0
    for gear in range(GEAR, GEAR + 4):
        torque = sensed.effort[gear]
        squares += torque**2
        power += max(torque * sensed.velocity[gear], 0.0)
        largest = max(largest, abs(torque))
    sensed.torque_squared, sensed.power_per_weight, sensed.saturated = squares, power / WEIGHT, largest >= SATURATION
