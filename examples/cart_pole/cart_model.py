"""The cart's simulator and its cost. The cost function scores simulated and live traces alike."""

import numpy as np
from physics import PERIOD, CartPole

from bo_tuner import Trace

SECONDS = 3.0


def rollout(parameters: dict[str, float], seed: int) -> Trace:
    mass = np.random.default_rng(seed).uniform(0.9, 1.1)
    plant = CartPole(cart_mass=mass, pole_mass=0.2, pole_length=0.5, motor_lag=0.02)
    gains = [parameters[f"gains[{index}]"] for index in range(4)]
    time, samples = np.arange(0.0, SECONDS + PERIOD, PERIOD), []
    for _ in time:
        samples.append((plant.position, plant.lean))
        plant.step(gains)
    position, lean = np.transpose(samples)
    return Trace.from_arrays(time, position=position, lean=lean)


def cost(trace: Trace) -> dict[str, float]:
    lean, position = (float(np.sqrt(np.mean(trace[name].values ** 2))) for name in ("lean", "position"))
    return {"cost": 3 * lean + position, "lean_rms": lean, "position_rms": position}
