"""What both ATRIAS policies do with a leg: tell whether it is down, track a spring torque, and hold its roll."""

import math

import numpy as np

from bo_tuner.core import Array
from bo_tuner.system.jit import TICK, Record, per_tick

MOTORS = ("left_front_motor", "left_back_motor", "right_front_motor", "right_back_motor", "left_roll", "right_roll")

# Loads, in body weights
TOUCHDOWN = 0.3
BEARING = 0.5
UNLOADED = 0.1

TORQUE_GAIN = 10.0
TORQUE_RATE_GAIN = 0.186  # s
FILTER_FREQUENCY = 2 * math.pi * 80.0  # rad/s, of the wanted torque's derivative
FILTER_DAMPING = math.sqrt(0.5)

ROLL_LEVER = 0.1831 * 0.693  # m: the leg's offset, times the share of the weight that is not its own housing
ROLL_STIFFNESS = 1000.0  # N m/rad
ROLL_DAMPING = 41.8  # N m s/rad

CONTACT = np.dtype([("down", "i8", (2,)), ("bore_weight", "i8", (2,))])
TORQUE_LOOP = np.dtype([("primed", "?"), ("wanted", "f8", (2,)), ("wanted_rate", "f8", (2,))], align=True)


@per_tick
def touches_down(contact: Record, leg: int, load: float) -> bool:
    """Follow one leg's load. True on the tick at which it lands."""
    if not contact.down[leg]:
        contact.down[leg], contact.bore_weight[leg] = load > TOUCHDOWN, False
        return load > TOUCHDOWN
    if load > BEARING:
        contact.bore_weight[leg] = True
    elif load < (TOUCHDOWN if contact.bore_weight[leg] else UNLOADED):
        contact.down[leg] = False
    return False


@per_tick
def track_torques(loop: Record, sensed: Record, leg: int, wanted: tuple[float, float], torques: Array) -> None:
    """Motor torques that wind the leg's springs to `wanted`. Clear `loop.primed` when the leg changes."""
    for bar in range(2):
        if not loop.primed:
            loop.wanted[bar], loop.wanted_rate[bar] = wanted[bar], 0.0
        pull = FILTER_FREQUENCY * (wanted[bar] - loop.wanted[bar]) - 2 * FILTER_DAMPING * loop.wanted_rate[bar]
        loop.wanted_rate[bar] += TICK * FILTER_FREQUENCY * pull
        loop.wanted[bar] += TICK * loop.wanted_rate[bar]
        measured = sensed.spring_torque[leg, bar]
        rate_error = loop.wanted_rate[bar] - sensed.spring_torque_rate[leg, bar]
        torques[2 * leg + bar] = measured + TORQUE_GAIN * (wanted[bar] - measured) + TORQUE_RATE_GAIN * rate_error
    loop.primed = True


@per_tick
def hold_rolls(sensed: Record, stance: int, torques: Array) -> None:
    """The stance hip carries its load without pushing sideways, and the swing leg hangs vertically."""
    swing = 1 - stance
    torques[4 + stance] = (2 * stance - 1) * ROLL_LEVER * sensed.axial_force[stance]
    torques[4 + swing] = -ROLL_STIFFNESS * sensed.lean_out[swing] - ROLL_DAMPING * sensed.lean_out_rate[swing]
