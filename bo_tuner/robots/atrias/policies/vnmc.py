"""The virtual neuromuscular controller (Rai et al. 2019, section 4.5).

It cannot start from rest, so reactive stepping takes the first steps.
"""

from collections.abc import Callable
from typing import Any

import numpy as np

from bo_tuner.control.muscles import MUSCLE, build_leg, contract, relax, unit_length
from bo_tuner.control.policy import Policy
from bo_tuner.core import Array
from bo_tuner.robots.atrias.policies import legs, reactive, reflexes
from bo_tuner.robots.atrias.policies.dynamics import closed_form_terms, with_pinocchio
from bo_tuner.robots.atrias.policies.legs import hold_rolls, track_torques
from bo_tuner.robots.atrias.policies.reactive import follow_steps, step
from bo_tuner.robots.atrias.policies.reflexes import in_stance, in_swing, reset_swing, swing_modules
from bo_tuner.robots.atrias.policies.virtual_leg import ANATOMY, KNEE_SPREAD, VASTI, VIRTUAL_LEG, bar_torques, place
from bo_tuner.robots.atrias.policies.vnmc_gains import DEFAULTS
from bo_tuner.system.jit import TICK, Record, per_tick

HAND_OVER_SPEED = 0.6  # m/s, the target of reactive stepping
LEAD_IN_TICKS = round(2.44 / TICK)  # then the muscles wake, still with no effect
WAKING_TICKS = round(0.05 / TICK)  # then they take over at the next touchdown
LOAD_TIME = 0.01  # s; the swing leg rings on its springs, which would count as touchdowns
VASTI_DELAY = round(0.01 / TICK)  # ticks

MEMORY = [
    ("stepping", np.dtype(reactive.MEMORY, align=True)),
    ("stepping_gains", np.dtype([(name, "f8") for name in reactive.DEFAULTS])),
    ("handed_over", "?"),
    ("load", "f8", (2,)),
    ("legs", VIRTUAL_LEG, (2,)),
    ("swing", reflexes.SWING, (2,)),
    ("muscles", MUSCLE, (2, len(ANATOMY))),
    ("vasti_forces", "f8", (2, VASTI_DELAY)),
]


@per_tick
def law(gains: Record, memory: Record, sensed: Record, torques: Array) -> None:
    stepping = memory.stepping
    for leg in range(2):
        memory.load[leg] += TICK / LOAD_TIME * (sensed.load[leg] - memory.load[leg])
    awake_ticks = stepping.ticks - LEAD_IN_TICKS
    follow_steps(stepping, memory.load)
    memory.handed_over = memory.handed_over or (awake_ticks >= WAKING_TICKS and stepping.step_ticks == 0)
    if awake_ticks >= 0:
        _run_muscles(gains, memory, sensed, awake_ticks, torques)
    if not memory.handed_over:
        step(memory.stepping_gains, stepping, sensed, HAND_OVER_SPEED, torques)


@per_tick
def _run_muscles(gains: Record, memory: Record, sensed: Record, awake_ticks: int, torques: Array) -> None:
    stepping = memory.stepping
    poses = (place(memory.legs[0], sensed, 0), place(memory.legs[1], sensed, 1))
    standing, trailing = _assign_roles(gains, memory, sensed)
    for leg in range(2):
        muscles, virtual, slot = memory.muscles[leg], memory.legs[leg], awake_ticks % VASTI_DELAY
        if standing[leg]:
            swings, vasti_force = (memory.swing[leg], memory.swing[1 - leg]), memory.vasti_forces[leg, slot]
            handed_on, alone = sensed.load[1 - leg] if leg == trailing else 0.0, not stepping.contact.down[1 - leg]
            stimulation = in_stance(gains, sensed, virtual, swings, vasti_force, sensed.load[leg], handed_on, alone)
        else:
            stimulation = in_swing(gains, memory.swing[leg])
        for index in range(len(muscles)):
            length = unit_length(muscles[index], poses[leg])
            if awake_ticks == 0:
                relax(muscles[index], length)
            contract(muscles[index], stimulation[index], length, TICK)
        memory.vasti_forces[leg, slot] = muscles[VASTI].force
        if memory.handed_over:
            wanted = bar_torques(virtual, muscles, poses[leg])
            if leg == stepping.stance:
                track_torques(stepping.torque_loop, sensed, leg, wanted, torques)
            else:  # the torque loop would chatter on a leg in the air
                torques[2 * leg], torques[2 * leg + 1] = wanted
    hold_rolls(sensed, stepping.stance, torques)


@per_tick
def _assign_roles(gains: Record, memory: Record, sensed: Record) -> tuple[tuple[bool, bool], int]:
    """Whether each leg runs the stance reflexes, and which trails in double support (-1 outside it)."""
    terms, down = memory.stepping.terms, memory.stepping.contact.down
    hip_x = sensed.planar_position[0] + terms.torso.length * sensed.torso_direction[0]
    for leg in range(2):
        swing = memory.swing[leg]
        swing.target = gains.landing_angle - gains.landing_distance_gain * (hip_x - terms.toe[1 - leg, 0])
        swing.target -= gains.landing_speed_gain * terms.centre_velocity[0]
        swing.error = memory.legs[leg].angle - swing.target
    further = 0 if abs(memory.swing[0].error) > abs(memory.swing[1].error) else 1
    trailing = further if down[0] and down[1] else -1
    standing = (down[0] != 0, down[1] != 0) if down[0] or down[1] else (further == 1, further == 0)
    for leg in range(2):
        if standing[leg] and leg != trailing:
            reset_swing(memory.swing[leg])
        swing_modules(gains, memory.swing[leg], memory.legs[leg], sensed.tilt, not standing[leg])
    return standing, trailing


@per_tick
def tick(gains: Record, memory: Record, sensed: Record, torques: Array) -> None:
    closed_form_terms(memory.stepping.terms, sensed)
    law(gains, memory, sensed, torques)


def prepare(robot: Any, memory: Record) -> None:
    reactive.prepare(robot, memory["stepping"])
    memory["stepping_gains"] = tuple(reactive.DEFAULTS.values())
    for muscles in memory["muscles"]:
        build_leg(muscles, list(ANATOMY.values()), KNEE_SPREAD)


def live_tick(robot: Any, gains: Record, memory: Record, sensed: Record, torques: Array) -> Callable[[], None]:
    return with_pinocchio(law, memory["stepping"]["terms"], robot, gains, memory, sensed, torques)


VNMC = Policy(
    defaults=DEFAULTS,
    tick=tick,
    memory=MEMORY,
    prepare=prepare,
    live_tick=live_tick,
    motors=legs.MOTORS,
    lead_in=LEAD_IN_TICKS * TICK,
)
