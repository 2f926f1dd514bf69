"""ATRIAS's joints, and how its boom maps to the sagittal plane."""

import math
from pathlib import Path

import numpy as np

from bo_tuner.robots.urdf import Urdf, part, set_position

URDF = Path(__file__).with_name("atrias.urdf")

BOOM = ("boom_yaw", "boom_elevation", "boom_pitch")
ROLLS = ("left_roll", "right_roll")
LINKS = ("left_hip", "left_knee", "right_hip", "right_knee")
GEARS = ("left_front_motor", "left_back_motor", "right_front_motor", "right_back_motor")
JOINTS = (*BOOM, *LINKS, *GEARS, *ROLLS)
MOTORS = (*GEARS, *ROLLS)
# Places in JOINTS. A leg's hip is at HIP + 2 * leg, with its knee next; likewise its front and back gears.
YAW, ELEVATION, PITCH, HIP, GEAR, ROLL = 0, 1, 2, 3, 7, 11

BAR = 0.5  # m
TOE_RADIUS = 0.02  # m
MOUNT_OVER_HIP = 0.3176  # m; the boom holds the torso here
CENTRE_OVER_HIP = 0.193  # m, of the centre of mass
PIVOT_HEIGHT = 1.019  # m
BOOM_REACH = math.hypot(2.0249, 0.2301)  # m from the pivot to the mount
BOOM_SLOPE = math.atan2(0.2301, 2.0249)  # rad, of that line when the torso is upright
TRACK_RADIUS = 2.04  # m
BOOM_ALLOWANCE = 3.745  # kg that the controller's model carries in place of the boom
WEIGHT = 66.336 * 9.803  # N, with that allowance
BACK_BAR_STOPS = (math.radians(135 - 180), math.radians(287.5 - 180))  # of hip + knee
HIP_STOPS = (math.radians(72.5 - 180), math.radians(225 - 180))
KNEE_STOPS = (math.radians(25.5), math.radians(160))


def remove_boom(urdf: Urdf, slider_mass: float, carried_mass: float) -> None:
    """Make the robot planar: the boom's first two joints slide along x and z, and the hips no longer roll."""
    slides = (("boom_yaw", "1 0 0", "boom_shaft", slider_mass), ("boom_elevation", "0 0 1", "boom_tube", carried_mass))
    for name, axis, link, mass in slides:
        joint, inertial = urdf.joint(name), part(urdf.link(link), "inertial")
        joint.set("type", "prismatic")
        part(joint, "axis").set("xyz", axis)
        part(joint, "limit").attrib = {"lower": "-1e6", "upper": "1e6", "effort": "1e6", "velocity": "1e6"}
        part(inertial, "mass").set("value", str(mass))
        set_position(inertial, np.zeros(3))
    for name in BOOM:
        set_position(urdf.joint(name), np.zeros(3))
    for name in MOTORS:
        urdf.weld(name)
