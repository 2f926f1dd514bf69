"""When running a point again teaches more than a new one would."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.gp.standings import Models, Standings
from bo_tuner.optimize.proposal_context import MOST_VISITS

CONFIRMING_SHARE = 0.12  # of the budget, at its end
CONFIRMED = 0.99  # a chance of beating the baseline that needs no more runs
QUIET = 0.02  # a variance of the warped costs up to which outcomes count as repeatable


def repeat(context: ProposalContext, models: Models) -> Array | None:
    """A cost too good to believe runs again at once. Where outcomes vary, the last trials confirm the winner."""
    costs, today = models.costs, context.trials[~context.trials.carried].successes
    if len(context.pending) or context.objective.conditions:
        return None
    lowest = today[today.order[:1]]
    wanted = [point for point in lowest.points[np.isin(lowest.costs, costs.outliers)] if _runs(context, point) == 1]
    if context.remaining <= CONFIRMING_SHARE * context.budget and costs.noise > QUIET:
        wanted += _contested(Standings(models, context.trials))
    for point in wanted:
        if context.inside(point) and _runs(context, point) < MOST_VISITS and not context.shunned(point[None])[0] >= 1:
            return point
    return None


def _contested(standings: Standings) -> list[Array]:
    """The leader and the baseline, whichever is less known first."""
    if not len(standings.points):
        return []
    leader, baseline = standings.leader, standings.baseline
    if (standings.chance_better(leader) or 0.0) >= CONFIRMED:
        return [standings.points[leader]] * int(standings.runs[leader] < 2)
    pair = {leader, leader if baseline is None else baseline}
    return [standings.points[each] for each in sorted(pair, key=lambda each: -standings.deviation[each])]


def _runs(context: ProposalContext, point: Array) -> int:
    return int(np.count_nonzero((context.trials.points == point).all(axis=1) & ~context.trials.carried))
