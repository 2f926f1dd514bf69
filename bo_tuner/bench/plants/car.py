"""A car with saturating tyres drives a slalom. It is to be quick and accurate, and crashes off the road."""

import numpy as np

from bo_tuner.bench.plants.physics import STEP, Physics, Run, actuate, clip, summary
from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

SENSED = ("offset", "heading", "yaw_rate", "speed")
EFFORT_WEIGHT = 0.5
SECONDS = 12.0
PARAMETERS = {
    "offset_gain": (0.03, 3.0),
    "heading_gain": (0.03, 4.0),
    "yaw_damping": (0.003, 1.0),
    "feedforward": (0.3, 3.0),
    "preview_time": (0.02, 1.0),
    "top_speed": (10.0, 30.0),
    "cornering": (3.0, 14.0),
}
MASS, YAW_INERTIA, HALF_BASE, GRAVITY = 1200.0, 1800.0, 1.3, 9.81
GRIP, FRONT_STIFFNESS, REAR_STIFFNESS = 0.85, 9.0, 11.0  # the stiffnesses are per rad, as shares of the grip
MOST_STEER, HALF_ROAD, MOST_SLIP, FASTEST = 0.5, 1.2, 0.3, 30.0


@compiled
def run(gains: Array, physics: Physics, noise: Array, log: Array) -> Run:
    offset_gain, heading_gain, yaw_damping, feedforward, preview_time, top_speed, cornering = gains
    speed, grip = 12.0, GRIP * MASS * GRAVITY / 2
    distance = offset = heading = sideways = yaw_rate = steer = squared_error = squared_effort = peak = 0.0
    commands = np.zeros(len(noise))
    for tick in range(len(noise)):
        ahead = _curvature(distance + preview_time * speed)
        seen_offset = offset + 0.03 * physics.noise * noise[tick, 0]
        seen_heading = heading + 0.005 * physics.noise * noise[tick, 1]
        wanted = feedforward * 2 * HALF_BASE * ahead - offset_gain * seen_offset - heading_gain * seen_heading
        commands[tick] = clip(wanted - yaw_damping * (yaw_rate - speed * ahead), MOST_STEER)
        steer = actuate(commands, tick, steer, 0.06, 0.08, physics)
        bend = max(abs(_curvature(distance + 0.6 * speed)), 1e-4)
        speed += STEP * clip(2.0 * (min(top_speed, np.sqrt(cornering / bend)) - speed), 4.0)

        front = grip * np.tanh(FRONT_STIFFNESS * (steer - (sideways + HALF_BASE * yaw_rate) / speed))
        rear = grip * np.tanh(REAR_STIFFNESS * (HALF_BASE * yaw_rate - sideways) / speed)
        wind = 1500.0 * physics.disturbance * (5.0 < tick * STEP < 6.0)
        sideways += STEP * ((front + rear + wind) / (MASS * physics.inertia) - speed * yaw_rate)
        yaw_rate += STEP * HALF_BASE * (front - rear) / (YAW_INERTIA * physics.inertia)
        heading += STEP * (yaw_rate - speed * _curvature(distance))
        offset += STEP * (speed * np.sin(heading) + sideways * np.cos(heading))
        distance += STEP * speed

        squared_error += 0.25 * offset**2 + (1 - speed / FASTEST) ** 2
        squared_effort += (commands[tick] / MOST_STEER) ** 2
        peak = max(peak, abs(offset) / HALF_ROAD, abs(sideways) / speed / MOST_SLIP)
        log[tick] = (seen_offset, seen_heading, yaw_rate, speed, squared_error, squared_effort, peak)
        if peak >= 1.0:
            break
    return summary(tick + 1, squared_error, squared_effort, peak, EFFORT_WEIGHT)


@compiled
def _curvature(distance: float) -> float:
    return 0.02 * np.sin(distance / 16.0)
