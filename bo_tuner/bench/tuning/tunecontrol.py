"""Three of the `tunecontrol` package's noisy tasks, in its own bounds. A cost that is not defined is a fall."""

import functools
from typing import Any

import numpy as np
import torch

from bo_tuner.bench.libraries import library
from bo_tuner.bench.tuning.plant import Plant
from bo_tuner.core import Array, Outcome


@functools.cache
def _problem(family: str, **settings: Any) -> Any:
    return library("tunecontrol").make(family, config={"noise": {}, **settings})


def _evaluate(gains: Array, seed: int, family: str, **settings: Any) -> Outcome:
    problem = _problem(family, **settings)
    problem.setup(run_seed=seed)
    with torch.inference_mode():
        cost = problem.evaluate(torch.as_tensor(gains))[0].item()
    return Outcome.checked(cost, not np.isfinite(cost))


def _tanks(objective: str, optimum: float) -> Plant:
    run = functools.partial(_evaluate, family="cascaded_tank", objective=objective)
    return Plant(run, {"kp": (0.9, 4.5), "ki": (0.01, 0.16)}, optimum, mediocre=1.1)


CARTPOLE = Plant(
    functools.partial(_evaluate, family="cartpole", dim=4, objective="lqr"),
    {"position": (-3.4, -2.0), "speed": (-8.0, -4.0), "angle": (-50.0, -30.0), "rate": (-10.0, -2.5)},
    13.2,
    mediocre=1.05,
    fresh_trials=2,
)
TANKS, TANKS_QUADRATIC = _tanks("sse", 15.97), _tanks("quadratic", 5.269)
