"""The swing leg's ideal hip and knee torques: the law of Desai and Geyer, as in Thatte's model.

The leg angle is that of the line from hip to ankle. It is 90 degrees when vertical, and smaller ahead.
"""

import math

import numpy as np

from bo_tuner.system.jit import TICK, Record, numbers, per_tick

FLEX, HOLD, STOP, EXTEND = range(4)  # each of the last two joins those before it, but for FLEX
STOP_MARGIN = math.radians(8)
STOP_RATE = 10.0  # rad/s
STILL_TICKS = round(0.1 / TICK)  # at the start, in which the leg angle's rate is taken as zero

SWING = np.dtype([("phase", "i8"), *numbers("filtered_angle hip knee")])


@per_tick
def swing_torques(
    gains: Record, swing: Record, sensed: Record, leg: int, knee_rate: float, down: bool, other_down: bool, tick: int
) -> None:
    """Sets `swing.hip` and `swing.knee`."""
    angle, length = math.pi / 2 + sensed.slant[leg], sensed.length[leg]
    if tick == 0:
        swing.filtered_angle, swing.phase = angle, HOLD
    rate = gains.leg_rate_bandwidth * (angle - swing.filtered_angle)
    swing.filtered_angle += TICK * rate
    if tick < STILL_TICKS:
        rate = 0.0
    target = gains.landing_angle - gains.landing_distance_gain * sensed.behind[1 - leg]
    target -= gains.landing_speed_gain * sensed.speed
    past_margin = target + STOP_MARGIN - angle

    if down:
        swing.phase = FLEX
    elif swing.phase == FLEX and length < gains.clearance_length and other_down:
        swing.phase = HOLD
    elif swing.phase == HOLD and past_margin > 0:
        swing.phase = STOP
    elif swing.phase == STOP and rate >= 0:
        swing.phase = EXTEND

    knee, stop = 0.0, 0.0
    if swing.phase == FLEX:
        knee = gains.knee_flex_gain * max(-rate, 0.0)
    elif knee_rate >= 0:
        knee = -gains.knee_hold_flexing * knee_rate
    elif knee_rate < rate:
        knee = max(-gains.knee_hold_extending * knee_rate * (angle - target) * (rate - knee_rate), 0.0)
    if swing.phase >= STOP:
        stop = gains.leg_stop_gain * max(past_margin, 0.0) * max(1 - rate / STOP_RATE, 0.0)
    extend = gains.knee_extend_gain * (1 - length) if swing.phase == EXTEND else 0.0
    swing.knee = knee + stop - extend
    swing.hip = gains.swing_stiffness * (target - angle) - gains.swing_damping * rate + 2 * (stop - extend)
