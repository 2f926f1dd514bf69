"""`auto` once something has succeeded: the most promising point near the best success, at a price for risk."""

from dataclasses import replace

import numpy as np

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize import History, Proposal, ProposalContext
from bo_tuner.optimize.acquisition_search import Score, log_expected_improvement, mutate, search
from bo_tuner.optimize.auto.advice import advice
from bo_tuner.optimize.auto.conditions import ConditionPlan
from bo_tuner.optimize.auto.leaps import Leaps
from bo_tuner.optimize.auto.local_search import hope, radius, within
from bo_tuner.optimize.auto.repeats import repeat
from bo_tuner.optimize.auto.risk import (
    BREACH_PRICE,
    FALL_PRICE,
    PRICE_BEYOND_BOUND,
    REFUSAL_PRICE,
    RiskBound,
)
from bo_tuner.optimize.auto.trust_region import (
    depth_in_basins,
    reach,
    searched_basins,
    trials_without_gain,
)
from bo_tuner.optimize.gp import CostModel, FallModel, ModelInputs, RefusalModel, RequirementModel
from bo_tuner.optimize.gp.requirement_model import has_margin
from bo_tuner.optimize.gp.standings import FALL_WEIGHT, Models
from bo_tuner.optimize.history import MOST_MODELLED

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
    costs = _cost_model(inputs, trials)
    standing = _standing(context, inputs, costs, requirements)
    stalled = trials_without_gain(standing) >= PATIENCE + len(context.space) // 2
    exploring = stalled and context.number % 3 != 0 and not (inputs.has_conditions or inputs.is_local)
    falls = _fall_model(inputs, trials, exploring)
    models = Models(inputs, costs, falls, requirements)
    search = _Search(context, models, standing, exploring)

    plan = ConditionPlan(context, models)
    if not search.is_short and (owed := plan.next_in_round(search.leaders)):
        point, condition = owed
    elif (again := repeat(context, models)) is not None:
        point, condition = again, 0
    else:
        point = search.new_point(promising)
        if leaps and not search.is_short:
            point = leaps.choose(context, standing, falls, [bound for _, bound in search.risks], point)
        condition = plan.condition_for(point)

    chosen = inputs(point[None], condition)
    cost, low, high = (float(values[0]) for values in costs.interval(*costs.predict(chosen), noisy=True))
    # With no fall in n trials, Jeffreys' estimate.
    chance = 1 - float(falls.success_chance(chosen)[0]) if falls else 0.5 / (len(context.trials) + 1)
    prediction = Prediction(cost, low, high, chance, requirements.unmet_chances(point, condition))
    said = "" if search.is_short else advice(models, trials, standing)
    return Proposal(point, prediction, said, context.objective.condition_name(condition))


class _Search:
    """For a new point. `leaders` are today's successes, the best first, or carried ones while there is none."""

    def __init__(self, context: ProposalContext, models: Models, standing: History, exploring: bool) -> None:
        self._context, self._models, self._standing, self._exploring = context, models, standing, exploring
        inputs, planned, falls, requirements = models
        trials = context.trials.modelled
        contenders = standing if inputs.has_conditions or requirements.count else _todays(trials)
        self._searched, others = searched_basins(contenders) if exploring else (trials.points[:0], contenders)
        elsewhere = trials[depth_in_basins(trials.points, self._searched) == 0]
        if len(self._searched) and min(len(others.successes), len(elsewhere.successes)) > 2:
            planned = _cost_model(inputs, elsewhere)
        elif exploring:
            others = contenders
        if inputs.emulator is None:  # else the simulator knows better where the cliffs are
            planned = planned.fearing(inputs.of(trials[trials.fell]))
        self.is_short = bool(others.successes.unfit.all())  # of the requirements
        self.leaders, self._threshold = self._ranked(others.successes.points, planned)
        self._centres = self.leaders[:1]
        if (carried := trials.carried & ~trials.failed).any():
            self._centres = np.vstack([self._centres, self._ranked(trials.points[carried], planned)[0][:1]])
        if len(context.pending):
            self._threshold = min(self._threshold, float(planned.overall(context.pending)[0].min()))
            planned = planned.expecting(inputs.under_each(context.pending))
        self._planned = planned
        self.risks = [(FALL_PRICE, RiskBound(context, falls.overall_chance, self.leaders[0]))] if falls else []
        if requirements.count and not self.is_short:
            self.risks.append((BREACH_PRICE, RiskBound(context, requirements.chance, self.leaders[0])))

    def new_point(self, promising: Array) -> Array:
        """The best of those around the centres, and of the simulator's, which may lie anywhere."""
        context, score, found = self._context, self._score(), []
        for centre in context.allowed(self._centres):
            if self._models.inputs.is_local and not self.is_short:
                size = radius(context)
                near, size = within(score, context, centre, size), 2 * size
            else:
                # Noise drowns small steps, so the region stays as wide as the noise is loud.
                size = max(reach(self._standing, self._models.inputs.has_conditions), np.sqrt(self._models.costs.noise))
                near, size = score, 1.0 if self._exploring else size
            found.append(_candidates(context, near, centre, size, climb=not len(promising)))
        points, scores = zip(*found, (promising, score(promising)), strict=True)
        return context.choose(np.vstack(points), np.concatenate(scores), REPEAT_PENALTY)

    def _ranked(self, points: Array, costs: CostModel) -> tuple[Array, float]:
        """Those with a margin, the best first, and its warped cost. If all are unfit, the nearest to fit is best."""
        chances, falls = self._models.requirements.chance(points), self._models.falls
        points, chances = points[has_margin(chances)], chances[has_margin(chances)]
        means = -chances if self.is_short else costs.overall(points)[0]
        safety = FALL_WEIGHT * falls.overall_chance(points) if falls and not self.is_short else 0.0
        order = np.argsort(means - safety, kind="stable")
        return points[order], float(means[order[0]])

    def _gain(self, has_risks: bool, least: float) -> Score:
        if self.is_short:
            return lambda points: -REFUSAL_PRICE(self._models.requirements.chance(points))
        if self._models.inputs.is_local:
            return hope(self._context, self._planned, self._threshold)

        def gain(points: Array) -> Array:
            mean, deviation = self._planned.overall(points)
            deviation *= EXPLORATION_SCALE if self._exploring else 1.0
            value = np.maximum(log_expected_improvement(mean, deviation, self._threshold - LEAST_GAIN), least)
            return np.logaddexp(value, HOPELESS + HOPELESS_SLOPE * value) if has_risks else value

        return gain

    def _score(self) -> Score:
        context, refusals = self._context, _refusal_model(self._context)
        least = LEAST_LOG_GAIN if refusals or self._models.requirements.count else -np.inf
        gain = self._gain(bool(self.risks or refusals), least)

        def score(points: Array) -> Array:
            value = gain(points) - PRICE_OF_RETURN * (depth_in_basins(points, self._searched) + context.shunned(points))
            for price, bound in self.risks:
                chances = bound.chance(points)
                excess = bound.excess(points, chances)
                value -= price(chances) + PRICE_BEYOND_BOUND * (excess + 0.01 * (excess > 0))
            return value - REFUSAL_PRICE(refusals.overall_chance(points)) if refusals else value

        return score


def _todays(trials: History) -> History:
    """Or all, until one of them has succeeded."""
    return trials if trials[~trials.carried].fell.all() else trials[~trials.carried]


def _standing(
    context: ProposalContext, inputs: ModelInputs, costs: CostModel, requirements: RequirementModel
) -> History:
    """The record of progress, in which a point that broke a requirement counts as fallen.

    While all have, its costs say by how much.
    """
    trials = _todays(context.trials)
    if inputs.has_conditions:
        trials = trials.by_point(context.objective, costs.under_each)
        trials = context.trials.by_point(context.objective, costs.under_each) if trials.fell.all() else trials
    else:
        # A glitch that read far too low must not pass for a record that later trials fail to beat.
        glitches = costs.outliers[costs.outliers < np.median(trials.modelled.successes.costs)]
        trials = trials[trials.fell | ~np.isin(trials.costs, glitches)]
        trials = costs.as_of_now(trials)
    if trials.failed.all():
        return replace(trials, costs=np.fmax(requirements.scale(trials.excess), 0.0).sum(axis=1))
    return replace(trials, fell=trials.failed)


def _fall_model(inputs: ModelInputs, trials: History, exploring: bool) -> FallModel | None:
    """None where it has nothing to say: close to many successes, with no fall on the robot or in simulation."""
    falls_known = trials.fell.any() or (inputs.emulator is not None and inputs.emulator.knows_falls)
    if falls_known or inputs.is_local or exploring or len(trials) < SUCCESSES_THAT_SHOW_SAFETY:
        return FallModel(inputs, inputs.of(trials), trials.fell, trials.margins)
    return None


def _refusal_model(context: ProposalContext) -> RefusalModel | None:
    skipped = context.skipped[-MOST_MODELLED:]
    return RefusalModel(context.space, context.trials.modelled.points, skipped) if len(skipped) else None


def _cost_model(inputs: ModelInputs, trials: History) -> CostModel:
    return CostModel(inputs, inputs.of(trials.successes), trials.successes.costs)


def _candidates(context: ProposalContext, score: Score, best: Array, size: float, climb: bool) -> tuple[Array, Array]:
    """The best points in a box around `best`, which is allowed, and their scores."""
    lowest, highest = context.stretch.inverse(context.stretch(best) + np.array([[-size], [size]]))
    box = np.maximum(lowest, context.low), np.minimum(highest, context.high)
    for column, dimension in enumerate(context.space.dimensions):
        if dimension.spacing:
            low, high = (0.0, 1.0) if dimension.is_categorical else dimension.moved(best[column], [-1, 1])
            box[0][column] = max(min(box[0][column], low), context.low[column])
            box[1][column] = min(max(box[1][column], high), context.high[column])
    steps = min(size, 0.4) * context.rng.uniform(0.05, 1.0, (NEARBY_STARTS, 1))
    starts = mutate(context, best[None], steps, NEARBY_STARTS)
    if size >= 1.0:
        starts = np.vstack([starts, context.random_points(2 * NEARBY_STARTS)])
    return search(score, context, starts, box, climb)
