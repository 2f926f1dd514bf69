"""The search close to what works: steps around the leader, which start small and end as the model's best guess."""

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.acquisition_search import Score
from bo_tuner.optimize.gp import CostModel

# As the RMS of a stretched step. The first is for one parameter: among more, each must move further to be heard.
FIRST_RADIUS, GROWTH, WIDEST_RADIUS = 0.02, 1.6, 0.16
OPTIMISM = 2.0  # deviations
FADING_SHARE = 0.25  # of the budget, at its end, in which optimism fades: what is learnt then comes too late
WORTH = 3.0  # of one deviation of the warped costs, against the prices of risks
PRICE_BEYOND_RADIUS = 50.0


def radius(context: ProposalContext) -> float:
    """It grows with each success."""
    first = min(FIRST_RADIUS * np.sqrt(len(context.space)), WIDEST_RADIUS / 2)
    return float(min(first * GROWTH ** min(len(context.trials.successes) - 1, 10), WIDEST_RADIUS))


def hope(context: ProposalContext, costs: CostModel, threshold: float) -> Score:
    """How far below `threshold` the warped cost may lie."""
    optimism = OPTIMISM * np.clip((context.remaining - 2.5) / (FADING_SHARE * context.budget), 0.1, 1.0)

    def gain(points: Array) -> Array:
        mean, deviation = costs.overall(points)
        return np.asarray(WORTH * (threshold - mean + optimism * deviation))

    return gain


def within(score: Score, context: ProposalContext, centre: Array, size: float) -> Score:
    """A ball and not a box, whose corners would move every gain as far as it can go. Grids may always move."""
    origin, is_free = context.stretch(centre), [not each.spacing for each in context.space.dimensions]

    def bounded(points: Array) -> Array:
        apart = np.sqrt(np.square((context.stretch(points) - origin) * is_free).mean(axis=1))
        return score(points) - PRICE_BEYOND_RADIUS * np.maximum(apart / size - 1, 0.0)

    return bounded
