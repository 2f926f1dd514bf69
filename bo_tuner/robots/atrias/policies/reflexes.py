"""The VNMC's reflexes. M1 to M10 are the modules of Song and Geyer (2015), wired as in the code for Rai et al."""

import math

import numpy as np

from bo_tuner.system.jit import Record, numbers, per_tick

# For hip flexors, gluteus, hamstrings, rectus, vasti and biceps
Stimulation = tuple[float, float, float, float, float, float]

SWING = np.dtype(
    [
        *[(name, "?") for name in ("cleared", "passed_target", "stopping", "landing")],
        *numbers("target error"),  # of the leg's angle; the error is positive while the leg is behind its target
        *numbers("hip_flexors gluteus hamstrings rectus vasti biceps"),  # what the swing modules add
    ],
    align=True,
)


@per_tick
def reset_swing(swing: Record) -> None:
    swing.cleared = swing.passed_target = swing.stopping = swing.landing = False


@per_tick
def swing_modules(gains: Record, swing: Record, leg: Record, lean: float, airborne: bool) -> None:
    error, rate = swing.error, leg.angle_rate
    swing.cleared = swing.cleared or (airborne and leg.length <= gains.clearance_length)
    if swing.cleared:
        swing.passed_target = swing.passed_target or error <= 0
        swing.stopping = swing.stopping or error <= gains.stop_margin
        swing.landing = swing.landing or (swing.stopping and rate >= -gains.landing_leg_rate)
    # M6 swings the hip.
    swing.hip_flexors = gains.swing_flexor_stiffness * _plus(error) - gains.swing_flexor_damping * _plus(-rate)
    swing.gluteus = gains.swing_gluteus_stiffness * _plus(-error) - gains.swing_gluteus_damping * _plus(rate)
    swing.hamstrings = swing.rectus = swing.vasti = swing.biceps = 0.0
    if not swing.cleared:  # M7 flexes the knee.
        swing.biceps = gains.knee_flex_biceps * _plus(-rate)
    elif not swing.passed_target:  # M8 holds it.
        swing.rectus = gains.knee_hold_rectus * _plus(-leg.knee_rate)
        swing.vasti = gains.knee_hold_vasti_share * _plus(swing.rectus - gains.knee_hold_vasti_threshold)
        # The authors' code has -error here, which is never positive while M8 runs.
        swing.biceps = gains.knee_hold_biceps * _plus(leg.knee_rate) * _plus(leg.knee_rate + rate) * _plus(error)
    if swing.stopping:  # M9 stops the leg.
        swing.hamstrings = gains.stop_hamstrings * _plus(gains.stop_margin - error)
        swing.biceps += gains.stop_biceps_share * _plus(swing.hamstrings - gains.stop_biceps_threshold)
    if swing.landing:  # M10 readies it to land.
        hip_error = _plus(leg.hip - (math.pi / 2 + swing.target - lean))
        swing.hip_flexors += gains.landing_flexor * hip_error
        swing.gluteus += gains.landing_gluteus * hip_error
        swing.vasti += gains.landing_vasti * _plus(math.pi - gains.landing_knee_margin - leg.knee)


@per_tick
def in_swing(gains: Record, swing: Record) -> Stimulation:
    return (
        gains.swing_tone_flexor + swing.hip_flexors,
        gains.swing_tone_gluteus + swing.gluteus,
        gains.swing_tone_hamstrings + swing.hamstrings,
        gains.swing_tone_rectus + swing.rectus,
        gains.swing_tone_vasti + swing.vasti,
        gains.swing_tone_biceps + swing.biceps,
    )


@per_tick
def in_stance(
    gains: Record,
    sensed: Record,
    leg: Record,
    swings: tuple[Record, Record],
    vasti_force: float,
    load: float,
    handed_on: float,
    other_airborne: bool,
) -> Stimulation:
    """`swings` are this leg's and the other's. `handed_on` is the other leg's load if this one trails, else 0."""
    own, other = swings
    # M1 supports the body, and M2 guards the knee.
    overextension = _plus(leg.knee - (math.pi - gains.knee_guard_margin))
    support = 1 - gains.stance_fade_out * handed_on
    vasti = support * (gains.vasti_force_gain * vasti_force - gains.knee_guard_vasti * overextension)
    biceps = support * gains.knee_guard_biceps * overextension
    # M3 balances the trunk, and M4 counters the other leg's swing.
    lean, lean_rate = sensed.tilt - gains.lean_target, sensed.tilt_rate
    flexors = load * _plus(-gains.trunk_flexor_stiffness * lean - gains.trunk_flexor_damping * lean_rate)
    gluteus = load * _plus(gains.trunk_gluteus_stiffness * lean + gains.trunk_gluteus_damping * lean_rate)
    if other_airborne:
        flexors += gains.counter_gluteus * other.gluteus + gains.counter_rectus * other.rectus
        gluteus += gains.counter_flexor * other.hip_flexors + gains.counter_hamstrings * other.hamstrings
    fade_in = gains.swing_fade_in * handed_on
    return (
        gains.stance_tone_flexor + flexors + fade_in * own.hip_flexors,
        gains.stance_tone_gluteus + gluteus + fade_in * own.gluteus,
        gains.stance_tone_hamstrings + gains.trunk_hamstrings_share * gluteus,
        gains.stance_tone_rectus,
        gains.stance_tone_vasti + vasti,
        gains.stance_tone_biceps + biceps + fade_in * own.biceps,
    )


@per_tick
def _plus(value: float) -> float:
    return max(value, 0.0)
