"""Which point to keep, and how sure it is that it beats the baseline."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from scipy.special import ndtr

from bo_tuner.core import Array, Indices, Mask
from bo_tuner.core.objective import distinct
from bo_tuner.optimize import History
from bo_tuner.optimize.gp.cost_model import CostModel
from bo_tuner.optimize.gp.fall_model import FallModel
from bo_tuner.optimize.gp.inputs import ModelInputs
from bo_tuner.optimize.gp.requirement_model import RequirementModel, has_margin
from bo_tuner.optimize.proposal_context import SAME_POINT

CLEAR_LEAD = 0.5  # deviations by which the model's choice must beat the lowest cost measured
EXPLAINED_DEVIATIONS = 2.0
FALL_WEIGHT = 5.0  # what a certain fall weighs, in deviations of the warped costs
SURE = 0.85  # the chance of being better that it takes to replace the baseline
FEWEST_SUCCESSES_TO_TELL_NOISE = 8  # unless a point was repeated


@dataclass(frozen=True)
class Recommendation:
    """The trial to keep."""

    index: int  # in the history
    cost: float  # the model's estimate for that point, with its 90% interval
    cost_low: float
    cost_high: float
    is_baseline: bool = False
    baseline_cost: float | None = None  # the model's estimate; None unless the baseline is fit to be recommended too
    chance_better: float | None = None  # than the baseline, of the best other point; None while noise is unknown
    drift: float = 0.0  # of the cost from one trial to the next, where that is clear


class Models(NamedTuple):
    """What has been fitted to a study's trials. `falls` may be None where nothing falls."""

    inputs: ModelInputs
    costs: CostModel
    falls: FallModel | None
    requirements: RequirementModel


class Standings:
    """Today's points that may be recommended. A `provisional` one need not have run under every condition."""

    def __init__(self, models: Models, trials: History, provisional: bool = False) -> None:
        inputs, costs, falls, requirements = models
        self._costs = costs
        places, today = np.flatnonzero(~trials.carried), costs.as_of_now(trials[~trials.carried])
        chosen, self._measured, self.runs = _contenders(inputs, today, costs, requirements, provisional)
        self._indices, self.points = places[chosen], today.points[chosen]
        repeats = len(np.unique(np.column_stack([today.points, today.conditions]), axis=0)) < len(today)
        self.knows_noise = repeats or len(trials.successes) >= FEWEST_SUCCESSES_TO_TELL_NOISE
        is_baseline = np.abs(self.points - inputs.stretch.origin).max(axis=1) < SAME_POINT
        self.baseline = int(is_baseline.argmax()) if inputs.space.baseline and is_baseline.any() else None
        if not len(chosen):
            return
        self._mean, self.deviation = costs.overall(self.points)
        self._risk = np.zeros(len(chosen))
        if falls and trials.fell.any():
            self._risk = FALL_WEIGHT * (1 - falls.overall_chance(self.points))
        # What the model takes for a glitch may be a cliff, or a narrow optimum if it came twice.
        warped = costs.warp.of(self._measured)
        surprise = (warped - self._mean) / np.sqrt(self.deviation**2 + costs.noise / self.runs)
        is_real = np.where(self.runs > 1, np.abs(surprise), surprise) > EXPLAINED_DEVIATIONS
        self._losses = np.where(is_real, warped, self._mean) + self._risk

    @property
    def leader(self) -> int:
        """The point with the lowest cost, unless the model has clear reason to think that it was luck."""
        if not self.knows_noise:
            return int(np.argmin(self._measured))
        best = int(np.argmin(self._losses))
        lowest = int(np.lexsort((self._measured, self._costs.warp.of(self._measured) + self._risk))[0])
        return lowest if self._losses[lowest] - self._losses[best] < CLEAR_LEAD * self.deviation[best] else best

    def chance_better(self, contender: int) -> float | None:
        """Than the baseline, with falls counted."""
        if self.baseline is None or contender == self.baseline or not self.knows_noise:
            return None
        lead = self._losses[self.baseline] - self._losses[contender]
        return float(ndtr(lead / np.hypot(self.deviation[self.baseline], self.deviation[contender])))

    def recommendation(self) -> Recommendation | None:
        if not len(self.points):
            return None
        best, baseline = self.leader, self.baseline
        chance = self.chance_better(best)
        if baseline is not None and chance is not None and chance < SURE:
            best = baseline
        estimates = np.array(self._costs.interval(self._mean, self.deviation, noisy=False))
        cost, low, high = estimates[:, best].tolist()
        drift = self._costs.clear_drift
        usual = None if baseline is None else float(estimates[0, baseline])
        return Recommendation(int(self._indices[best]), cost, low, high, best == baseline, usual, chance, drift)


def _contenders(
    inputs: ModelInputs, trials: History, costs: CostModel, requirements: RequirementModel, provisional: bool
) -> tuple[Indices, Array, Indices]:
    """A trial of each fit point, the point's mean cost, and how many successes under one condition stand behind it."""
    if not len(trials.successes):
        return np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp)
    group, reliable = distinct(trials.points)[1], _is_reliable(trials)
    judged = trials if inputs.has_conditions else trials[reliable & (~trials.fell | trials.unfit)]
    if not len(judged):
        return np.empty(0, np.intp), np.empty(0), np.empty(0, np.intp)
    points = judged.by_point(inputs.objective, costs.under_each if provisional else None)
    points = points[~points.failed]
    points = points[has_margin(requirements.chance(points.points))]
    # Of a point's trials, the dearest speaks for it under several conditions, and else the cheapest.
    order = np.argsort(-trials.costs if inputs.has_conditions else trials.costs, kind="stable")
    speakers: dict[bytes, int] = {trials.points[index].tobytes(): index for index in order[~trials.fell[order]][::-1]}
    chosen = np.array([speakers[point.tobytes()] for point in points.points], np.intp)
    runs = np.bincount(group, ~trials.fell).astype(np.intp)[group[chosen]] // inputs.objective.condition_count
    return chosen, points.costs, np.maximum(runs, 1)


def _is_reliable(trials: History) -> Mask:
    """For each trial, whether its point fell in at most half of its runs, and not in both of the last two."""
    first, group = distinct(trials.points)
    runs, falls, streaks = np.bincount(group), np.bincount(group, trials.fell), np.zeros(len(first))
    for point, fell in zip(group, trials.fell, strict=True):
        streaks[point] = (streaks[point] + 1) * fell
    return np.asarray(((2 * falls <= runs) & (streaks < 2))[group])
