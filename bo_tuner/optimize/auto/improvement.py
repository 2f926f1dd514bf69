"""`auto` once something has succeeded: expected improvement near the best success, at a price for risk."""

import numpy as np

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize import History, Proposal, ProposalContext
from bo_tuner.optimize.acquisition_search import Score, log_expected_improvement, mutate, search
from bo_tuner.optimize.auto.leaps import Leaps
from bo_tuner.optimize.auto.trust_region import depth_in_basins, reach, searched_basins, trials_without_gain
from bo_tuner.optimize.gp import CostModel, FallModel, ModelInputs

CAUTION = 6.0  # the power of the chance of success
TOLERATED_RISK = 0.2
PRICE_OF_FURTHER_RISK = 10.0
LEAST_GAIN = 0.02  # in deviations of the warped costs; an improvement below it does not count
HOPELESS = -4.0  # a log expected improvement below which safety matters more than any difference
HOPELESS_SLOPE = 0.1
EXPLORATION_SCALE = 1.5  # on the deviation, while it searches far afield
PRICE_OF_RETURN = 20.0
REPEAT_PENALTY = 2.0
NEARBY_STARTS = 128
SUCCESSES_THAT_SHOW_SAFETY = 15
PATIENCE = 4  # trials without a gain, plus half a trial per parameter, before two trials in three look far afield


def improve(context: ProposalContext, inputs: ModelInputs, promising: Array, leaps: Leaps | None) -> Proposal:
    trials = context.trials.modelled
    costs = planned = _cost_model(inputs, trials)
    # A glitch that read far too low must not pass for a record that later trials fail to beat.
    glitches = costs.outliers[costs.outliers < np.median(trials.successes.costs)]
    believed = context.trials[context.trials.fell | ~np.isin(context.trials.costs, glitches)]
    stalled = trials_without_gain(believed) >= PATIENCE + len(context.space) // 2
    exploring = stalled and context.number % 3 != 0
    falls = _fall_model(inputs, trials, exploring)
    searched, others = searched_basins(trials) if exploring else (trials.points[:0], trials)
    if len(searched) and len(others.successes) > 2:
        planned = _cost_model(inputs, others)
    elif exploring:
        others = trials

    means = planned.predict(inputs(others.successes.points))[0]
    best, threshold = others.successes.points[means.argmin()], float(means.min())
    if len(context.pending):
        threshold = min(threshold, float(planned.predict(inputs(context.pending))[0].min()))
        planned = planned.expecting(inputs(context.pending))
    acquisition = _acquisition(inputs, planned, falls, threshold, EXPLORATION_SCALE if exploring else 1.0)

    def score(points: Array) -> Array:
        return acquisition(points) - PRICE_OF_RETURN * depth_in_basins(points, searched)

    # Noise drowns small steps, so the region stays as wide as the noise is loud.
    size = max(reach(believed), np.sqrt(costs.noise)) if not exploring else 1.0
    point = context.choose(*_candidates(context, score, best, size, promising), REPEAT_PENALTY)
    if leaps:
        point = leaps.choose(context, falls, point)

    chosen = inputs(point[None])
    cost, low, high = (float(values[0]) for values in costs.interval(chosen, noisy=True))
    # With no fall in n trials, Jeffreys' estimate.
    chance = 1 - float(falls.success_chance(chosen)[0]) if falls else 0.5 / (len(context.trials) + 1)
    return Proposal(point, Prediction(cost, low, high, chance), _advice(believed))


def _fall_model(inputs: ModelInputs, trials: History, exploring: bool) -> FallModel | None:
    """None where it has nothing to say: close to many successes, with no fall on the robot or in simulation."""
    falls_known = trials.fell.any() or (inputs.emulator is not None and inputs.emulator.knows_falls)
    if falls_known or exploring or len(trials) < SUCCESSES_THAT_SHOW_SAFETY:
        return FallModel(inputs, inputs(trials.points), trials.fell)
    return None


def _cost_model(inputs: ModelInputs, trials: History) -> CostModel:
    return CostModel(inputs, inputs(trials.successes.points), trials.successes.costs)


def _acquisition(
    inputs: ModelInputs, costs: CostModel, falls: FallModel | None, threshold: float, scale: float
) -> Score:
    def score(points: Array) -> Array:
        rows = inputs(points)
        mean, deviation = costs.predict(rows)
        gain = log_expected_improvement(mean, scale * deviation, threshold - LEAST_GAIN)
        if falls is None:
            return gain
        chance = falls.success_chance(rows)
        risk = PRICE_OF_FURTHER_RISK * np.maximum(1 - chance - TOLERATED_RISK, 0.0) - CAUTION * np.log(chance)
        return np.asarray(np.logaddexp(gain, HOPELESS + HOPELESS_SLOPE * gain) - risk)

    return score


def _candidates(
    context: ProposalContext, score: Score, best: Array, size: float, promising: Array
) -> tuple[Array, Array]:
    """The trust region's best points, and the simulator's, which may lie anywhere."""
    best = context.allowed(best)
    box = np.maximum(best - size, context.low), np.minimum(best + size, context.high)
    for column, dimension in enumerate(context.space.dimensions):
        if dimension.whole:
            now = dimension.from_unit(best[column])
            low, high = (0.0, 1.0) if dimension.choices else dimension.to_unit([now - 1, now + 1])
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
