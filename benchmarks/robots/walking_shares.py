"""The share of random points that walk: on the trials' plant, on the study's simulator, and how far they overlap.

python benchmarks/robots/walking_shares.py STUDY POINTS [KEY=VALUE...]

The points take turns over 32 plants, of seeds 0 to 31. `simulation=null` leaves the simulator out.
"""

import sys

import numpy as np
from numpy.typing import NDArray
from scipy.stats import binomtest, qmc

from bo_tuner.config import StudyConfig
from bo_tuner.measure.scorer import Scorer
from bo_tuner.simulation.closed_loop import ClosedLoop
from bo_tuner.study.preflight import load_study

PLANTS = 32


def walkers(config: StudyConfig, count: int, fidelity: str | None) -> NDArray[np.bool_]:
    points, scorer = qmc.Sobol(len(config.space), seed=0).random(count), Scorer(config)
    walked = np.zeros(count, bool)
    for seed, rows in enumerate(np.array_split(np.arange(count), PLANTS)):
        loop = ClosedLoop(config.replace(optimizer=config.optimizer.replace(seed=seed)), fidelity=fidelity)
        for row in rows:
            walked[row] = not scorer.measure(loop.run(config.space.decode(points[row]), row)).fell
    return walked


def share(walked: NDArray[np.bool_]) -> str:
    low, high = binomtest(int(walked.sum()), len(walked)).proportion_ci()
    return f"{walked.mean():.2%} (95%: {low:.2%} to {high:.2%})"


if __name__ == "__main__":
    study, count = load_study(sys.argv[1], sys.argv[3:]), int(sys.argv[2])
    assert study.robot
    on_plant = walkers(study, count, None)
    print(f"{' '.join(sys.argv[1:])}\n  trials on {study.robot.fidelity}: {share(on_plant)}", flush=True)
    if study.simulation:
        simulated = walkers(study, count, study.simulation.fidelity)
        overlap = (on_plant & simulated).sum() / max((on_plant | simulated).sum(), 1)
        print(f"  simulator {study.simulation.fidelity}: {share(simulated)}\n  overlap: {overlap:.2f}")
