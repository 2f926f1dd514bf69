"""The best point that survives the whole ensemble.

CMA-ES ranks each generation in one member, which is cheap. Only its finalists meet them all.
"""

from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Mask
from bo_tuner.fitting.forecast import Forecaster
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.evolution import new_search

FINAL_SHARE, MOST_FINALISTS = 0.35, 16
OPENING_SHARE = 0.15  # for the table's promising rows
FIRST_STEP = 0.1
LARGEST_GENERATION = 24
SETTLED_STEP = 0.004
PRICE_OF_DISTANCE = 0.01  # a share of the cost, for a stretched step of 1: gains that do not matter stay


class Choice(NamedTuple):
    """A point, with in how many members it fell, in how many it failed in any way, and its costs where it stood."""

    point: Array
    falls: int
    failures: int
    costs: Array

    @property
    def cost(self) -> float:
        return float(self.costs.mean()) if len(self.costs) else np.inf


def judge(forecaster: Forecaster, points: Array) -> list[Choice]:
    """By every member. The best comes first."""
    forecast = forecaster(points)
    known = ~forecast.fell & np.isfinite(forecast.costs)
    return [
        Choice(points[i], int(forecast.fell[i].sum()), int(forecast.failures[i]), forecast.costs[i, known[i]])
        for i in forecast.order
    ]


class EnsembleSearch:
    """Within `reach` of `leader` in each stretched coordinate. With no leader, anywhere."""

    def __init__(self, context: ProposalContext, forecaster: Forecaster, leader: Array | None, reach: float) -> None:
        self._context, self._forecaster, self._leader, self._reach = context, forecaster, leader, reach
        self._low, self._high = context.stretch(context.low), context.stretch(context.high)
        if leader is not None:
            is_near = np.array([not each.spacing for each in context.space.dimensions])
            centre = context.stretch(leader)
            self._low = np.where(is_near, np.maximum(self._low, centre - reach), self._low)
            self._high = np.where(is_near, np.minimum(self._high, centre + reach), self._high)

    def best(self, promising: Array, rollouts: int) -> Choice | None:
        """Of the points that have not been tried. `rollouts` is for each condition."""
        count = len(self._forecaster.members)
        finalists = int(np.clip(FINAL_SHARE * rollouts / count, 3, MOST_FINALISTS))
        left, opening = rollouts - finalists * count, np.empty((0, len(self._low)))
        start = self._leader
        if start is None:
            rows = promising if len(promising) else self._context.random_points(rollouts)
            rows = rows[: max(round(2 * OPENING_SHARE * rollouts), 4)]
            for members in ([0], [1, 2], [3, 4, 5]):
                left -= len(rows) * len(members)
                rows = rows[self._forecaster(rows, members).order[: max(len(rows) // 4, 2)]]
            start, opening = rows[0], rows[:2]
        means, winners = self._evolve(start, left)
        # Means lie well inside what works. Earlier ones are nearer to the start, and so the safer.
        spaced = np.unique(np.linspace(0, len(means) - 1, finalists - finalists // 3).round().astype(int))
        points = np.unique(np.vstack([opening, means[spaced], winners[-(finalists // 3) :]]), axis=0)
        points = points[is_new(self._context, points)]
        return judge(self._forecaster, points)[0] if len(points) else None

    def _evolve(self, start: Array, rollouts: int) -> tuple[Array, Array]:
        """Each generation's mean and winner."""
        context, width = self._context, len(start)
        size = int(np.clip(2 * round(np.sqrt(max(rollouts, 0)) / 3), 8, LARGEST_GENERATION))
        origin, step = context.stretch(start), min(FIRST_STEP, self._reach / 2)
        search = new_search(np.resize(origin, max(width, 2)), step, context.rng, popsize=size)
        means, winners = [], []
        for generation in range(max(rollouts // size, 2)):
            drawn = np.array(search.ask())
            places = np.clip(drawn[:, :width], self._low, self._high)
            points = context.allowed(context.stretch.inverse(places))
            forecast = self._forecaster(points, [generation % len(self._forecaster.members)])
            # What lies outside the box ranks behind its edge, or the mean would wander off.
            apart = np.linalg.norm(places - origin, axis=1) + 10 * np.linalg.norm(drawn[:, :width] - places, axis=1)
            forecast.costs[:] += (PRICE_OF_DISTANCE * apart)[:, None] * np.abs(forecast.costs)
            forecast.fell[context.shunned(points) > 0] = True
            search.tell(list(drawn), np.argsort(forecast.order).tolist())
            means.append(np.clip(search.mean[:width], self._low, self._high))
            winners.append(points[forecast.order[0]])
            if search.stds[:width].max() < SETTLED_STEP:
                break
        return context.allowed(context.stretch.inverse(np.array(means[len(means) // 5 :]))), np.array(winners)


def is_new(context: ProposalContext, points: Array) -> Mask:
    """Neither tried today, nor near one that was skipped."""
    tried = np.vstack([context.trials.points[~context.trials.carried], context.pending])
    apart = np.abs(points[:, None] - tried).max(axis=2).min(axis=1, initial=np.inf)
    return np.asarray((apart > 1e-4) & (context.shunned(points) == 0))
