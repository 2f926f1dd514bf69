"""What the small plants share: their physical errors, a late and slow actuator, and the result of a run."""

from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array
from bo_tuner.system.jit import compiled

STEP = 0.004  # s
NOISE_CHANNELS = 4
LOGGED = 7  # each tick: the four `SENSED`, the sums of the squared error and effort, and the peak so far


class Physics(NamedTuple):
    """Factors on a plant's nominal constants."""

    inertia: float = 1.0
    strength: float = 1.0  # of the actuators
    delay: float = 1.0
    lag: float = 1.0
    friction: float = 1.0
    noise: float = 1.0
    disturbance: float = 1.0


class Run(NamedTuple):
    """One run of a small plant. `seconds` is how long it lasted."""

    cost: float
    fell: bool
    seconds: float
    error: float  # RMS of the tracked quantity
    effort: float  # RMS of the command, as a share of its limit
    peak: float  # the closest that it came to a limit, as a share of it


@compiled
def actuate(commands: Array, tick: int, output: float, delay: float, lag: float, physics: Physics) -> float:
    """The actuator's next output, from the commands up to `tick`. Its nominal delay and lag are in seconds."""
    ticks = delay * physics.delay / STEP
    late, between = tick - int(ticks), ticks - int(ticks)
    command = (1 - between) * commands[late] + between * commands[late - 1] if late > 0 else commands[0]
    return low_pass(output, physics.strength * command, lag * physics.lag)


@compiled
def low_pass(state: float, value: float, time_constant: float) -> float:
    return state + (value - state) * STEP / (time_constant + STEP)


@compiled
def clip(value: float, limit: float) -> float:
    return min(max(value, -limit), limit)


@compiled
def summary(ticks: int, squared_error: float, squared_effort: float, peak: float, effort_weight: float) -> Run:
    error, effort = np.sqrt(squared_error / ticks), np.sqrt(squared_effort / ticks)
    return Run(error + effort_weight * effort, not peak < 1.0, ticks * STEP, error, effort, min(peak, 1.0))
