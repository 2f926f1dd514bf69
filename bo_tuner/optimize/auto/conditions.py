"""Which condition `auto` runs a trial under. It searches under the hardest, and takes its leader through the others."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.core.objective import distinct
from bo_tuner.optimize import History, ProposalContext
from bo_tuner.optimize.gp.standings import Models

SHORTEST_BLOCK = 3  # trials
NEW_POINTS_PER_CONDITION = 2.5  # between rounds, for each condition that a round must visit, and for at least two
SPARE_TRIALS = 2  # at the budget's end, in case the leader fails its round
STILL_LEADING = 3  # a round is given up once its point has dropped behind this many
DOUBT = 2.0  # deviations by which a condition may be worse than predicted
RISK_WEIGHT = 4.0  # deviations of the warped costs that a sure fall or breach of a requirement counts as


def present_condition(trials: History) -> int:
    return int(trials.conditions[-1]) if len(trials) else 0


def hardest_condition(trials: History) -> int:
    """That of the last fall, since a point that survives there is likeliest to survive them all."""
    return present_condition(trials[trials.fell])


class ConditionPlan:
    """For one proposal. A round runs a point under the conditions that it lacks, so that no cliff stays unseen."""

    def __init__(self, context: ProposalContext, models: Models) -> None:
        self._context = context
        self._inputs, self._costs, self._falls, self._requirements = models
        self._count, self._present = context.objective.condition_count, present_condition(context.trials)

    def next_in_round(self, leaders: Array) -> tuple[Array, int] | None:
        """One of these points, of which the best come first, and its condition. None if a new point is due."""
        context, trials = self._context, self._context.trials
        if self._count == 1:
            return None
        leaders = leaders[context.inside(leaders) & (context.shunned(leaders) < 1)]
        new_points, others = self._new_points_in_a_row(), self._count - 1
        if context.remaining > others + SPARE_TRIALS and new_points < NEW_POINTS_PER_CONDITION * max(others, 2):
            if new_points:
                return None
            leaders = leaders[:STILL_LEADING][(leaders[:STILL_LEADING] == trials.points[-1]).all(axis=1)]
        for point in leaders:
            lacking = self._by_doubt(point, trials.lacking(point, context.objective))
            lacking = lacking[np.count_nonzero((context.pending == point).all(axis=1)) :]
            if not lacking and context.remaining >= self._count:
                return None
            if len(lacking) <= context.remaining:
                return point, lacking[0] if lacking and self._present not in lacking else self._present
        return None

    def condition_for(self, point: Array) -> int:
        """The present one for a whole block, and then the one that may be worst at this point."""
        recent = self._context.trials.conditions[-SHORTEST_BLOCK:]
        if self._count == 1 or (np.ptp(recent) and self._new_points_in_a_row()):
            return self._present
        return self._by_doubt(point, list(range(self._count)))[0]

    def _new_points_in_a_row(self) -> int:
        points = self._context.trials.points
        return len(points) - 1 - int(np.setdiff1d(np.arange(len(points)), distinct(points)[0]).max(initial=0))

    def _by_doubt(self, point: Array, conditions: list[int]) -> list[int]:
        rows = self._inputs.under_each(point[None])
        mean, deviation = self._costs.predict(rows)
        doubt = DOUBT * deviation + (mean if self._context.objective.over_conditions == "worst" else 0.0)
        doubt -= RISK_WEIGHT * (self._falls.success_chance(rows) if self._falls else 1.0)
        chances = {index: self._requirements.chance(point[None], index)[0] for index in conditions}
        return sorted(conditions, key=lambda index: RISK_WEIGHT * chances[index] - doubt[index])
