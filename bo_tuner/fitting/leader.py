"""The point that steps start from, and how far it is from the limits that a simulator cannot see."""

from collections.abc import Collection, Mapping
from dataclasses import replace

import numpy as np

from bo_tuner.config import TrialSection
from bo_tuner.core import Array
from bo_tuner.core.outcome import MARGIN_PREFIX
from bo_tuner.measure.monitor_state import signal_limits
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.coordinates import WIDEST_SPAN

ALIKE = 0.01  # a share of the cost that does not count, and as much again for each fall
AMPLE_ROOM = 0.4  # of the most that any trial has left to a limit
SPENT_ROOM = 0.6
SHORTEST_REACH = 0.02


def leader_of(context: ProposalContext) -> Array | None:
    """The best point that has not fallen, unless it came close to a limit and another is nearly as good."""
    trials = context.trials[~context.trials.carried]
    if trials.fell.all():
        return None
    points = trials.by_point(context.objective, lambda points: np.full((len(points), 1), np.nan))
    broke = np.asarray((points.excess > 0).any(axis=1))
    order = replace(points, unfit=broke).order
    if points.fell[order[0]]:
        return None
    lowest = points.costs[order[0]]
    slack = ALIKE * (1 + np.count_nonzero(trials.fell)) * abs(lowest)
    alike = order[(points.costs[order] <= lowest + slack) & (broke[order] == broke[order[0]])]
    with np.errstate(all="ignore"):
        rooms = np.nan_to_num(points.margins[alike] / np.fmax.reduce(trials.margins), nan=1.0)
    best = points.points[alike[np.argmax(np.minimum(rooms.min(axis=1, initial=1.0), AMPLE_ROOM))]]
    return best if context.inside(best) else context.allowed(best)


def blind_reach(rules: TrialSection, metrics: Mapping[str, float], unseen: Collection[str]) -> float:
    """The stretched step that would spend a share of the room left, if what is `unseen` grew as the gains do."""
    sides = [(each.limit, -each.excess(metrics)) for each in rules.requirements if each.metric in unseen]
    for signal, limits in signal_limits(rules).items():
        names = (f"{MARGIN_PREFIX}{side}_{signal}" for side in ("below", "above"))
        sides += [
            (limit, metrics.get(name, np.inf)) for name, limit in zip(names, limits, strict=True) if name in unseen
        ]
    if any(room < 0 for _, room in sides):
        return 0.0
    growths = [SPENT_ROOM * room / (abs(limit) - room) for limit, room in sides if abs(limit) > room]
    return max(float(np.log1p(min(growths, default=np.inf))) / WIDEST_SPAN, SHORTEST_REACH)
