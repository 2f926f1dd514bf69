"""The highest steps that the VNMC crosses once CMA-ES has tuned it on them, in the study's box.

python benchmarks/robots/step_height.py

The steps rise by 2 cm whenever some gains walk a whole trial, about two laps of one ring of tiles. Those gains are
then tried on other rings. It ends when a height is not crossed within the budget.
"""

import cma
import numpy as np

from bo_tuner.core import Array
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

RISE = 0.02  # m
EVALUATIONS = 400  # per height
OTHER_RINGS = 10


class Course:
    def __init__(self, height: float, seed: int) -> None:
        self.config = load_study("atrias_vnmc", [f"robot.disturb.terrain={height}", f"optimizer.seed={seed}"])
        self.loop, self._scorer = ClosedLoop(self.config), Scorer(self.config)

    def cost(self, point: Array) -> float:
        """Below 0 for a walk; else 100 less the metres covered."""
        outcome = self._scorer.measure(self.loop.run(self.config.space.decode(point), 0))
        return 100 - outcome.metrics.get("distance", 0.0) if outcome.fell else -1.0


def tune(course: Course, start: Array) -> tuple[Array | None, int]:
    search = cma.CMAEvolutionStrategy(start, 0.1, {"bounds": [0, 1], "seed": 1, "verbose": -9})
    while search.countevals < EVALUATIONS:
        points, costs = search.ask(), []
        for point in points:
            costs.append(course.cost(point))
            if costs[-1] < 0:
                return point, search.countevals + len(costs)
        search.tell(points, costs)
    return None, search.countevals


if __name__ == "__main__":
    level = Course(0.0, 0)
    best = np.clip(level.config.space.encode(level.loop.policy.defaults), 0, 1)
    for rung in range(1, 16):
        height = round(rung * RISE, 2)
        found, evaluations = tune(Course(height, 0), best)
        if found is None:
            print(f"{100 * height:.0f} cm: not crossed in {evaluations} evaluations")
            break
        best = found
        others = sum(Course(height, seed).cost(best) < 0 for seed in range(1, OTHER_RINGS + 1))
        print(
            f"{100 * height:.0f} cm: crossed after {evaluations} evaluations; {others} of {OTHER_RINGS} other rings",
            flush=True,
        )
