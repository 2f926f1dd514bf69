"""ATRIAS and its four fidelities."""

import math

import numpy as np

from bo_tuner.config import FallSection, StepsSection
from bo_tuner.core import Array
from bo_tuner.robots.atrias import drives, geometry, signals
from bo_tuner.robots.atrias.geometry import BAR, GEARS, HIP, MOUNT_OVER_HIP, PITCH
from bo_tuner.robots.rig import Rig
from bo_tuner.robots.robot import Robot
from bo_tuner.robots.urdf import Urdf
from bo_tuner.system.jit import new_record

START_LENGTHS = (0.757, 0.557)  # m: at rest on the left leg, with the right one drawn up
SLIDER_MASS = 1e-3  # kg; an engine needs some on every moving link

# What `noisy` draws from. The springs span the four that were measured on the real robot.
NOISY_STIFFNESS = (3343.0, 3905.0)  # N m/rad
NOISY_FRICTION = (80.0, 120.0)  # times the URDF's, which is 1% of the real robot's
NOISY_DELAY = 2  # ticks
# With its IMU broken, the real robot had only the boom's coarse, late sensors. These lags of their rates are no
# measurement: they are set so that as few random gains walk as did on that robot.
NOISY_BOOM_LAG = (0.22, 0.2, 0.1)  # s
NOISY_CENTRE_SHIFT = 0.01  # m, of the torso
# Standard deviations for the boom's joints, and for the others.
POSITION_NOISE = (5e-4, 2e-5)  # rad
VELOCITY_NOISE = (1e-2, 5e-3)  # rad/s


class Atrias(Robot):
    """A `Robot` whose series-elastic drives and boom need a rig of their own."""

    def rig(self, urdf: Urdf, fidelity: str, rng: np.random.Generator) -> Rig:
        drive = new_record(drives.DRIVE)
        drive.on_boom, drive.simple_gears = fidelity != "no_boom", fidelity in ("simple_gears", "no_boom")
        drive.friction, drive.stiffness = urdf.friction(GEARS[0]), drives.STIFFNESS
        drive.gear_limit, drive.roll_limit = urdf.effort_limit(GEARS[0]), urdf.effort_limit(geometry.ROLLS[0])
        for name in GEARS:
            urdf.weld(name)
        if not drive.on_boom:
            geometry.remove_boom(urdf, SLIDER_MASS, SLIDER_MASS)
        moving, start = urdf.moving_joints, _start(drive.on_boom)
        drive.hip = [moving.index(name) for name in ("left_hip", "right_hip")]
        position = np.array([start.get(name, 0.0) for name in moving])
        rig = Rig(urdf, position, np.zeros(len(moving)), drive, drives.actuate, drives.read, delay=1)
        rig.contact_time, rig.track_radius = 0.005, geometry.TRACK_RADIUS if drive.on_boom else None
        if fidelity == "noisy":
            self._add_errors(rig, rng)
        # The stance leg's springs start wound up, so that they carry the robot.
        preload = geometry.WEIGHT * BAR * math.sin(start["left_knee"] / 2)
        bars = [start[name] * sign for name in ("left_knee", "right_knee") for sign in (-0.5, 0.5)]
        drive.angle = bars + np.array([preload, -preload, 0.0, 0.0]) / drive.stiffness
        return rig

    def _add_errors(self, rig: Rig, rng: np.random.Generator) -> None:
        for link in rig.urdf.links_with_mass:
            rig.urdf.scale_link(link, *rng.uniform(1 - self.link_error, 1 + self.link_error, 2))
        rig.urdf.shift_centre("torso", rng.uniform(-NOISY_CENTRE_SHIFT, NOISY_CENTRE_SHIFT))
        rig.drive.stiffness = rng.uniform(*NOISY_STIFFNESS, 4)
        rig.drive.friction *= rng.uniform(*NOISY_FRICTION)
        rig.delay, rig.drive.boom_lag = NOISY_DELAY, NOISY_BOOM_LAG
        counts = (len(geometry.BOOM), len(self.joints) - len(geometry.BOOM))
        rig.noise = np.concatenate([np.repeat(POSITION_NOISE, counts), np.repeat(VELOCITY_NOISE, counts)])

    def planar_urdf(self) -> str:
        """The nominal model in the sagittal plane, with which policies compute."""
        urdf = Urdf(self.urdf)
        geometry.remove_boom(urdf, 0.0, geometry.BOOM_ALLOWANCE)
        return urdf.text

    def stick_figure(self, position: Array) -> list[Array]:
        """The torso and both four-bars, with the boom's circle unrolled."""
        sensed = self.new_sensed()
        sensed.position = position
        self.estimate(sensed)
        planar = sensed.planar_position
        hip = planar[:2] + MOUNT_OVER_HIP * _down(planar[PITCH])
        lines = [np.array([hip, hip - 0.75 * _down(planar[PITCH])])]
        for angle, knee in planar[HIP:].reshape(2, 2):
            front, back = BAR * _down(planar[PITCH] + angle), BAR * _down(planar[PITCH] + angle + knee)
            lines += [np.array([hip, hip + front, hip + front + back])]
            lines += [np.array([hip, hip + 0.8 * back, hip + 0.8 * back + front])]
        return lines


def _down(angle: float) -> Array:
    return np.array([-math.sin(angle), -math.cos(angle)])


def _start(on_boom: bool) -> dict[str, float]:
    """Upright, with both legs vertical and the left toe just touching."""
    start: dict[str, float] = {}
    for side, length in zip(("left", "right"), START_LENGTHS, strict=True):
        bend = math.acos(length / (2 * BAR))
        start |= {f"{side}_hip": -bend, f"{side}_knee": 2 * bend}
    hip_height = START_LENGTHS[0] + geometry.TOE_RADIUS
    if not on_boom:
        return start | {"boom_elevation": hip_height + MOUNT_OVER_HIP}
    out = geometry.BOOM_REACH * math.cos(geometry.BOOM_SLOPE)
    up = geometry.BOOM_REACH * math.sin(geometry.BOOM_SLOPE) - MOUNT_OVER_HIP
    elevation = math.asin((hip_height - geometry.PIVOT_HEIGHT) / math.hypot(out, up)) - math.atan2(up, out)
    return start | dict.fromkeys(("boom_elevation", *geometry.ROLLS), elevation)


ATRIAS = Atrias(
    urdf=geometry.URDF,
    joints=geometry.JOINTS,
    motors=geometry.MOTORS,
    signal_names=signals.SIGNAL_NAMES,
    estimate=signals.estimate,
    estimates=signals.ESTIMATES,
    torso="torso",
    damping=(150.0, 150.0, 150.0, 150.0, 40.0, 40.0),
    policy="reactive",
    fall=FallSection(
        min_height=0.7,
        max_tilt=1.047,
        limits={"speed": (-2.0, 2.0), "stance_length": (None, 0.937), "stop_overrun": (None, 0.087)},
    ),
    steps=StepsSection(contacts=["left_load", "right_load"], threshold=0.5),
    link_error=0.05,
    fidelities=("full", "simple_gears", "no_boom", "noisy"),
)
