"""The neuromuscular controller (Rai et al. 2019, section 4.4): muscle reflexes in stance, ideal torques in swing."""

import math
from typing import Any

import numpy as np

from bo_tuner.control.muscles import (
    MUSCLE,
    REST,
    Anatomy,
    Attachment,
    build_leg,
    contract,
    joint_pose,
    leg_torque,
    relax,
    unit_length,
)
from bo_tuner.control.policy import Policy
from bo_tuner.core import Array
from bo_tuner.robots.biped7.policies.swing import SWING, swing_torques
from bo_tuner.system.jit import TICK, Record, numbers, per_tick

HIP, KNEE, ANKLE = range(3)
FIRST_HIP = 3  # in the joint state
ANATOMY = {
    "soleus": Anatomy(4000, 6, 0.04, 0.26, [Attachment(ANKLE, 0.05, -10, 0.5, 20)]),
    "tibialis": Anatomy(800, 12, 0.06, 0.24, [Attachment(ANKLE, -0.04, 20, 0.7, -10)]),
    "gastrocnemius": Anatomy(
        1500, 12, 0.05, 0.40, [Attachment(ANKLE, 0.05, -10, 0.7, 20), Attachment(KNEE, 0.05, 15, 0.7, 40)]
    ),
    "vasti": Anatomy(6000, 12, 0.08, 0.23, [Attachment(KNEE, -0.06, 55, 0.7, 15)]),
    "hamstrings": Anatomy(3000, 12, 0.10, 0.31, [Attachment(KNEE, 0.05, 0, 0.7, 0), Attachment(HIP, 0.08, -25, 0.7)]),
    "gluteus": Anatomy(1500, 12, 0.11, 0.13, [Attachment(HIP, 0.10, -30, 0.5)]),
    "hip_flexors": Anatomy(2000, 12, 0.11, 0.10, [Attachment(HIP, -0.10, 0, 0.5)]),
}
SOLEUS, TIBIALIS, GASTROCNEMIUS, VASTI, HAMSTRINGS, GLUTEUS, HIP_FLEXORS = range(len(ANATOMY))

DEFAULTS = {
    "gastrocnemius_gain": 3.95,
    "gluteus_gain": 0.25,
    "hamstrings_gain": 0.17,
    "soleus_gain": 14.2,
    "soleus_inhibits_tibialis": 4.0,
    "tibialis_gain": 3.7,
    "vasti_gain": 2.1,
    "trunk_stiffness": 4.7,  # 1/rad
    "trunk_damping": 0.42,  # s/rad
    "trunk_gluteus_share": 1.53,
    "swing_stiffness": 54.0,  # N m/rad
    "swing_damping": 20.0,  # N m s/rad
    "landing_angle": 1.187,  # rad
    "landing_distance_gain": 0.0035,  # rad/m
    "landing_speed_gain": 0.0408,  # rad s/m
    "clearance_length": 0.72,  # m
    # The paper leaves the rest fixed.
    "knee_guard_gain": 1.0,  # 1/rad
    "leg_rate_bandwidth": 64.0,  # rad/s
    "knee_flex_gain": 8.0,
    "knee_hold_flexing": 10.3,
    "knee_hold_extending": 0.4,
    "leg_stop_gain": 6.7,
    "knee_extend_gain": 577.0,
}

LEAN = math.radians(6)
KNEE_GUARD = math.radians(10)
TIBIALIS_OFFSET = 0.72
VASTI_TONE, TRUNK_TONE = 0.08, 0.05
TRUNK_WEIGHT = 525.0  # N
LOAD_TIME = 0.02  # s
TOUCH = 1.0  # N
CONTACT_HOLD = round(0.02 / TICK)  # ticks, as a foot bounces
SHORT, MEDIUM, LONG = (round(seconds / TICK) for seconds in (0.005, 0.01, 0.02))  # the nerves' delays, in ticks
HISTORY = 2 ** LONG.bit_length()

# What one leg's nerves carry
AFFERENTS = np.dtype(numbers("soleus tibialis gastrocnemius vasti hamstrings gluteus knee_guard lean load down"))
MEMORY = [
    ("muscles", MUSCLE, (2, len(ANATOMY))),
    ("history", AFFERENTS, (HISTORY, 2)),
    ("swing", SWING, (2,)),
    ("load", "f8", (2,)),
    ("held_until", "i8", (2,)),
    ("down", "i8", (2,)),
    ("leading", "i8"),
    ("ticks", "i8"),
]


@per_tick
def tick(gains: Record, memory: Record, sensed: Record, torques: Array) -> None:
    now = memory.ticks
    if now == 0:
        memory.held_until[0] = CONTACT_HOLD
    for leg in range(2):
        _feel(gains, memory, sensed, leg)
        down = _delayed(memory, leg, MEDIUM).down > 0
        if down and not memory.down[leg]:
            memory.leading = leg
        memory.down[leg] = down
    for leg in range(2):
        knee_rate = sensed.velocity[FIRST_HIP + 3 * leg + KNEE]
        swing_torques(gains, memory.swing[leg], sensed, leg, knee_rate, memory.down[leg], memory.down[1 - leg], now)
    for leg in range(2):
        _drive_leg(gains, memory, sensed, leg, torques)
    memory.ticks += 1


@per_tick
def _delayed(memory: Record, leg: int, ticks: int) -> Record:
    return memory.history[max(memory.ticks - ticks, 0) % HISTORY, leg]


@per_tick
def _pose(sensed: Record, leg: int) -> Any:
    hip = FIRST_HIP + 3 * leg
    angles = sensed.position
    return (angles[hip], 0.0, 0.0), joint_pose(angles[hip + KNEE], 1.0), joint_pose(angles[hip + ANKLE], 1.0)


@per_tick
def _feel(gains: Record, memory: Record, sensed: Record, leg: int) -> None:
    muscles, felt = memory.muscles[leg], _delayed(memory, leg, 0)
    if memory.ticks == 0:
        for index in range(len(muscles)):
            relax(muscles[index], unit_length(muscles[index], _pose(sensed, leg)))
    felt.soleus, felt.gastrocnemius = muscles[SOLEUS].force, muscles[GASTROCNEMIUS].force
    felt.tibialis = max(muscles[TIBIALIS].length - TIBIALIS_OFFSET, 0.0)
    felt.vasti, felt.hamstrings, felt.gluteus = muscles[VASTI].force, muscles[HAMSTRINGS].force, muscles[GLUTEUS].force
    knee = FIRST_HIP + 3 * leg + KNEE
    felt.knee_guard = max(KNEE_GUARD - sensed.position[knee], 0.0) if sensed.velocity[knee] < 0 else 0.0
    felt.lean = gains.trunk_stiffness * (sensed.tilt - LEAN) + gains.trunk_damping * sensed.tilt_rate
    memory.load[leg] += TICK / LOAD_TIME * (sensed.sole_force[leg] / TRUNK_WEIGHT - memory.load[leg])
    if sensed.sole_force[leg] > TOUCH:
        memory.held_until[leg] = memory.ticks + CONTACT_HOLD
    felt.load, felt.down = memory.load[leg], memory.ticks < memory.held_until[leg]


@per_tick
def _drive_leg(gains: Record, memory: Record, sensed: Record, leg: int, torques: Array) -> None:
    hip, knee, ankle = _delayed(memory, leg, SHORT), _delayed(memory, leg, MEDIUM), _delayed(memory, leg, LONG)
    # The trailing leg passes from stance to swing as it is unloaded.
    stance = float(memory.down[leg])
    if memory.down[0] and memory.down[1] and leg != memory.leading:
        stance = min(hip.load, 1.0)
    extend = min(hip.load * (TRUNK_TONE + max(hip.lean, 0.0)), 1.0)
    flex = min(hip.load * (TRUNK_TONE + max(-hip.lean, 0.0)), 1.0)
    lift_toe = gains.tibialis_gain * ankle.tibialis
    in_stance = (
        REST + gains.soleus_gain * ankle.soleus,
        REST + lift_toe - gains.soleus_inhibits_tibialis * ankle.soleus,
        REST + gains.gastrocnemius_gain * ankle.gastrocnemius,
        VASTI_TONE + gains.vasti_gain * knee.vasti - gains.knee_guard_gain * knee.knee_guard,
        REST + gains.hamstrings_gain * hip.hamstrings + extend,
        REST + gains.gluteus_gain * hip.gluteus + gains.trunk_gluteus_share * extend,
        flex,
    )
    muscles, pose, swing = memory.muscles[leg], _pose(sensed, leg), memory.swing[leg]
    for index in range(len(muscles)):
        in_swing = REST + lift_toe if index == TIBIALIS else REST
        stimulation = stance * in_stance[index] + (1 - stance) * in_swing
        contract(muscles[index], stimulation, unit_length(muscles[index], pose), TICK)
    reaction = 0.0 if memory.down[1 - leg] else -memory.swing[1 - leg].hip
    torques[3 * leg + HIP] = stance * (leg_torque(muscles, pose, HIP) + reaction) + (1 - stance) * swing.hip
    torques[3 * leg + KNEE] = stance * leg_torque(muscles, pose, KNEE) + (1 - stance) * swing.knee
    torques[3 * leg + ANKLE] = leg_torque(muscles, pose, ANKLE)


def prepare(robot: Any, memory: Record) -> None:
    for muscles in memory["muscles"]:
        build_leg(muscles, list(ANATOMY.values()))


NMC = Policy(
    defaults=DEFAULTS,
    tick=tick,
    memory=MEMORY,
    prepare=prepare,
    motors=("left_hip", "left_knee", "left_ankle", "right_hip", "right_knee", "right_ankle"),
)
