"""A pole on a cart, moved along a short rail and pushed. It falls at 0.5 rad or at the rail's end."""

import numpy as np

from bo_tuner.bench.plants.physics import STEP, Physics, Run, actuate, clip, low_pass, summary
from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

SENSED = ("position", "angle", "speed", "rate")
EFFORT_WEIGHT = 1.0
SECONDS = 8.0
PARAMETERS = {
    "position_gain": (2.0, 200.0),
    "speed_gain": (2.0, 150.0),
    "angle_gain": (8.0, 250.0),
    "rate_gain": (1.0, 40.0),
    "filter_time": (0.002, 0.1),
}
CART_MASS, POLE_MASS, POLE_LENGTH, GRAVITY = 1.0, 0.3, 0.5, 9.81
MOST_FORCE, MOST_ANGLE, RAIL = 25.0, 0.5, 1.0


@compiled
def run(gains: Array, physics: Physics, noise: Array, log: Array) -> Run:
    position_gain, speed_gain, angle_gain, rate_gain, filter_time = gains
    cart_mass = CART_MASS * physics.inertia
    x = speed = angle = rate = force = seen_speed = seen_rate = squared_error = squared_effort = peak = 0.0
    commands = np.zeros(len(noise))
    for tick in range(len(noise)):
        time = tick * STEP
        error = x - (0.4 if time < 4.0 else -0.1)
        seen_speed = low_pass(seen_speed, speed + 0.05 * physics.noise * noise[tick, 0], filter_time)
        seen_rate = low_pass(seen_rate, rate + 0.1 * physics.noise * noise[tick, 1], filter_time)
        wanted = position_gain * error + speed_gain * seen_speed + angle_gain * angle + rate_gain * seen_rate
        commands[tick] = clip(wanted, MOST_FORCE)
        force = actuate(commands, tick, force, 0.016, 0.02, physics)

        sin, cos = np.sin(angle), np.cos(angle)
        net = force - physics.friction * (speed + 0.3 * np.tanh(speed / 0.02))
        acceleration = (net + POLE_MASS * sin * (POLE_LENGTH * rate**2 - GRAVITY * cos)) / (
            cart_mass + POLE_MASS * sin**2
        )
        push = 4.0 * physics.disturbance * (2.5 < time < 2.6)
        rate += STEP * ((GRAVITY * sin - acceleration * cos) / POLE_LENGTH + push)
        speed += STEP * acceleration
        x, angle = x + STEP * speed, angle + STEP * rate

        squared_error += error**2
        squared_effort += (commands[tick] / MOST_FORCE) ** 2
        peak = max(peak, abs(angle) / MOST_ANGLE, abs(x) / RAIL)
        log[tick] = (x, angle, seen_speed, seen_rate, squared_error, squared_effort, peak)
        if peak >= 1.0:
            break
    return summary(tick + 1, squared_error, squared_effort, peak, EFFORT_WEIGHT)
