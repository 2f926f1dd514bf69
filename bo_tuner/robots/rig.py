"""One simulated specimen of a robot, for any physics engine: its bodies, drives, sensors and ground."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

import numpy as np

from bo_tuner.core import Array
from bo_tuner.robots.terrain import Tile
from bo_tuner.robots.urdf import Urdf
from bo_tuner.system.jit import Record, new_record, per_tick

GROUND_FRICTION = 0.9
LARGEST_STATE = 1e6
GRAVITY = 9.803  # m/s^2


@dataclass
class Rig:
    """Arrays that face the engine follow `urdf.moving_joints`; those that face the controller, `Robot.joints`."""

    urdf: Urdf
    start_position: Array
    start_velocity: Array
    drive: Record  # what lies between the motors' commands and the engine's joints, in its starting state
    actuate: Callable[[Record, Array, Array, Array, Array], None]  # (drive, position, velocity, torques, forces)
    read: Callable[[Record, Array, Array, Array, Record], None]  # (drive, position, velocity, touch, sensed)
    touch_links: Sequence[str] = ()
    delay: int = 0  # ticks from a command to its torque
    noise: Array = field(default_factory=lambda: np.zeros(0))  # standard deviations: positions, then velocities
    contact_time: float = 0.01  # s; the time constant of MuJoCo's contacts
    track_radius: float | None = None  # m, of a boom's circle
    tiles: Sequence[Tile] = ()


def direct_rig(
    urdf: Urdf, joints: Sequence[str], motors: Sequence[str], start: tuple[Array, Array], touch_links: Sequence[str]
) -> Rig:
    """Motors that act on their joints, within the URDF's effort limits. `joints` ends with a name per touch link."""
    moving = urdf.moving_joints
    place, limit = ("i8", (len(motors),)), ("f8", (len(motors),))
    drive = new_record(
        [("source", "i8", (len(moving),)), ("driven", *place), ("limit", *limit), ("applied", "f8", (len(moving),))]
    )
    drive.source = [moving.index(name) for name in joints[: len(moving)]]
    drive.driven = [moving.index(name) for name in motors]
    drive.limit = [urdf.effort_limit(name) for name in motors]
    return Rig(urdf, *start, drive, _actuate_directly, _read_directly, touch_links)


@per_tick
def _actuate_directly(drive: Record, position: Array, velocity: Array, torques: Array, forces: Array) -> None:
    for motor in range(len(torques)):
        joint, limit = drive.driven[motor], drive.limit[motor]
        forces[joint] = drive.applied[joint] = min(max(torques[motor], -limit), limit)


@per_tick
def _read_directly(drive: Record, position: Array, velocity: Array, touch: Array, sensed: Record) -> None:
    for joint in range(len(position)):
        source = drive.source[joint]
        sensed.position[joint], sensed.velocity[joint] = position[source], velocity[source]
        sensed.effort[joint] = drive.applied[source]
    for link in range(len(touch)):
        joint = len(position) + link
        sensed.position[joint], sensed.velocity[joint], sensed.effort[joint] = 0.0, 0.0, touch[link]


@per_tick
def add_noise(readings: Array, noise: Array, seed: int, tick: int) -> None:
    """Uniform noise, as rounding gives. It is a hash (SplitMix64), so a tick reads the same however often."""
    counter = np.uint64(seed) * np.uint64(0xD1342543DE82EF95) + np.uint64(tick * len(noise))
    for index in range(len(noise)):
        bits = (counter + np.uint64(index + 1)) * np.uint64(0x9E3779B97F4A7C15)
        bits = (bits ^ (bits >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
        bits = (bits ^ (bits >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
        readings[index] += noise[index] * np.sqrt(12.0) * ((bits >> np.uint64(11)) / 2.0**53 - 0.5)


@per_tick
def delay_torques(line: Array, tick: int, torques: Array) -> None:
    """Swap the new torques for those of `len(line)` ticks ago."""
    if len(line):
        slot = tick % len(line)
        for motor in range(len(torques)):
            line[slot, motor], torques[motor] = torques[motor], line[slot, motor]


@per_tick
def diverged(position: Array, velocity: Array, torques: Array) -> bool:
    """If so, the state becomes NaN, which is a fall. Do not step it: an engine may abort the process."""
    size = 0.0
    for joint in range(len(position)):
        size += abs(position[joint]) + abs(velocity[joint])
    for motor in range(len(torques)):
        size += 0.0 * torques[motor]
    if size < LARGEST_STATE:
        return False
    for joint in range(len(position)):
        position[joint] = velocity[joint] = np.nan
    return True
