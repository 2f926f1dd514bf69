"""A planar quadrotor with an unknown payload flies to two waypoints in a gust, in a small room."""

import numpy as np

from bo_tuner.bench.plants.physics import STEP, Physics, Run, actuate, clip, low_pass, summary
from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

SENSED = ("x", "z", "tilt", "rate")
EFFORT_WEIGHT = 1.0
SECONDS = 8.0
PARAMETERS = {
    "x_gain": (1.5, 60.0),
    "x_damping": (0.2, 10.0),
    "z_gain": (1.0, 200.0),
    "z_damping": (0.3, 25.0),
    "z_integral": (0.1, 100.0),
    "tilt_gain": (30.0, 2000.0),
    "tilt_damping": (1.0, 50.0),
    "filter_time": (0.002, 0.06),
}
MASS, PAYLOAD, INERTIA, ARM, GRAVITY = 1.0, 0.15, 0.012, 0.17, 9.81
MOST_THRUST = 12.0  # N per rotor
MOST_WANTED_TILT, MOST_TILT, HALF_ROOM, HALF_HEIGHT = 0.6, 1.1, 1.8, 0.8


@compiled
def run(gains: Array, physics: Physics, noise: Array, log: Array) -> Run:
    x_gain, x_damping, z_gain, z_damping, z_integral, tilt_gain, tilt_damping, filter_time = gains
    mass, hover = MASS + PAYLOAD * physics.inertia, MASS * GRAVITY / 2
    x = z = tilt = x_speed = z_speed = rate = seen_rate = integral = squared_error = squared_effort = peak = 0.0
    left = right = 0.0  # thrust beyond hovering
    commands = np.zeros((2, len(noise)))
    for tick in range(len(noise)):
        time = tick * STEP
        x_error, z_error = (1.0 - x, 0.3 - z) if time < 4.0 else (-0.5 - x, -0.2 - z)
        integral += STEP * z_error
        seen_rate = low_pass(seen_rate, rate + 0.15 * physics.noise * noise[tick, 0], filter_time)
        seen_x_speed = x_speed + 0.03 * physics.noise * noise[tick, 1]
        seen_z_speed = z_speed + 0.03 * physics.noise * noise[tick, 2]
        wanted_tilt = clip((x_gain * x_error - x_damping * seen_x_speed) / GRAVITY, MOST_WANTED_TILT)
        lift = MASS * (z_gain * z_error - z_damping * seen_z_speed + z_integral * integral) / 2
        turn = INERTIA * (tilt_gain * (wanted_tilt - tilt) - tilt_damping * seen_rate) / (2 * ARM)
        commands[0, tick] = min(max(lift + turn, -hover), MOST_THRUST - hover)
        commands[1, tick] = min(max(lift - turn, -hover), MOST_THRUST - hover)
        left = actuate(commands[0], tick, left, 0.016, 0.04, physics)
        right = actuate(commands[1], tick, right, 0.016, 0.04, physics)

        thrust, gust = 2 * hover + left + right, 2.0 * physics.disturbance * (2.0 < time < 3.0)
        x_speed += STEP * (thrust * np.sin(tilt) + gust - 0.2 * physics.friction * x_speed) / mass
        z_speed += STEP * ((thrust * np.cos(tilt) - 0.2 * physics.friction * z_speed) / mass - GRAVITY)
        rate += STEP * ARM * (left - right) / (INERTIA * physics.inertia)
        x, z, tilt = x + STEP * x_speed, z + STEP * z_speed, tilt + STEP * rate

        squared_error += x_error**2 + 4 * z_error**2
        squared_effort += (commands[0, tick] ** 2 + commands[1, tick] ** 2) / (2 * hover**2)
        peak = max(peak, abs(tilt) / MOST_TILT, abs(x) / HALF_ROOM, abs(z) / HALF_HEIGHT)
        log[tick] = (x, z, tilt, seen_rate, squared_error, squared_effort, peak)
        if peak >= 1.0:
            break
    return summary(tick + 1, squared_error, squared_effort, peak, EFFORT_WEIGHT)
