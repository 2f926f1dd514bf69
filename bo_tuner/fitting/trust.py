"""How much say the simulator has: by how well it matches the traces, and by how its proposals came out."""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.optimize import History
from bo_tuner.optimize.proposal_context import SAME_POINT

EXACT = 1e-3  # a misfit of a signal that is given and not simulated, such as a reference
REACH = 0.45  # at most: a gain with wide bounds then moves about fourfold
CLOSE_MISFIT, GOOD_MISFIT, HOPELESS_MISFIT = 0.04, 0.3, 0.65
AFTER_A_FAILURE, AFTER_A_LOSS, AFTER_A_GAIN = 0.3, 0.55, 1.5
KEPT_PROMISE = 0.25  # the share of a promised gain that must come true
LEAST_TRUST = 0.2


class Lead(NamedTuple):
    """A point that the fitted simulator proposed, and the cost that it had to beat for its promise to hold."""

    point: list[float]
    to_beat: float | None


class Trust(NamedTuple):
    """`record`, `match` and `level` are from 0 to 1."""

    misfit: float
    record: float

    @property
    def match(self) -> float:
        return float(np.clip((HOPELESS_MISFIT - self.misfit) / (HOPELESS_MISFIT - GOOD_MISFIT), 0.0, 1.0))

    @property
    def reach(self) -> float:
        """How far it may lead from the best point, in each stretched coordinate."""
        return float(REACH * self.record * np.sqrt(CLOSE_MISFIT / max(self.misfit, CLOSE_MISFIT)))

    @property
    def level(self) -> float:
        return self.match * self.record

    @property
    def has_say(self) -> bool:
        return self.level >= LEAST_TRUST


def overall_misfit(misfits: Mapping[str, float]) -> float:
    """The mean over the signals, none of which counts as more than 1."""
    return float(np.mean([min(each, 1.0) for each in misfits.values() if each > EXACT] or [0.0]))


def record_of(leads: Sequence[Lead], surprises: int, trials: History) -> float:
    record = 1.0
    for lead in leads:
        ran = trials[(np.abs(trials.points - lead.point).max(axis=1) < SAME_POINT) & ~trials.carried]
        if ran.failed.any():
            record *= AFTER_A_FAILURE if lead.to_beat is not None else AFTER_A_LOSS
        elif len(ran):
            kept = lead.to_beat is None or ran.costs.mean() < lead.to_beat
            record = min(record * (AFTER_A_GAIN if kept else AFTER_A_LOSS), 1.0)
    return record * AFTER_A_LOSS**surprises
