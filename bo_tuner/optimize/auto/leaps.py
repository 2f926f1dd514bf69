"""Leaving a safe success for a row that the simulator says is far cheaper.

The emulator smooths the table's best rows away, and expected improvement knows only the spread of the costs met so
far. So `improvement` alone would stay beside a mediocre first success.
"""

from collections.abc import Sequence

import numpy as np
from scipy.spatial.distance import cdist

from bo_tuner.core import Array
from bo_tuner.optimize import History, Problem, ProposalContext
from bo_tuner.optimize.auto.risk import RiskBound
from bo_tuner.optimize.gp import FallModel, ModelInputs
from bo_tuner.optimize.proposal_context import SAME_POINT
from bo_tuner.optimize.table_rows import RowValues

CHEAPEST_ROWS = 500
# Gains are logarithms of a ratio of costs.
LEAST_GAIN, MOST_GAIN = 0.2, 3.0
PRICE_OF_A_FALL = 0.2  # as a gain; it doubles with each row that has fallen since the first success


class Leaps:
    """For a problem whose table has costs, and `inputs` with its emulator."""

    def __init__(self, problem: Problem, inputs: ModelInputs) -> None:
        table = problem.table
        assert table is not None
        assert inputs.emulator is not None
        costs, succeeded = table.ranking.costs, ~table.ranking.fell
        self._inputs, self._sign = inputs, np.sign(np.median(costs[succeeded]))
        self._simulated = RowValues(table.points[succeeded], costs[succeeded], elsewhere=np.nan)
        self._quantiles = np.sort(inputs.emulator.row_outputs[succeeded, 1]), np.sort(costs[succeeded])
        rows = problem.offered_rows[~table.ranking.failed[problem.offered_rows]]
        self._points = table.points[rows[np.argsort(costs[rows], kind="stable")[:CHEAPEST_ROWS]]]

    def choose(
        self,
        context: ProposalContext,
        trials: History,
        falls: FallModel | None,
        bounds: Sequence[RiskBound],
        usual: Array,
    ) -> Array:
        """A row that is worth its risk, or else the `usual` point. In `trials`, the unfit count as fallen."""
        if len(context.pending):  # one may be a leap, whose outcome decides on the next
            return usual
        points = self._points[context.inside(self._points)]
        for bound in bounds if len(points) else ():
            points = points[bound.excess(points, bound.chance(points)) == 0]
        gains = (
            self._logs(trials.successes.costs.min())
            - self._logs(self._simulated(points))
            - self._bias(trials.successes)
        )
        points, gains = points[gains > LEAST_GAIN], np.minimum(gains[gains > LEAST_GAIN], MOST_GAIN)
        if not len(points):
            return usual
        chances = falls.overall_chance(points) if falls else np.ones(len(points))
        is_new = (
            cdist(points, np.vstack([context.trials.points, context.skipped]), "chebyshev").min(axis=1) > SAME_POINT
        )
        worth = is_new * gains * chances / (1 - chances + 1e-9)
        since = trials[int(trials.fell.argmin()) :]
        fallen_rows = np.count_nonzero(since.fell & np.isfinite(self._simulated(since.points)))
        return context.allowed(points[worth.argmax()]) if worth.max() * 0.5**fallen_rows > PRICE_OF_A_FALL else usual

    def _bias(self, successes: History) -> float:
        """How much dearer the robot was than the simulator, so each leap that disappoints shrinks the next one's gain.

        Later successes off the table were chosen for being cheap on the robot, and do not count.
        """
        simulated = self._simulated(successes.points)
        if np.isnan(simulated[0]):
            simulated[0] = np.interp(self._inputs(successes.points[:1])[0, self._inputs.cost.start], *self._quantiles)
        known = np.isfinite(simulated)
        return float(np.mean(self._logs(successes.costs[known]) - self._logs(simulated[known])))

    def _logs(self, costs: Array) -> Array:
        """They rise with the cost. NaN, which rules a leap out, for a cost at zero or across it from the table's."""
        sizes = self._sign * costs
        return np.asarray(self._sign * np.log(np.where(sizes > 0, sizes, np.nan)))
