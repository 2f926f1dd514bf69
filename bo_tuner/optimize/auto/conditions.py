"""Which condition `auto` runs a trial under. They come in blocks, and the last trials complete the leader."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import History, ProposalContext
from bo_tuner.optimize.gp import CostModel, ModelInputs, RequirementModel

SHORTEST_BLOCK = 4  # trials
DOUBT = 2.0  # deviations by which a condition may be worse than predicted
RISK_WEIGHT = 4.0  # deviations of the warped costs that a sure breach of a requirement counts as
SPARE_ROUNDS = 1  # of completing a leader, in case the first one disappoints


def present_condition(trials: History) -> int:
    return int(trials.conditions[-1]) if len(trials) else 0


def hardest_condition(trials: History) -> int:
    """That of the last fall, since a point that survives there is likeliest to survive them all."""
    return present_condition(trials[trials.fell])


class ConditionPlan:
    """For one proposal."""

    def __init__(
        self, context: ProposalContext, inputs: ModelInputs, costs: CostModel, requirements: RequirementModel
    ) -> None:
        self._context, self._inputs, self._costs, self._requirements = context, inputs, costs, requirements
        self._count, self._present = context.objective.condition_count, present_condition(context.trials)

    def completion(self, leaders: Array) -> tuple[Array, int] | None:
        """Near the budget's end: the first of these that can still run under every condition, and its next one."""
        context = self._context
        if self._count == 1 or context.remaining > (self._count - 1) * (1 + SPARE_ROUNDS) + 1:
            return None
        for point in leaders[context.inside(leaders) & (context.shunned(leaders) < 1)]:
            lacking = self._by_doubt(point, context.trials.lacking(point, context.objective))
            lacking = lacking[np.count_nonzero((context.pending == point).all(axis=1)) :]
            if not lacking and context.remaining >= self._count:
                return None
            if len(lacking) <= context.remaining:
                return point, lacking[0] if lacking and self._present not in lacking else self._present
        return None

    def condition_for(self, point: Array) -> int:
        """The present one for a whole block, and then the one that may be worst at this point."""
        recent = self._context.trials.conditions[-SHORTEST_BLOCK:]
        is_first_block = len(self._context.trials) == self._count
        if self._count == 1 or (np.ptp(recent) and not is_first_block):
            return self._present
        return self._by_doubt(point, list(range(self._count)))[0]

    def _by_doubt(self, point: Array, conditions: list[int]) -> list[int]:
        mean, deviation = self._costs.predict(self._inputs.under_each(point[None]))
        doubt = DOUBT * deviation + (mean if self._context.objective.over_conditions == "worst" else 0.0)
        chances = {index: self._requirements.chance(point[None], index)[0] for index in conditions}
        return sorted(conditions, key=lambda index: RISK_WEIGHT * chances[index] - doubt[index])
