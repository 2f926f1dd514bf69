"""What `auto` pays for a risk, and how much it takes at most."""

from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.acquisition_search import Score
from bo_tuner.optimize.proposal_context import SAME_POINT


class RiskPrice(NamedTuple):
    """In log expected improvement: the chance of getting through to a power, and more beyond a tolerated risk."""

    caution: float
    tolerated: float = 1.0
    further: float = 0.0

    def __call__(self, chance: Array) -> Array:
        return np.asarray(self.further * np.maximum(1 - chance - self.tolerated, 0.0) - self.caution * np.log(chance))


FALL_PRICE = RiskPrice(10.0)
REFUSAL_PRICE = RiskPrice(6.0, 0.2, 10.0)
BREACH_PRICE = RiskPrice(2.0, 0.05, 60.0)
PRICE_BEYOND_BOUND = 1e4


class RiskBound:
    """`chance`, of getting through, may be `max_risk` below the leader's.

    A grid has no small steps, so where one value moves by one place, the leader with that move stands in for it.
    """

    def __init__(self, context: ProposalContext, chance: Score, leader: Array) -> None:
        self._context, self.chance, self._leader = context, chance, leader
        self._usual = float(chance(leader[None])[0])
        self._grids = [(column, each) for column, each in enumerate(context.space.dimensions) if each.spacing]

    def excess(self, points: Array, chances: Array) -> Array:
        """By how much the risk at each of the points, which have these `chances`, lies beyond the bound."""
        return np.asarray(np.maximum(self._references(points) - self._context.max_risk - chances, 0.0))

    def _references(self, points: Array) -> Array:
        references, moved = np.full(len(points), self._usual), np.tile(self._leader, (len(points), 1))
        places = np.zeros(len(points))
        for column, dimension in self._grids:
            moved[:, column] = points[:, column]
            apart = np.abs(dimension.from_unit(points[:, column]) - dimension.from_unit(self._leader[column]))
            places += apart > SAME_POINT if dimension.is_categorical else np.rint(apart / dimension.spacing)
        if (places == 1).any():
            references[places == 1] = np.minimum(self.chance(moved[places == 1]), self._usual)
        return references
