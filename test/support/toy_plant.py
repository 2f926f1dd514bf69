"""A plant in closed form for testing strategies: it walks inside a ball, and best near that ball's edge."""

import functools

import numpy as np

from bo_tuner.core import Dimension, Outcome, SearchSpace, SimulationTable
from bo_tuner.optimize.strategy import Observation

MIXED = SearchSpace(
    (
        Dimension("gain", -1.0, 3.0),
        Dimension("rate", 0.01, 100.0, log=True),
        Dimension("window", 3, 9, whole=True),
        Dimension("mode", 0, 2, whole=True, choices=("soft", "firm", "stiff")),
    ),
    {},
)
CENTRE, RADIUS, OPTIMUM = (0.25, 0.7), 0.2, (0.32, 0.75)


def cube(dimensions):
    return SearchSpace(tuple(Dimension(f"x{index}", 0.0, 1.0) for index in range(dimensions)), {})


def outcomes(points, centre=CENTRE):
    """The cost, whether it fell, and the features. Only the first two coordinates decide the fall."""
    distance = np.linalg.norm(points[..., :2] - centre, axis=-1)
    fell = distance > RADIUS
    walking = 1 + 10 * ((points[..., :2] - OPTIMUM) ** 2).sum(-1) + 0.2 * ((points[..., 2:] - 0.2) ** 2).sum(-1)
    features = {
        "gait_score": np.where(fell, 1 - distance, 60 - 100 * distance),
        "seconds": np.minimum(RADIUS / (distance + 1e-9), 1.0),
        "duty_left": points[..., 0],
        "duty_right": points[..., 1],
    }
    return np.where(fell, 100 - features["seconds"], walking), fell, features


def observed(point, cost, fell=False, metrics=None):
    return Observation(point, Outcome.checked(cost, fell, metrics or {}))


def bowl(point):
    return observed(point, ((point - 0.3) ** 2).sum())


def trial(point):
    cost, fell, features = outcomes(point)
    return observed(point, cost, fell, features)


@functools.cache
def table(space_name="mixed", centre=CENTRE, rows=400):
    space = MIXED if space_name == "mixed" else cube(space_name)
    points = space.snap(np.random.default_rng(0).random((rows, len(space))))
    cost, fell, features = outcomes(points, centre)
    return SimulationTable(points, features, cost, fell, ("seconds", "gait_score"), steadiness="gait_score")


def run(strategy, trials, plant=trial):
    history = []
    for _ in range(trials):
        history.append(plant(strategy.propose(history).point))
    return history
