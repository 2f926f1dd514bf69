"""A two-link arm with elastic joints follows a curve. It trips on a large error or an overloaded spring."""

import numpy as np

from bo_tuner.bench.plants.physics import STEP, Physics, Run, actuate, clip, low_pass, summary
from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

SENSED = ("shoulder_spring", "elbow_spring", "shoulder_rate", "elbow_rate")
EFFORT_WEIGHT = 0.1
SECONDS = 6.0
_PER_JOINT = {
    "stiffness": (20.0, 1500.0),
    "damping": (0.3, 30.0),
    "integral": (1.0, 1000.0),
    "torque_gain": (0.05, 3.0),
    "gravity_share": (0.3, 2.0),
    "filter_time": (0.001, 0.03),
}
PARAMETERS = {f"{joint}_{name}": bounds for joint in ("shoulder", "elbow") for name, bounds in _PER_JOINT.items()}
LINK_MASS, PAYLOAD, LENGTH, GRAVITY = 2.0, 1.5, 0.4, 9.81  # the masses lie at the links' ends
ROTOR_INERTIA, SPRING = 0.4, 500.0
MOST_TORQUE, MOST_SPRING_TORQUE, MOST_ERROR = 80.0, 55.0, 0.3


@compiled
def run(gains: Array, physics: Physics, noise: Array, log: Array) -> Run:
    link, link_rate, motor, motor_rate, torque, seen_rate, integral = np.zeros((7, 2))
    commands, spring = np.zeros((2, len(noise))), np.zeros(2)
    squared_error = squared_effort = peak = 0.0
    for tick in range(len(noise)):
        time = tick * STEP
        modelled = _gravity(link, LINK_MASS + PAYLOAD)
        for joint in range(2):
            stiffness, damping, integral_gain, torque_gain, gravity_share, filter_time = gains[6 * joint :][:6]
            pace = 2.0 + joint
            error = 0.5 * (1 - np.cos(pace * time)) - link[joint]
            integral[joint] += STEP * error
            measured_rate = motor_rate[joint] + 0.08 * physics.noise * noise[tick, joint]
            seen_rate[joint] = low_pass(seen_rate[joint], measured_rate, filter_time)
            spring[joint] = SPRING * (motor[joint] - link[joint]) + 0.5 * (motor_rate[joint] - link_rate[joint])
            wanted = stiffness * (error + link[joint] - motor[joint]) + integral_gain * integral[joint]
            wanted += damping * (0.5 * pace * np.sin(pace * time) - seen_rate[joint]) + gravity_share * modelled[joint]
            commands[joint, tick] = clip(wanted + torque_gain * (wanted - spring[joint]), MOST_TORQUE)
            torque[joint] = actuate(commands[joint], tick, torque[joint], 0.008, 0.008, physics)

            friction = physics.friction * (motor_rate[joint] + 1.5 * np.tanh(motor_rate[joint] / 0.05))
            motor_rate[joint] += STEP * (torque[joint] - spring[joint] - friction) / (ROTOR_INERTIA * physics.inertia)
            motor[joint] += STEP * motor_rate[joint]
            squared_error += error**2
            squared_effort += (commands[joint, tick] / MOST_TORQUE) ** 2 / 2
            peak = max(peak, abs(error) / MOST_ERROR, abs(spring[joint]) / MOST_SPRING_TORQUE)
        spring[1] -= 5.0 * physics.disturbance * (3.0 < time < 3.2)
        _move_links(link, link_rate, spring, LINK_MASS + PAYLOAD * physics.inertia)
        log[tick] = (spring[0], spring[1], seen_rate[0], seen_rate[1], squared_error, squared_effort, peak)
        if peak >= 1.0:
            break
    return summary(tick + 1, squared_error, squared_effort, peak, EFFORT_WEIGHT)


@compiled
def _gravity(link: Array, tip_mass: float) -> tuple[float, float]:
    """Angles count from hanging straight down."""
    elbow = tip_mass * GRAVITY * LENGTH * np.sin(link[0] + link[1])
    return elbow + (LINK_MASS + tip_mass) * GRAVITY * LENGTH * np.sin(link[0]), elbow


@compiled
def _move_links(link: Array, rate: Array, torque: Array, tip_mass: float) -> None:
    outer = tip_mass * LENGTH**2
    coupling, swirl = outer * (1 + np.cos(link[1])), outer * np.sin(link[1])
    inner = LINK_MASS * LENGTH**2 + 2 * coupling
    gravity = _gravity(link, tip_mass)
    shoulder = torque[0] - gravity[0] + swirl * rate[1] * (2 * rate[0] + rate[1])
    elbow = torque[1] - gravity[1] - swirl * rate[0] ** 2
    determinant = inner * outer - coupling**2
    rate[0] += STEP * (outer * shoulder - coupling * elbow) / determinant
    rate[1] += STEP * (inner * elbow - coupling * shoulder) / determinant
    link[0] += STEP * rate[0]
    link[1] += STEP * rate[1]
