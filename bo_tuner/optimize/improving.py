"""`auto` once something has walked: expected improvement near the best walk, at a price for the risk of a fall."""

import numpy as np

from bo_tuner.optimize.leaps import Leaps
from bo_tuner.optimize.models.cost import CostModel
from bo_tuner.optimize.models.design import Design
from bo_tuner.optimize.models.falls import FallModel
from bo_tuner.optimize.models.improvement import log_expected_improvement
from bo_tuner.optimize.models.inputs import Inputs
from bo_tuner.optimize.models.neighbourhood import modelled
from bo_tuner.optimize.search import Score, mutate, search
from bo_tuner.optimize.situation import Situation
from bo_tuner.optimize.strategy import Proposal
from bo_tuner.optimize.trials import Trials
from bo_tuner.optimize.trust_region import depth_in_basins, reach, searched_basins, trials_without_gain
from bo_tuner.spec.trace import Array
from bo_tuner.spec.trial import Prediction

CAUTION = 6.0  # the power of the chance to walk
TOLERATED_RISK = 0.2
PRICE_OF_FURTHER_RISK = 10.0
LEAST_GAIN = 0.02  # in deviations of the warped costs; an improvement below it does not count
HOPELESS = -4.0  # a log expected improvement below which safety matters more than any difference
HOPELESS_SLOPE = 0.1
EXPLORING_DOUBT = 1.5
PRICE_OF_RETURN = 20.0
REPEAT_PENALTY = 2.0
NEARBY_STARTS = 128
WALKS_THAT_SHOW_SAFETY = 15
PATIENCE = 4  # trials without a gain, plus half a trial per parameter, before two trials in three look far afield


def improve(situation: Situation, inputs: Inputs, promising: Array, leaps: Leaps | None, design: Design) -> Proposal:
    trials = modelled(situation.trials)
    costs = planned = _cost_model(inputs, trials, design)
    # A glitch that read far too low must not pass for a record that later trials fail to beat.
    glitches = costs.doubted[costs.doubted < np.median(trials.walks.costs)]
    believed = situation.trials[situation.trials.fell | ~np.isin(situation.trials.costs, glitches)]
    stalled = trials_without_gain(believed) >= PATIENCE + len(situation.space) // 2
    exploring = design.exploration and stalled and situation.number % 3 != 0
    falls = _fall_model(inputs, trials, exploring, design)
    searched, others = searched_basins(trials) if exploring else (trials.points[:0], trials)
    if len(searched) and len(others.walks) > 2:
        planned = _cost_model(inputs, others, design)
    elif exploring:
        others = trials

    means = planned.at(inputs(others.walks.points))[0]
    best, threshold = others.walks.points[means.argmin()], float(means.min())
    if len(situation.pending):
        threshold = min(threshold, float(planned.at(inputs(situation.pending))[0].min()))
        planned = planned.expecting(inputs(situation.pending))
    acquisition = _acquisition(inputs, planned, falls, threshold, EXPLORING_DOUBT if exploring else 1.0)

    def score(points: Array) -> Array:
        return acquisition(points) - PRICE_OF_RETURN * depth_in_basins(points, searched)

    # Noise drowns small steps, so the region stays as wide as the noise is loud.
    size = max(reach(believed), np.sqrt(costs.noise)) if design.trust_region and not exploring else 1.0
    point = situation.choose(*_candidates(situation, score, best, size, promising), REPEAT_PENALTY)
    if leaps:
        point = leaps.choose(situation, falls, point)

    chosen = inputs(point[None])
    cost, low, high = (float(values[0]) for values in costs.interval(chosen, noisy=True))
    # With no fall in n trials, Jeffreys' estimate.
    chance = 1 - float(falls.walk_chance(chosen)[0]) if falls else 0.5 / (len(situation.trials) + 1)
    return Proposal(point, Prediction(cost, low, high, chance), _advice(believed))


def _fall_model(inputs: Inputs, trials: Trials, exploring: bool, design: Design) -> FallModel | None:
    """None where it has nothing to say: close to many walks, with no fall on the robot or in simulation."""
    falls_known = trials.fell.any() or (inputs.emulator is not None and inputs.emulator.knows_falls)
    if design.fall_model and (falls_known or exploring or len(trials) < WALKS_THAT_SHOW_SAFETY):
        return FallModel(inputs, inputs(trials.points), trials.fell, design)
    return None


def _cost_model(inputs: Inputs, trials: Trials, design: Design) -> CostModel:
    learnt = trials.walks if design.fall_model else trials
    return CostModel(inputs, inputs(learnt.points), learnt.penalised, design)


def _acquisition(inputs: Inputs, costs: CostModel, falls: FallModel | None, threshold: float, doubt: float) -> Score:
    def score(points: Array) -> Array:
        rows = inputs(points)
        mean, deviation = costs.at(rows)
        gain = log_expected_improvement(mean, doubt * deviation, threshold - LEAST_GAIN)
        if falls is None:
            return gain
        chance = falls.walk_chance(rows)
        risk = PRICE_OF_FURTHER_RISK * np.maximum(1 - chance - TOLERATED_RISK, 0.0) - CAUTION * np.log(chance)
        return np.asarray(np.logaddexp(gain, HOPELESS + HOPELESS_SLOPE * gain) - risk)

    return score


def _candidates(situation: Situation, score: Score, best: Array, size: float, promising: Array) -> tuple[Array, Array]:
    """The trust region's best points, and the simulator's, which may lie anywhere."""
    best = situation.allowed(best)
    box = np.maximum(best - size, situation.low), np.minimum(best + size, situation.high)
    for column, dimension in enumerate(situation.space.dimensions):
        if dimension.whole:
            now = dimension.from_unit(best[column])
            low, high = (0.0, 1.0) if dimension.choices else dimension.to_unit([now - 1, now + 1])
            box[0][column] = max(min(box[0][column], low), situation.low[column])
            box[1][column] = min(max(box[1][column], high), situation.high[column])
    steps = min(size, 0.4) * situation.rng.uniform(0.05, 1.0, (NEARBY_STARTS, 1))
    starts = mutate(situation, best[None], steps, NEARBY_STARTS)
    if size >= 1.0:
        starts = np.vstack([starts, situation.random_points(2 * NEARBY_STARTS)])
    points, scores = search(score, situation, starts, box, climb=not len(promising))
    return np.vstack([points, promising]), np.concatenate([scores, score(promising)])


def _advice(trials: Trials) -> str:
    idle = trials_without_gain(trials)
    if idle < 10 + trials.points.shape[1]:
        return ""
    return (
        f"The last {idle} trials, near the best and far from it, brought no real gain. "
        "Further trials are unlikely to pay, unless the bounds are widened."
    )
