"""Which condition `auto` runs a trial under. They come in blocks, and the last trials complete the leader."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.core.objective import distinct
from bo_tuner.optimize import History, ProposalContext
from bo_tuner.optimize.gp import CostModel, FallModel, ModelInputs, RequirementModel

SHORTEST_BLOCK = 3  # trials
BETWEEN_ROUNDS = 6
DOUBT = 2.0  # deviations by which a condition may be worse than predicted
RISK_WEIGHT = 4.0  # deviations of the warped costs that a sure fall or breach of a requirement counts as
SPARE = 2
PROGRESS = 0.0


def present_condition(trials: History) -> int:
    return int(trials.conditions[-1]) if len(trials) else 0


def hardest_condition(trials: History) -> int:
    """That of the last fall, since a point that survives there is likeliest to survive them all."""
    return present_condition(trials[trials.fell])


class ConditionPlan:
    """For one proposal."""

    def __init__(
        self,
        context: ProposalContext,
        inputs: ModelInputs,
        costs: CostModel,
        falls: FallModel | None,
        requirements: RequirementModel,
    ) -> None:
        self._context, self._inputs, self._costs, self._falls, self._requirements = (
            context,
            inputs,
            costs,
            falls,
            requirements,
        )
        self._count, self._present = context.objective.condition_count, present_condition(context.trials)

    def completion(self, leaders: Array) -> tuple[Array, int] | None:
        """One of these points, of which the best come first, and a condition that it lacks. None if a new point is due."""
        context, trials = self._context, self._context.trials
        if self._count == 1:
            return None
        leaders = leaders[context.inside(leaders) & (context.shunned(leaders) < 1)]
        is_ending = context.remaining <= self._count - 1 + SPARE
        first = distinct(trials.points)[0]
        repeats = np.setdiff1d(np.arange(len(trials)), first)
        since = len(trials) - 1 - repeats.max(initial=0)
        if not is_ending and since < BETWEEN_ROUNDS:
            if since or not len(leaders):
                return None
            leaders = leaders[:3][(leaders[:3] == trials.points[-1]).all(axis=1)]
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
        trials = self._context.trials
        was_repeat = len(trials) > 1 and (trials.points[:-1] == trials.points[-1]).all(axis=1).any()
        if self._count == 1 or (np.ptp(trials.conditions[-SHORTEST_BLOCK:]) and not was_repeat):
            return self._present
        return self._by_doubt(point, list(range(self._count)))[0]

    def _by_doubt(self, point: Array, conditions: list[int]) -> list[int]:
        rows = self._inputs.under_each(point[None])
        mean, deviation = self._costs.predict(rows)
        doubt = DOUBT * deviation + (mean if self._context.objective.over_conditions == "worst" else 0.0)
        doubt -= RISK_WEIGHT * (self._falls.success_chance(rows) if self._falls else 1.0)
        chances = {index: self._requirements.chance(point[None], index)[0] for index in conditions}
        return sorted(conditions, key=lambda index: RISK_WEIGHT * chances[index] - doubt[index])
