from pathlib import Path

import numba

from bo_tuner.control.policy import Policy
from bo_tuner.robots.robot import Robot


@numba.njit
def estimate(sensed):
    sensed.x, sensed.speed = sensed.position[0], sensed.velocity[0]
    sensed.tilt = sensed.position[1]


@numba.njit
def balance(gains, memory, sensed, torques):
    memory.drift += 0.001 * (sensed.speed - sensed.target_speed)
    torques[0] = gains.tilt_gain * sensed.tilt + gains.rate_gain * sensed.velocity[1]
    torques[0] += gains.speed_gain * (sensed.speed - sensed.target_speed) + gains.drift_gain * memory.drift


ROBOT = Robot(
    urdf=Path(__file__).with_name("pole.urdf"),
    joints=["rail", "hinge"],
    motors=["rail"],
    signal_names=["x", "speed", "tilt"],
    estimate=estimate,
    start_position={"hinge": 0.05},
)
POLICY = Policy(
    defaults={"tilt_gain": 60.0, "rate_gain": 12.0, "speed_gain": 4.0, "drift_gain": 1.0},
    tick=balance,
    memory=[("drift", "f8")],
)
