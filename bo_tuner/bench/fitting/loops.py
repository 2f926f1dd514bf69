"""PID loops as tasks. The study names each loop's gains and two signals, and gives no simulator."""

import functools
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from bo_tuner.bench.fitting import servo
from bo_tuner.bench.fitting.servo import Servo
from bo_tuner.bench.fitting.tasks import TracedTask
from bo_tuner.bench.libraries import library
from bo_tuner.core import Array, Parameters, Trace

SCATTER = 0.3  # of the logarithms of a baseline's gains
MEDIOCRE = 1.1  # a baseline costs at least this many times the optimum
SCREENING_SEED = 2**29


class Loop(NamedTuple):
    """`run(gains, seed)` gives the stamps, the reference and the measured value."""

    run: Callable[[Sequence[float], int], Sequence[Array]]
    seconds: float
    bounds: dict[str, tuple[float, float]]  # by p, i and d
    usual: tuple[float, ...]
    limit: Any
    safe: tuple[float, float]  # of the measured value


def _run_servo(plant: Servo, gains: Sequence[float], seed: int) -> Sequence[Array]:
    p, i, d, *_ = *gains, 0.0
    noise = np.random.default_rng(seed).standard_normal(round(plant.seconds / plant.period) + 1)
    return [plant.period * np.arange(len(noise), dtype=float), *servo.run(plant, p, i, d, noise)]


def _run_tank(gains: Sequence[float], seed: int) -> Sequence[Array]:
    problem = library("tunecontrol").make("cascaded_tank", config={"noise": {}})
    problem.setup(run_seed=seed)
    with torch.inference_mode():
        trajectory = problem.evaluate(torch.tensor(gains, dtype=torch.float64))[1]["trajectory"]
    level = trajectory["states"][:, 1].numpy()
    return [trajectory["time"].numpy(), np.full(len(level), problem.config.target), level]


def _joint(**details: Any) -> Loop:
    plant, bounds = Servo(**details), {"p": (1.0, 400.0), "i": (0.1, 400.0), "d": (0.05, 30.0)}
    return Loop(functools.partial(_run_servo, plant), plant.seconds, bounds, (8.0, 2.0, 0.8), plant.limit, (-0.5, 1.5))


_WHEEL = Servo(
    0.01, 4.0, (20.0, 8.0), 0.01, 0.01, viscous=0.01, drag=0.002, sliding=0.1, limit=2.5, lag=0.02, delay=2, noise=0.15
)._replace(senses_speed=True, winds_up=True)
_FLEXURE = _joint(spring=150.0, weight=3.0, senses_load=False)
_FRICTION = _joint(sliding=1.5, weight=2.0, resolution=0.0015, derivative_of_error=True)
# With the least mean cost that `benchmarks/best_known.py` found. The fit was not tuned on the last two.
LOOPS: dict[str, tuple[Sequence[Loop], float]] = {
    "flexure": ([_FLEXURE], 0.1616),
    "backlash": ([_joint(spring=800.0, backlash=0.015, sliding=0.2, viscous=0.3)], 0.1466),
    "friction": ([_FRICTION], 0.1436),
    "saturation": (
        [
            Loop(
                functools.partial(_run_servo, _WHEEL),
                4.0,
                {"p": (0.01, 3.0), "i": (0.01, 10.0)},
                (0.06, 0.08),
                2.5,
                (-10, 35),
            )
        ],
        3.476,
    ),
    "tank": (
        [Loop(_run_tank, 1000.0, {"p": (0.9, 4.5), "i": (0.01, 0.16)}, (1.3, 0.03), [0, None], (0.0, 9.0))],
        0.3448,
    ),
    "delay": ([_joint(period=0.01, delay=3, lag=0.02, weight=4.0, drag=0.05, viscous=0.4, winds_up=True)], 0.1951),
    "two_joints": ([_FLEXURE, _FRICTION], 0.3052),
}


class LoopTask(TracedTask):
    """The cost is the sum of the loops' RMS errors."""

    def __init__(self, name: str, trials: int) -> None:
        self._loops, self.optimum = LOOPS[name]
        numbered = list(enumerate(self._loops))
        study = {
            "parameters": {
                f"{key}{n}": {"min": low, "max": high, "log": True}
                for n, loop in numbered
                for key, (low, high) in loop.bounds.items()
            },
            "trial": {
                "duration": self._loops[0].seconds,
                "fall": {"limits": {f"measured{n}": loop.safe for n, loop in numbered}},
                "cost": " + ".join(f"rms(measured{n} - wanted{n})" for n, _ in numbered),
            },
            "simulation": {
                "pid": [
                    {key: f"{key}{n}" for key in loop.bounds}
                    | {"reference": f"wanted{n}", "measured": f"measured{n}", "limit": loop.limit}
                    for n, loop in numbered
                ]
            },
        }
        super().__init__(name, trials, study)

    def trace(self, seed: int, condition: str | None, parameters: Parameters, noise_seed: int) -> Trace:
        signals: dict[str, Any] = {}
        for n, loop in enumerate(self._loops):
            time, wanted, measured = loop.run([parameters[f"{key}{n}"] for key in loop.bounds], noise_seed + n)
            signals |= {f"wanted{n}": (time, wanted), f"measured{n}": (time, measured)}
        return Trace(signals)

    def baseline(self, seed: int) -> Array:
        """The first random gains near the usual ones that do not fall, and leave something to gain."""
        rng, space = np.random.default_rng([seed, 3]), self.space
        usual = np.concatenate([loop.usual for loop in self._loops])
        while True:
            gains = usual * np.exp(SCATTER * rng.standard_normal(len(usual)))
            point = space.snap(space.encode(dict(zip(space.names, gains, strict=True))))
            outcome = self.plant(seed)(space.decode(point), SCREENING_SEED)
            if outcome.cost and outcome.cost > MEDIOCRE * self.optimum:
                return point
