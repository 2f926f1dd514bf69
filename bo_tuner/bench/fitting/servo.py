"""A motor and its load under a sampled PID controller. Little of it has the form that `simulation.pid` fits."""

from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

SUBSTEPS = 20


class Servo(NamedTuple):
    """In SI units. With no `spring`, the motor and the load are one body."""

    period: float = 0.004
    seconds: float = 3.0
    references: tuple[float, float] = (0.8, 0.3)  # for each half of the trial
    motor: float = 0.05  # inertias
    load: float = 0.15
    spring: float = 0.0
    backlash: float = 0.0
    viscous: float = 0.1
    drag: float = 0.0  # quadratic
    sliding: float = 0.0  # friction. It is 1.6 times as high at rest
    weight: float = 0.0
    limit: float = 25.0
    lag: float = 0.01
    delay: int = 1  # periods
    noise: float = 0.0005
    resolution: float = 1e-9
    senses_load: bool = True
    senses_speed: bool = False
    derivative_of_error: bool = False
    derivative_filter: float = 0.008
    winds_up: bool = False


@compiled
def run(servo: Servo, p: float, i: float, d: float, noise: Array) -> Array:
    """The reference and the measured value at each period."""
    log, commands, step = np.empty((2, len(noise))), np.zeros(len(noise)), servo.period / SUBSTEPS
    motor = load = motor_speed = load_speed = torque = integral = slope = last = 0.0
    for tick in range(len(noise)):
        reference = servo.references[int(2 * tick >= len(noise))]
        true = motor_speed if servo.senses_speed else load if servo.senses_load else motor
        measured = np.round((true + servo.noise * noise[tick]) / servo.resolution) * servo.resolution
        differenced = reference * servo.derivative_of_error - measured
        slope += ((differenced - last) / servo.period - slope) * servo.period / (servo.derivative_filter + servo.period)
        last, wanted = differenced, p * (reference - measured) + i * integral + d * slope
        commands[tick] = min(max(wanted, -servo.limit), servo.limit)
        if servo.winds_up or commands[tick] == wanted:
            integral += servo.period * (reference - measured)
        log[:, tick] = reference, measured
        for _ in range(SUBSTEPS):
            torque += ((commands[tick - servo.delay] if tick >= servo.delay else 0.0) - torque) * step / servo.lag
            twist = np.sign(motor - load) * max(abs(motor - load) - servo.backlash, 0.0)
            coupling = servo.spring * (twist + 0.002 * (motor_speed - load_speed) * (twist != 0))
            gravity = servo.weight * np.sin(load)
            inertia = servo.motor if servo.spring else servo.motor + servo.load
            drive = torque - motor_speed * (servo.viscous + servo.drag * abs(motor_speed))
            free = motor_speed + step * (drive - (coupling if servo.spring else gravity)) / inertia
            friction = servo.sliding * (1 + 0.6 * np.exp(-((motor_speed / 0.1) ** 2)))
            motor_speed = np.sign(free) * max(abs(free) - step * friction / inertia, 0.0)
            load_speed = load_speed + step * (coupling - gravity) / servo.load if servo.spring else motor_speed
            motor, load = motor + step * motor_speed, load + step * load_speed
    return log
