"""Reactive stepping (Rai et al. 2019, section 4.3), with the terms that the first author's code adds to the paper."""

from collections.abc import Callable
from typing import Any

from bo_tuner.control.policy import Policy
from bo_tuner.core import Array
from bo_tuner.robots.atrias.policies import legs
from bo_tuner.robots.atrias.policies.dynamics import GRAVITY, PITCH, TERMS, closed_form_terms, set_links, with_pinocchio
from bo_tuner.robots.atrias.policies.inverse_dynamics import SYSTEM, stance_torques
from bo_tuner.robots.atrias.policies.legs import hold_rolls, touches_down, track_torques
from bo_tuner.robots.atrias.policies.swing import LIFT, REACH_DOWN, Motion, cubic, follow_path
from bo_tuner.system.jit import TICK, Record, numbers, per_tick

DEFAULTS = {
    "speed_gain": 0.1,  # k, s
    "swing_time": 0.3,  # T, s
    "distance_gain": 0.0,  # C
    "pitch_stiffness": 1000.0,  # -Kpt, N/rad
    "pitch_damping": 150.0,  # -Kdt, N s/rad
    "pitch_target": 0.0,  # rad
    "height_target": 0.95,  # m
    "height_stiffness": 3000.0,  # Kpz, N/m
    "height_damping": 300.0,  # Kdz, N s/m
}

LEAST_SUPPORT = 0.2  # of the weight
FRICTION_CONE = 0.5
LONGEST_REACH = 0.45  # m
SHORTEST_STEP = 0.2  # s, as the foot placement counts it
SETTLING_TICKS = 100  # in which nothing counts as a touchdown
SPEED_TICKS = 30  # over which the speed is averaged

MEMORY = [
    ("terms", TERMS),
    ("contact", legs.CONTACT),
    ("torque_loop", legs.TORQUE_LOOP),
    SYSTEM,
    *[(name, "i8") for name in ("ticks", "steps", "stance", "step_ticks")],
    *numbers("last_step_time start_ahead start_height speed_sum"),
    ("speeds", "f8", (SPEED_TICKS,)),
]


@per_tick
def law(gains: Record, memory: Record, sensed: Record, torques: Array) -> None:
    follow_steps(memory, sensed.load)
    step(gains, memory, sensed, sensed.target_speed, torques)


@per_tick
def follow_steps(memory: Record, load: Array) -> None:
    """The legs swap roles when the swing leg lands."""
    swing, terms = 1 - memory.stance, memory.terms
    touches_down(memory.contact, memory.stance, load[memory.stance])
    memory.step_ticks += 1
    landed = touches_down(memory.contact, swing, load[swing]) and memory.ticks >= SETTLING_TICKS
    if landed:
        memory.last_step_time, memory.torque_loop.primed = memory.step_ticks * TICK, False
        memory.stance, swing = swing, memory.stance
        memory.steps += 1
    if landed or memory.ticks == 0:
        memory.step_ticks = 0
        memory.start_ahead = terms.toe[swing, 0] - terms.centre[0]
        memory.start_height = terms.toe[swing, 1] - terms.toe[memory.stance, 1]
    slot = memory.ticks % SPEED_TICKS
    memory.speed_sum += terms.centre_velocity[0] - memory.speeds[slot]
    memory.speeds[slot] = terms.centre_velocity[0]
    memory.ticks += 1


@per_tick
def step(gains: Record, memory: Record, sensed: Record, target_speed: float, torques: Array) -> None:
    terms, stance = memory.terms, memory.stance
    ahead, height = _toe_path(gains, memory, target_speed if memory.steps else 0.0)
    swing_acceleration = follow_path(terms, sensed, 1 - stance, ahead, height, torques)
    force = _ground_force(gains, terms, sensed, stance)
    wanted = stance_torques(terms, memory.system, stance, force, swing_acceleration)
    track_torques(memory.torque_loop, sensed, stance, wanted, torques)
    hold_rolls(sensed, stance, torques)


@per_tick
def _ground_force(gains: Record, terms: Record, sensed: Record, stance: int) -> tuple[float, float]:
    """Holds the height. It points through the centre of mass, but for what rights the torso."""
    x, z = terms.centre[0] - terms.toe[stance, 0], terms.centre[1] - terms.toe[stance, 1]
    weight = terms.mass_matrix[1, 1] * GRAVITY
    lift = gains.height_stiffness * (gains.height_target - z) - gains.height_damping * terms.centre_velocity[1]
    lean = sensed.planar_position[PITCH] - gains.pitch_target
    righting = gains.pitch_stiffness * lean + gains.pitch_damping * sensed.planar_velocity[PITCH]
    load = max(sensed.load[stance], 0.0) * weight
    forward = min(max(righting + load * x / z, -FRICTION_CONE * load), FRICTION_CONE * load)
    return forward, max(weight + lift, LEAST_SUPPORT * weight)


@per_tick
def _toe_path(gains: Record, memory: Record, target_speed: float) -> tuple[Motion, Motion]:
    """Where the swing toe should be: ahead of the centre of mass, and over the stance toe."""
    speed = memory.speed_sum / SPEED_TICKS
    past_toe = memory.terms.centre[0] - memory.terms.toe[memory.stance, 0]
    landing = gains.speed_gain * (speed - target_speed) + gains.distance_gain * past_toe
    landing += 0.5 * speed * max(memory.last_step_time, SHORTEST_STEP)
    landing = min(max(landing, -LONGEST_REACH), LONGEST_REACH)
    time, half = memory.step_ticks * TICK, gains.swing_time / 2
    if memory.steps == 0:  # the leg starts drawn up
        return cubic(memory.start_ahead, landing, time, half), cubic(memory.start_height, REACH_DOWN, time, half)
    height = cubic(memory.start_height, LIFT, time, half) if time < half else cubic(LIFT, REACH_DOWN, time - half, half)
    return cubic(memory.start_ahead, landing, time, gains.swing_time), height


@per_tick
def tick(gains: Record, memory: Record, sensed: Record, torques: Array) -> None:
    closed_form_terms(memory.terms, sensed)
    law(gains, memory, sensed, torques)


def prepare(robot: Any, memory: Record) -> None:
    set_links(robot, memory["terms"])


def live_tick(robot: Any, gains: Record, memory: Record, sensed: Record, torques: Array) -> Callable[[], None]:
    return with_pinocchio(law, memory["terms"], robot, gains, memory, sensed, torques)


REACTIVE = Policy(defaults=DEFAULTS, tick=tick, memory=MEMORY, prepare=prepare, live_tick=live_tick, motors=legs.MOTORS)
