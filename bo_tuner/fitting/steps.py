"""The next point, given a fitted ensemble: its own best, or as much of `auto`'s step as it finds harmless."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.core import Array, Prediction
from bo_tuner.fitting.forecast import Forecaster
from bo_tuner.fitting.search import Choice, EnsembleSearch, is_new, judge
from bo_tuner.fitting.trust import KEPT_PROMISE, Lead, Trust
from bo_tuner.optimize import Proposal, ProposalContext

LONGEST_OWN_STEP = 0.03  # stretched RMS, over the trust: what a trusted simulator has left to find lies near
WORTHWHILE, WORTHWHILE_PER_MISFIT = 0.01, 0.1  # a gain, as a share of the cost
TOLERATED_LOSS = 0.05  # that a proposal of `auto`'s own may be expected to bring
RETREATS = (1.0, 0.6, 0.3, 0.1)  # shares of a step
FIRST_CANDIDATES = 8
ERROR_OF_COST, ERROR_OF_GAIN = 0.04, 0.25  # deviations, as shares of each, beside the members' own


def safest_first(context: ProposalContext, forecaster: Forecaster, usual: Proposal, promising: Array) -> Proposal:
    """Of the safest rows, the first that survives most. A search for cost would exploit what the simulator lacks."""
    rows, fewest, safest = promising[:FIRST_CANDIDATES], np.inf, usual.point
    for point in (usual.point, *rows[is_new(context, rows)]):
        if fewest and (failures := forecaster(point[None]).failures[0]) < fewest:
            fewest, safest = failures, point
    prediction = Prediction(fall_chance=_chance(fewest, forecaster))
    return usual if safest is usual.point else replace(usual, point=safest, prediction=prediction)


class Steps:
    """From `leader`, which is None while every point has fallen."""

    def __init__(self, context: ProposalContext, forecaster: Forecaster, leader: Array | None, trust: Trust) -> None:
        self._context, self._forecaster, self._leader, self._trust = context, forecaster, leader, trust
        self._present = None if leader is None else judge(forecaster, leader[None])[0]
        self._members = len(forecaster.members)
        self._tolerated = min(self._present.failures, self._members // 4) if self._present else 0

    def best(self, promising: Array, reach: float, rollouts: int) -> Choice | None:
        """None unless it is as safe as the leader, and promises more than the misfit could account for."""
        context, present = self._context, self._present
        if present and not present.falls and not len(present.costs):  # the cost is the operator's to give
            return None
        search = EnsembleSearch(context, self._forecaster, self._leader, reach)
        found = search.best(promising, rollouts // context.objective.condition_count)
        if found is None:
            return None
        if present and found.failures > self._tolerated:
            found = self._retreat(present.point, found.point, RETREATS[1:], np.inf) or found
        if present is None or context.trials.failed.all():
            return found if 2 * found.failures <= self._members else None
        least = max(WORTHWHILE, WORTHWHILE_PER_MISFIT * self._trust.misfit) * abs(found.cost)
        return found if found.failures <= self._tolerated and present.cost - found.cost > least else None

    def lead(self, found: Choice) -> Lead:
        usual = self._present.cost if self._present else np.inf
        return Lead(found.point.tolist(), usual - KEPT_PROMISE * (usual - found.cost) if usual < np.inf else None)

    def vetted(self, usual: Proposal) -> Proposal:
        """An ensemble in which the leader mostly falls is no judge of its neighbours."""
        present, trust, stretch = self._present, self._trust, self._context.stretch
        if present is None or 2 * present.falls > self._members:
            return usual
        knows_cost = trust.has_say and self._forecaster.sees_whole_cost and len(present.costs)
        is_settled = knows_cost and not self._context.trials.failed.all()  # keeping a requirement may cost
        dearest = present.cost + TOLERATED_LOSS * abs(present.cost) if is_settled else np.inf
        step = np.sqrt(np.square(stretch(usual.point) - stretch(present.point)).mean())
        longest = min(LONGEST_OWN_STEP / (trust.level * step), 1.0) if is_settled and step else 1.0
        choice = self._retreat(present.point, usual.point, [longest * each for each in RETREATS], dearest)
        if choice is None or choice.point is usual.point:
            return usual
        return replace(usual, point=choice.point, prediction=self.prediction(choice))

    def prediction(self, choice: Choice) -> Prediction:
        """Under several conditions, the ensemble's cost is not that of one trial."""
        objective, present = self._context.objective, self._present
        fall, unmet = (_chance(count, self._forecaster) for count in (choice.falls, choice.failures - choice.falls))
        chances = Prediction(fall_chance=fall, unmet_chances={each.metric: unmet for each in objective.requirements})
        if objective.conditions or not len(choice.costs):
            return chances
        cost = choice.cost
        gain = present.cost - cost if present and len(present.costs) else cost
        width = float(1.645 * np.linalg.norm([choice.costs.std(), ERROR_OF_COST * cost, ERROR_OF_GAIN * gain]))
        return replace(chances, cost=cost, cost_low=cost - width, cost_high=cost + width)

    def _retreat(self, origin: Array, goal: Array, shares: Sequence[float], dearest: float) -> Choice | None:
        """The longest of these shares of the step that is as safe as the leader, or else the shortest."""
        context, choice = self._context, None
        start, end = context.stretch(origin), context.stretch(goal)
        for share in shares:
            point = goal if share == 1 else context.allowed(context.stretch.inverse(start + share * (end - start)))
            if share < 1 and not is_new(context, point[None])[0]:
                break
            choice = judge(self._forecaster, point[None])[0]._replace(point=point)
            if choice.failures <= self._tolerated and choice.cost <= dearest:
                break
        return choice


def _chance(count: float, forecaster: Forecaster) -> float:
    """Jeffreys' estimate, from so many of the members."""
    return float((count + 0.5) / (len(forecaster.members) + 1))
