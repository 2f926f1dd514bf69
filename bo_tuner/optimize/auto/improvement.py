"""`auto` once something has succeeded: expected improvement near the best success, at a price for risk."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize import History, Proposal, ProposalContext
from bo_tuner.optimize.acquisition_search import Score, log_expected_improvement, mutate, search
from bo_tuner.optimize.auto.conditions import ConditionPlan
from bo_tuner.optimize.auto.leaps import Leaps
from bo_tuner.optimize.auto.trust_region import (
    depth_in_basins,
    reach,
    searched_basins,
    trials_without_gain,
)
from bo_tuner.optimize.gp import CostModel, FallModel, ModelInputs, RefusalModel, RequirementModel
from bo_tuner.optimize.gp.requirement_model import has_margin
from bo_tuner.optimize.history import MOST_MODELLED


class RiskPrice(NamedTuple):
    """In log expected improvement: the chance of getting through to a power, and more beyond a tolerated risk."""

    caution: float
    tolerated: float
    further: float

    def __call__(self, chance: Array) -> Array:
        return np.asarray(self.further * np.maximum(1 - chance - self.tolerated, 0.0) - self.caution * np.log(chance))


FALL_PRICE = RiskPrice(6.0, 0.2, 10.0)
BREACH_PRICE = RiskPrice(2.0, 0.05, 60.0)
LEAST_GAIN = 0.02  # in deviations of the warped costs; an improvement below it does not count
HOPELESS = -4.0  # a log expected improvement below which safety matters more than any difference
HOPELESS_SLOPE = 0.1
LEAST_LOG_GAIN = -40.0  # or the certainty of no gain inside a limit would pay for crossing it
EXPLORATION_SCALE = 1.5  # on the deviation, while it searches far afield
PRICE_OF_RETURN = 20.0
REPEAT_PENALTY = 2.0
NEARBY_STARTS = 128
SUCCESSES_THAT_SHOW_SAFETY = 15
PATIENCE = 4  # trials without a gain, plus half a trial per parameter, before two trials in three look far afield


def improve(
    context: ProposalContext, inputs: ModelInputs, requirements: RequirementModel, promising: Array, leaps: Leaps | None
) -> Proposal:
    trials = context.trials.modelled
    costs = planned = _cost_model(inputs, trials)
    standing = _standing(context, inputs, costs, requirements)
    stalled = trials_without_gain(standing) >= PATIENCE + len(context.space) // 2
    exploring = stalled and context.number % 3 != 0 and not inputs.has_conditions
    falls = _fall_model(inputs, trials, exploring)
    contenders = standing if inputs.has_conditions or context.objective.requirements else trials

    searched, others = searched_basins(contenders) if exploring else (trials.points[:0], contenders)
    elsewhere = trials[depth_in_basins(trials.points, searched) == 0]
    if len(searched) and min(len(others.successes), len(elsewhere.successes)) > 2:
        planned = _cost_model(inputs, elsewhere)
    elif exploring:
        others = contenders
    is_short = bool(others.successes.unfit.all())  # of the requirements
    leaders, threshold = _leaders(others.successes.points, None if is_short else planned, requirements)
    if len(context.pending):
        threshold = min(threshold, float(planned.overall(context.pending)[0].min()))
        planned = planned.expecting(inputs.under_each(context.pending))
    gain = _gain(planned, threshold, EXPLORATION_SCALE if exploring else 1.0)
    acquisition = _acquisition(None if is_short else gain, falls, requirements, _refusal_model(context))

    def score(points: Array) -> Array:
        return acquisition(points) - PRICE_OF_RETURN * (depth_in_basins(points, searched) + context.shunned(points))

    plan = ConditionPlan(context, inputs, costs, falls, requirements)
    if not is_short and (owed := plan.next_in_round(leaders)):
        point, condition = owed
    else:
        # Noise drowns small steps, so the region stays as wide as the noise is loud.
        size = 1.0 if exploring else max(reach(standing, inputs.has_conditions), np.sqrt(costs.noise))
        point = context.choose(*_candidates(context, score, leaders[0], size, promising), REPEAT_PENALTY)
        if leaps and not is_short:
            point = leaps.choose(context, standing, falls, requirements, point)
        condition = plan.condition_for(point)

    chosen = inputs(point[None], condition)
    cost, low, high = (float(values[0]) for values in costs.interval(*costs.predict(chosen), noisy=True))
    # With no fall in n trials, Jeffreys' estimate.
    chance = 1 - float(falls.success_chance(chosen)[0]) if falls else 0.5 / (len(context.trials) + 1)
    prediction = Prediction(cost, low, high, chance, requirements.unmet_chances(point, condition))
    advice = "" if is_short else _advice(standing)
    return Proposal(point, prediction, advice, context.objective.condition_name(condition))


def _leaders(points: Array, costs: CostModel | None, requirements: RequirementModel) -> tuple[Array, float]:
    """Those with a margin, the cheapest first or, with no `costs`, the likeliest to keep the requirements.

    Also the first one's warped cost.
    """
    chances = requirements.chance(points)
    points, chances = points[has_margin(chances)], chances[has_margin(chances)]
    means = costs.overall(points)[0] if costs else -chances
    return points[np.argsort(means, kind="stable")], float(means.min())


def _standing(
    context: ProposalContext, inputs: ModelInputs, costs: CostModel, requirements: RequirementModel
) -> History:
    """The record of progress, in which a point that broke a requirement counts as fallen.

    While all have, its costs say by how much.
    """
    trials = context.trials
    if inputs.has_conditions:
        trials = trials.by_point(context.objective, costs.under_each)
    else:
        # A glitch that read far too low must not pass for a record that later trials fail to beat.
        glitches = costs.outliers[costs.outliers < np.median(trials.modelled.successes.costs)]
        trials = trials[trials.fell | ~np.isin(trials.costs, glitches)]
    if trials.failed.all():
        return replace(trials, costs=np.fmax(requirements.scale(trials.excess), 0.0).sum(axis=1))
    return replace(trials, fell=trials.failed)


def _fall_model(inputs: ModelInputs, trials: History, exploring: bool) -> FallModel | None:
    """None where it has nothing to say: close to many successes, with no fall on the robot or in simulation."""
    falls_known = trials.fell.any() or (inputs.emulator is not None and inputs.emulator.knows_falls)
    if falls_known or exploring or len(trials) < SUCCESSES_THAT_SHOW_SAFETY:
        return FallModel(inputs, inputs.of(trials), trials.fell)
    return None


def _refusal_model(context: ProposalContext) -> RefusalModel | None:
    skipped = context.skipped[-MOST_MODELLED:]
    return RefusalModel(context.space, context.trials.modelled.points, skipped) if len(skipped) else None


def _cost_model(inputs: ModelInputs, trials: History) -> CostModel:
    return CostModel(inputs, inputs.of(trials.successes), trials.successes.costs)


def _gain(costs: CostModel, threshold: float, scale: float) -> Score:
    def gain(points: Array) -> Array:
        mean, deviation = costs.overall(points)
        return log_expected_improvement(mean, scale * deviation, threshold - LEAST_GAIN)

    return gain


def _acquisition(
    gain: Score | None, falls: FallModel | None, requirements: RequirementModel, refusals: RefusalModel | None
) -> Score:
    """With no `gain`, as no trial has kept the requirements yet, the chance of that takes its place."""
    risks = [(FALL_PRICE, model.overall_chance) for model in (falls, refusals) if model]
    if requirements.count:
        risks.append((BREACH_PRICE if gain else FALL_PRICE, requirements.chance))
    least = LEAST_LOG_GAIN if refusals or requirements.count else -np.inf

    def score(points: Array) -> Array:
        value = np.maximum(gain(points), least) if gain else np.zeros(len(points))
        if not risks:
            return value
        risk = sum(price(chance(points)) for price, chance in risks)
        return np.asarray(np.logaddexp(value, HOPELESS + HOPELESS_SLOPE * value) - risk)

    return score


def _candidates(
    context: ProposalContext, score: Score, best: Array, size: float, promising: Array
) -> tuple[Array, Array]:
    """The trust region's best points, and the simulator's, which may lie anywhere."""
    best = context.allowed(best)
    box = np.maximum(best - size, context.low), np.minimum(best + size, context.high)
    for column, dimension in enumerate(context.space.dimensions):
        if dimension.spacing:
            low, high = (0.0, 1.0) if dimension.is_categorical else dimension.moved(best[column], [-1, 1])
            box[0][column] = max(min(box[0][column], low), context.low[column])
            box[1][column] = min(max(box[1][column], high), context.high[column])
    steps = min(size, 0.4) * context.rng.uniform(0.05, 1.0, (NEARBY_STARTS, 1))
    starts = mutate(context, best[None], steps, NEARBY_STARTS)
    if size >= 1.0:
        starts = np.vstack([starts, context.random_points(2 * NEARBY_STARTS)])
    points, scores = search(score, context, starts, box, climb=not len(promising))
    return np.vstack([points, promising]), np.concatenate([scores, score(promising)])


def _advice(trials: History) -> str:
    idle = trials_without_gain(trials)
    if idle < 10 + trials.points.shape[1]:
        return ""
    return (
        f"The last {idle} trials, near the best and far from it, brought no real gain. "
        "Further trials are unlikely to pay, unless the bounds are widened."
    )
