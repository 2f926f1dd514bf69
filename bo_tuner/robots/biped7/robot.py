"""The seven-link biped. It needs nothing that a user's own robot cannot have."""

import math
from pathlib import Path

from bo_tuner.config import FallSection, StepsSection
from bo_tuner.robots.robot import Robot
from bo_tuner.system.jit import Record, per_tick

MOTORS = ("left_hip", "left_knee", "left_ankle", "right_hip", "right_knee", "right_ankle")
JOINTS = ("base_x", "base_z", "base_pitch", *MOTORS, "left_sole", "right_sole")
X, Z, PITCH, HIP, SOLE = 0, 1, 2, 3, 9  # a leg's hip is at HIP + 3 * leg, then its knee and ankle

SEGMENT = 0.5  # m, of thigh and shank
WEIGHT = 80 * 9.803  # N
START_DEGREES = dict(zip(("base_pitch", *MOTORS), (6, -5, 5.01, -5, -30, 5.01, 0), strict=True))
START_HEIGHT = 1.01  # m, at which the left foot just touches


@per_tick
def estimate(sensed: Record) -> None:
    """The body's position and speed are the hip's."""
    angles, rates = sensed.position, sensed.velocity
    for leg in range(2):
        thigh = angles[PITCH] + angles[HIP + 3 * leg]
        knee = angles[HIP + 3 * leg + 1]
        length, slant = 2 * SEGMENT * math.cos(knee / 2), thigh + knee / 2
        sensed.length[leg], sensed.slant[leg] = length, slant
        sensed.behind[leg], sensed.drop[leg] = length * math.sin(slant), length * math.cos(slant)
        sensed.sole_force[leg] = sensed.effort[SOLE + leg]
    sensed.x, sensed.speed, sensed.vertical_speed = angles[X], rates[X], rates[Z]
    sensed.tilt, sensed.tilt_rate = angles[PITCH], rates[PITCH]
    # Over the lower ankle, so that it means the same on rough ground.
    sensed.height, sensed.clearance = max(sensed.drop[0], sensed.drop[1]), abs(sensed.drop[0] - sensed.drop[1])
    sensed.left_load, sensed.right_load = sensed.sole_force[0] / WEIGHT, sensed.sole_force[1] / WEIGHT
    squares, power = 0.0, 0.0
    for joint in range(HIP, SOLE):
        squares += sensed.effort[joint] ** 2
        power += max(sensed.effort[joint] * rates[joint], 0.0)
    sensed.torque_squared, sensed.power_per_weight = squares, power / WEIGHT


BIPED7 = Robot(
    urdf=Path(__file__).with_name("biped7.urdf"),
    joints=JOINTS,
    motors=MOTORS,
    touch_links=("left_foot", "right_foot"),
    signal_names=(
        *("x", "height", "tilt", "speed", "vertical_speed", "tilt_rate", "clearance"),
        *("left_load", "right_load", "torque_squared", "power_per_weight"),
    ),
    estimate=estimate,
    # By leg: the line from hip to ankle, as a length and an angle from the vertical and as its two parts
    estimates=[(name, "f8", (2,)) for name in ("length", "slant", "behind", "drop", "sole_force")],
    start_position={"base_z": START_HEIGHT} | {name: math.radians(angle) for name, angle in START_DEGREES.items()},
    start_velocity={"base_x": 1.3},
    torso="trunk",
    damping=(10.0, 10.0, 1.0) * 2,
    policy="nmc",
    fall=FallSection(min_height=0.6, max_tilt=1.0),
    steps=StepsSection(contacts=["left_load", "right_load"], threshold=0.1),
)
