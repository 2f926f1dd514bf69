"""The network that predicts trajectory summaries from parameters (Rai section 3.1.2 and appendix A)."""

import numpy as np

from bo_tuner.core import Array, SearchSpace, SimulationTable
from bo_tuner.optimize import coordinates
from bo_tuner.optimize.networks.network import Learnt, Network, learn_once
from bo_tuner.optimize.networks.trainer import BATCH, Schedule, split, train
from bo_tuner.optimize.table_rows import Standardiser, columns
from bo_tuner.system import log

HIDDEN = (512, 128, 32)
EPOCHS = 30
FEWEST_STEPS, MOST_STEPS = 300, 12_000


class TrajectoryNetwork:
    """Its outputs are the table's summaries, standardised."""

    def __init__(self, space: SearchSpace, table: SimulationTable) -> None:
        summaries = columns(table, table.summaries)
        self.standardise = Standardiser(summaries)
        self.targets = self.standardise(summaries)
        steps = int(np.clip(EPOCHS * len(table) / BATCH, FEWEST_STEPS, MOST_STEPS))
        schedule = Schedule(HIDDEN, steps, rate=3e-3, decay=0.05)

        def learn() -> Learnt:
            return _learn(coordinates(space, table.points), self.targets, table.summaries, schedule)

        learnt = learn_once(table, "trajectory", (schedule, table.summaries, space.dimensions), self.targets, learn)
        self.network = Network(learnt, np.float32)
        # Per summary, on rows that it never saw: its mean absolute error over that of guessing the median.
        self.held_out_error = learnt.figures


def _learn(inputs: Array, targets: Array, names: tuple[str, ...], schedule: Schedule) -> Learnt:
    rows, held_out = split(len(inputs))
    arrays = train(
        "Training the trajectory network", inputs, targets, rows, lambda a, b: (a - b).abs().mean(), schedule
    )
    errors = np.abs(Network(Learnt(arrays, {}))(inputs[held_out]) - targets[held_out]).mean(axis=0)
    guessed = np.abs(np.median(targets[rows], axis=0) - targets[held_out]).mean(axis=0)
    shares = dict(zip(names, (errors / np.where(guessed > 0, guessed, 1.0)).tolist(), strict=True))
    log.info(
        "The trajectory network's error on %d held-out rows, as a share of the error of guessing the median: %s",
        len(held_out),
        ", ".join(f"{name} {share:.2f}" for name, share in shares.items()),
    )
    return Learnt(arrays, shares)
