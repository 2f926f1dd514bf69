"""JSBSim's Cessna 172 under an autopilot, which climbs and turns in turbulence. A steep bank or pitch is a fall."""

import math
from pathlib import Path
from typing import Any

import numpy as np

from bo_tuner.bench.libraries import library
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome

USUAL = {
    "height_gain": 0.1,
    "climb_gain": 0.05,
    "pitch_gain": 1.5,
    "pitch_damping": 0.5,
    "heading_gain": 0.7,
    "roll_gain": 1.0,
    "roll_damping": 0.2,
    "yaw_damping": 0.3,
}
STEP, STEPS_PER_COMMAND, COMMANDS = 1 / 60, 6, 250
START = {"ic/h-sl-ft": 3000.0, "ic/vc-kts": 100.0, "ic/psi-true-deg": 180.0, "ic/gamma-deg": 0.0}
TURBULENCE = {"turb-type": 3, "turbulence/milspec/windspeed_at_20ft_AGL-fps": 20, "turbulence/milspec/severity": 2}
HUNDRED_FEET, CLIMB, TURN = 100.0, 0.6, 0.6  # the climb is in hundreds of feet, and the turn in rad
MOST_ROLL, MOST_PITCH = 0.8, 0.35
EFFORT_WEIGHT = 1.0
READINGS = (
    *("position/h-sl-ft", "velocities/h-dot-fps"),
    *("attitude/theta-rad", "attitude/phi-rad", "attitude/psi-rad"),
    *("velocities/p-rad_sec", "velocities/q-rad_sec", "velocities/r-rad_sec"),
)
SURFACES = ("fcs/elevator-cmd-norm", "fcs/aileron-cmd-norm", "fcs/rudder-cmd-norm")


def _trimmed(seed: int) -> Any:
    """A new one each time, so that no trial inherits anything from the last."""
    jsbsim = library("jsbsim")
    jsbsim.FGJSBBase().debug_lvl = 0
    plane = jsbsim.FGFDMExec(str(Path(jsbsim.__file__).parent))
    plane.load_model("c172p")
    plane.set_dt(STEP)
    for name, value in START.items():
        plane[name] = value
    plane.run_ic()
    plane["propulsion/set-running"] = -1
    plane.do_trim(1)
    plane["simulation/randomseed"] = seed % 2**31
    for name, value in TURBULENCE.items():
        plane[f"atmosphere/{name}"] = value
    return plane


def fly(gains: Array, seed: int) -> Outcome:
    height_gain, climb_gain, pitch_gain, pitch_damping, heading_gain, roll_gain, roll_damping, yaw_damping = gains
    plane, squares, rolled, pitched = _trimmed(seed), np.zeros(2), 0.0, 0.0
    level, commands = plane["attitude/theta-rad"], np.zeros(3)
    for _ in range(COMMANDS):
        height, climb, pitch, roll, heading, roll_rate, pitch_rate, yaw_rate = (plane[name] for name in READINGS)
        below, aside = CLIMB - (height - START["ic/h-sl-ft"]) / HUNDRED_FEET, math.pi + TURN - heading
        # The surfaces get the last command, which is a tenth of a second old.
        for name, command in zip(SURFACES, commands, strict=True):
            plane[name] = command
        wanted_pitch = level + height_gain * below - climb_gain * climb / 10
        elevator = pitch_gain * (pitch - wanted_pitch) + pitch_damping * pitch_rate
        aileron = roll_gain * (heading_gain * aside - roll) - roll_damping * roll_rate
        commands = np.clip([elevator, aileron, yaw_damping * yaw_rate], -1.0, 1.0)
        for _ in range(STEPS_PER_COMMAND):
            plane.run()
        squares += below**2 + aside**2, commands @ commands
        rolled, pitched = max(rolled, abs(roll)), max(pitched, abs(pitch))
        if not (rolled < MOST_ROLL and pitched < MOST_PITCH):
            return Outcome.checked(None, True)
    error, effort = np.sqrt(squares / COMMANDS)
    margins = {"margin_roll": MOST_ROLL - rolled, "margin_pitch": MOST_PITCH - pitched}
    return Outcome.checked(error + EFFORT_WEIGHT * effort, False, margins)


CESSNA = Plant(fly, dict.fromkeys(USUAL, (0.0, 10.0)), 0.4089, tuple(USUAL.values()))
