"""A PID controller on a low-order plant, compiled."""

import math
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array
from bo_tuner.system.jit import compiled


class Plant(NamedTuple):
    """In the units of the loop's own signals, and seconds. With the details in which controllers differ."""

    order: float  # 2: the command accelerates what is measured. 1: it drives its rate, as in a velocity loop
    gain: float
    damping: float
    stiffness: float
    friction: float
    bias: float
    start_rate: float  # of what is measured
    lag: float
    delay: float
    resonance: float  # rad/s
    flexure: float  # the resonance's weight. -1 where the sensor is beyond it
    backlash: float
    derivative_of_reference: float  # 1 for the error's, 0 for the measured value's alone
    derivative_filter: float
    anti_windup: float  # 1 if the integral rests while the command is at its limit
    integral_scale: float
    noise: float


RESONANCE_DAMPING = 0.08  # a ratio


@compiled
def respond(
    plant: Plant, gains: Array, low: float, high: float, start: float, step: float, reference: Array, noise: Array
) -> Array:
    """The measured value and the command at each step of the reference, from the value `start`."""
    p, i, d = gains
    response = np.empty((2, len(reference)))
    late, between = int(plant.delay / step), plant.delay / step % 1
    uptake, smoothing = step / (plant.lag + step), step / (plant.derivative_filter + step)
    turn, fading = plant.resonance * step, math.exp(-RESONANCE_DAMPING * plant.resonance * step)
    cos, sin = fading * math.cos(turn), fading * math.sin(turn)
    rate, force = plant.start_rate, plant.start_rate / plant.gain * (plant.order == 1)
    moved = bend = bend_rate = seen = integral = slope = last = 0.0
    for tick in range(len(reference)):
        measured = start + seen + plant.noise * noise[tick]
        error = reference[tick] - measured
        differenced = plant.derivative_of_reference * (reference[tick] - start) - (measured - start)
        slope, last = slope + smoothing * ((differenced - last) / step - slope), differenced
        wanted = p * error + i * plant.integral_scale * integral + d * slope
        command = min(max(wanted, low), high)
        integral += step * error * (1.0 if command == wanted else 1.0 - plant.anti_windup)
        response[0, tick], response[1, tick] = measured, command

        arrived = 0.0
        if tick >= late:
            arrived = (1 - between) * response[1, tick - late] + between * (
                response[1, tick - late - 1] if tick > late else 0.0
            )
        force += uptake * (arrived - force)
        push = plant.gain * force + plant.bias
        if plant.order == 1:
            free = start + moved + step * push
            speed = math.copysign(max(abs(free) - step * plant.friction, 0.0), free)
            moved = (speed - start) / (1 + step * plant.damping)
        else:
            free = rate + step * (push - plant.stiffness * moved)
            rate = math.copysign(max(abs(free) - step * plant.friction, 0.0), free) / (1 + step * plant.damping)
            moved += step * rate
        held = plant.gain * force / plant.resonance**2
        bend, bend_rate = held + cos * (bend - held) + sin * bend_rate, cos * bend_rate - sin * (bend - held)
        flexed = plant.flexure * (plant.resonance * bend_rate if plant.order == 1 else bend)
        seen = min(max(seen, moved + flexed - plant.backlash), moved + flexed + plant.backlash)
    return response
