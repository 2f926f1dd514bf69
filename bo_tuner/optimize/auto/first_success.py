"""`auto` while nothing has succeeded: the point that is likeliest to, and a pull toward a long time to failure."""

import numpy as np

from bo_tuner.core import Array, Prediction
from bo_tuner.optimize import History, Proposal, ProposalContext
from bo_tuner.optimize.acquisition_search import log_expected_improvement, mutate
from bo_tuner.optimize.auto.conditions import hardest_condition
from bo_tuner.optimize.gp import CostModel, FallModel, ModelInputs, RequirementModel

CANDIDATES = 256  # of each kind
COST_WEIGHT = 0.02  # the share of its chance of success that a point may give up for one deviation of simulated cost
PROGRESS_WEIGHT = 0.8
SCEPTICISM = 2.0  # the weight of a chance that needs no simulator, since a success there also shows that it is wrong
FEWEST_FOR_PROGRESS = 3
FALLS_BEFORE_ADVICE = 15


def find_first_success(
    context: ProposalContext, inputs: ModelInputs, requirements: RequirementModel, promising: Array
) -> Proposal:
    # A point may have succeeded under some conditions, though none has under all.
    everything, condition = context.trials.modelled, hardest_condition(context.trials)
    trials = everything[everything.fell]
    centre = (context.stretch.origin if context.space.baseline else (context.low + context.high) / 2)[None]
    spread = 0.2 * (context.high - context.low)
    kinds = [promising, centre, context.random_points(CANDIDATES), mutate(context, centre, spread, CANDIDATES)]
    severity = _severity(trials)
    if severity is not None:
        kinds.append(mutate(context, trials.points[np.argsort(severity)[:3]], 0.75 * spread, CANDIDATES))
    if len(everything.successes):
        kinds.append(mutate(context, everything.successes.points[-3:], 0.75 * spread, CANDIDATES))
    listed = context.every_point()
    candidates = context.allowed(np.vstack(kinds)) if listed is None else listed

    rows, offered = inputs.of(everything), inputs(candidates, condition)
    falls = planned = FallModel(inputs, rows, everything.fell)
    if len(context.pending):
        # The next trial matters only if the open ones fall.
        supposed = np.vstack([rows, inputs(context.pending, condition)])
        planned = FallModel(inputs, supposed, np.append(everything.fell, [True] * len(context.pending)))
    chances = planned.chance_by_source(offered) * [[SCEPTICISM], [1.0]] + 1e-12
    scores = np.log(chances.sum(axis=0)) + np.log(requirements.chance(candidates))
    alone, simulated = chances.max(axis=1)
    if inputs.emulator:
        scores -= COST_WEIGHT * offered[:, inputs.cost.start]
    if severity is not None:
        progress = CostModel(ModelInputs(context.space), rows[everything.fell], severity)
        best = progress.predict(rows[everything.fell])[0].min()
        progress = progress.expecting(inputs(context.pending, condition))
        # While the simulator offers more hope than a search without it, the pull would only lead off its rows.
        weight = PROGRESS_WEIGHT * alone / (alone + simulated / SCEPTICISM)
        scores += weight * log_expected_improvement(*progress.predict(offered), best)

    point = context.choose(candidates, scores)
    chance = 1 - float(falls.success_chance(inputs(point[None], condition))[0])
    prediction = Prediction(fall_chance=chance, unmet_chances=requirements.unmet_chances(point, condition))
    advice = _advice(int(context.trials.fell.sum()), inputs)
    return Proposal(point, prediction, advice, context.objective.condition_name(condition))


def _severity(trials: History) -> Array | None:
    """How bad each fall was: its cost, or else minus its time to failure. None if that tells them nothing apart."""
    for values in (trials.costs, -trials.seconds):
        if len(values) >= FEWEST_FOR_PROGRESS and np.isfinite(values).all() and np.ptp(values) > 0:
            return values
    return None


def _advice(falls: int, inputs: ModelInputs) -> str:
    if falls < FALLS_BEFORE_ADVICE:
        return ""
    remedy = "check that the simulator matches the robot" if inputs.emulator else "add a simulator"
    return f"All {falls} trials fell. Check the fall rule and the bounds, give a baseline, or {remedy}."
