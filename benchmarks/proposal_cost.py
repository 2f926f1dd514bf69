"""CPU time and memory of a proposal from a large table, and in a long study.

python benchmarks/proposal_cost.py

The table is synthetic: 200,000 rows of 50 parameters and 13 features. Networks are trained for a few steps only,
since a proposal takes the same time whatever their weights.
"""

import resource
import time
from dataclasses import replace
from unittest import mock

import numpy as np

from bo_tuner.bench.bbob_functions import unit_cube
from bo_tuner.bench.markdown import markdown_table
from bo_tuner.bench.methods import make_method
from bo_tuner.config import DUTY_FACTORS, GAIT_SCORE
from bo_tuner.core import Outcome, SimulationTable
from bo_tuner.optimize import Observation, Problem
from bo_tuner.optimize.networks import trainer
from bo_tuner.optimize.registry import STRATEGIES
from bo_tuner.system import cache_folder

ROWS, PARAMETERS, SUMMARIES = 200_000, 50, 13


def synthetic_table() -> SimulationTable:
    points = np.random.default_rng(0).random((ROWS, PARAMETERS))
    distance = np.linalg.norm(points[:, :4] - 0.4, axis=1)
    summaries = {f"summary_{n}": np.sin(3 * points[:, n]) / (distance + 0.1) for n in range(SUMMARIES)}
    gait = {GAIT_SCORE: 1 / (distance + 0.02), **dict(zip(DUTY_FACTORS, points.T[:2], strict=True))}
    fell = distance > 0.3
    return SimulationTable(points, summaries | gait, distance + 100 * fell, fell, tuple(summaries), None, GAIT_SCORE)


def history_from(table: SimulationTable, count: int) -> list[Observation]:
    """Half walks and half falls."""
    assert table.fell is not None
    assert table.cost is not None
    rows = np.column_stack([np.flatnonzero(table.fell == fell)[: count // 2] for fell in (False, True)]).ravel()
    metrics = [{name: 0.9 * values[row] for name, values in table.features.items()} for row in rows]
    return [
        Observation(table.points[r], Outcome.checked(table.cost[r], table.fell[r], m))
        for r, m in zip(rows, metrics, strict=True)
    ]


def main() -> None:
    table, train, rows = synthetic_table(), trainer.train, []

    def briefly(*arguments: object) -> object:
        return train(*arguments[:-1], replace(arguments[-1], steps=50))  # type: ignore[arg-type, type-var]

    with mock.patch.object(trainer, "train", briefly):
        for name in (*STRATEGIES, "botorch"):
            method = make_method(name, Problem(unit_cube(PARAMETERS), table), cache_folder())
            seconds = []
            for count in (50,) if name == "botorch" else (50, 1000):
                history, began = history_from(table, count), time.process_time()
                method.propose(history)
                seconds.append(f"{time.process_time() - began:.3f}")
            rows.append([name, *seconds, ""][:3])
    print(markdown_table(["Strategy", "CPU s after 50 trials", "After 1,000"], rows))
    print(f"\nPeak memory, all in one process: {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1024**2:.2f} GB")


if __name__ == "__main__":
    main()
