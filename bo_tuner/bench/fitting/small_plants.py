"""The small plants, each with a simulator function whose unknowns cover only some of its errors."""

import numpy as np

from bo_tuner.bench.fitting.tasks import TracedTask
from bo_tuner.bench.plants.physics import Physics
from bo_tuner.bench.plants.tasks import PLANTS, SIMULATORS, physics_of_run, trace_plant
from bo_tuner.core import Array, Parameters, Trace

ROWS, ROLLOUTS = 4096, 700
RANGES = {
    "inertia": (0.6, 1.3),
    "strength": (0.8, 1.2),
    "delay": (0.0, 3.0),
    "lag": (0.2, 3.0),
    "friction": (0.0, 3.0),
    "noise": (0.0, 3.0),
}
# What is not among them stays as in the biased simulator: none has the pushes and gusts.
UNKNOWNS = {
    "biased": tuple(RANGES),
    "lacking": ("inertia", "strength"),  # with no delay, friction or noise, and too little lag
    "misleading": tuple(RANGES),  # it runs each point's mirror image in the box
}


def rollout(parameters: Parameters, seed: int) -> Trace:
    plant, gains = PLANTS[parameters["plant"]], _gains(parameters)
    if parameters["simulator"] == "misleading":
        gains = np.prod(list(plant.PARAMETERS.values()), axis=1) / gains
    physics = SIMULATORS["biased"]._replace(**{name: parameters[name] for name in RANGES if name in parameters})
    return trace_plant(plant, gains, physics, seed)


def _gains(parameters: Parameters) -> Array:
    return np.array([parameters[name] for name in PLANTS[parameters["plant"]].PARAMETERS])


class FittedPlantTask(TracedTask):
    """`simulator` is one of UNKNOWNS."""

    def __init__(self, plant: str, simulator: str, trials: int) -> None:
        module = PLANTS[plant]
        gains = {name: {"min": low, "max": high, "log": True} for name, (low, high) in module.PARAMETERS.items()}
        study = {
            "parameters": gains | {"plant": plant, "simulator": simulator},
            "trial": {
                "duration": module.SECONDS,
                "fall": {"limits": {"peak": [None, 0.9999]}},
                "metrics": {"rms_error": "rms(error)", "rms_effort": "rms(effort)", "highest": "max(peak)"},
                "cost": f"rms_error + {module.EFFORT_WEIGHT} * rms_effort",
            },
            "simulation": {
                "function": f"{__name__}:rollout",
                "features": ["seconds", "rms_error", "rms_effort", "highest"],
                "samples": ROWS,
                "rollouts": ROLLOUTS,
                "unknowns": {
                    name: dict(zip(("min", "max"), RANGES[name], strict=True)) for name in UNKNOWNS[simulator]
                },
            },
        }
        super().__init__(f"{plant}_{simulator}", trials, study)

    def trace(self, seed: int, condition: str | None, parameters: Parameters, noise_seed: int) -> Trace:
        return trace_plant(PLANTS[parameters["plant"]], _gains(parameters), physics_of_run(seed, Physics()), noise_seed)
