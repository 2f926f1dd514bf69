"""What the ensemble expects of points, corrected by how it erred in the trials."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bo_tuner.core import Array, Indices, Mask, Outcome, Termination
from bo_tuner.fitting.rollouts import Foretelling, Rollouts
from bo_tuner.fitting.twin import Physics
from bo_tuner.optimize import History, ProposalContext
from bo_tuner.optimize.gp.covariance import KernelSum, LogNormal, Matern
from bo_tuner.optimize.gp.exact import GaussianProcess
from bo_tuner.optimize.proposal_context import SAME_POINT

MOST_CORRECTING = 12  # trials under each condition
ERROR_LENGTH = 0.3  # as the RMS of a stretched step
ERROR_LEVEL, ERROR_NOISE = 25.0, 0.03  # variances, against that of the error's shape
USUAL_ERROR = 0.08  # of a cost or a metric, until trials show more
FALL_REACH = 0.7  # of the way from a trial that fell to the nearest success: there, the simulator is not believed


@dataclass(frozen=True)
class Forecast:
    """Over the conditions, and of shape (points, members)."""

    fell: Mask
    lasted: Array  # s
    excess: Array  # the furthest beyond any requirement, as a share of its usual size, and with a margin
    costs: Array  # NaN where there is none

    @property
    def failures(self) -> Indices:
        """For each point, in how many members it fell or broke a requirement."""
        return np.asarray((self.fell | (self.excess > 0)).sum(axis=1))

    @property
    def cost(self) -> Array:
        """The mean over the members in which it has one. Else infinite."""
        known = ~self.fell & np.isfinite(self.costs)
        total, count = np.where(known, self.costs, 0.0).sum(axis=1), known.sum(axis=1)
        return np.where(count > 0, total / np.maximum(count, 1), np.inf)

    @property
    def order(self) -> Indices:
        """The best point first."""
        survived = np.where(self.fell, self.lasted, 0.0).sum(axis=1)
        beyond = np.where(self.fell, 0.0, np.maximum(self.excess, 0.0)).sum(axis=1)
        return np.lexsort((self.cost, -survived * self.fell.all(axis=1), beyond, self.fell.sum(axis=1)))


class _Errors:
    """A Gaussian process on the robot's values less the simulator's. Where all have one sign, on their ratio."""

    def __init__(self, places: Array, real: Array, simulated: Array) -> None:
        known = np.isfinite(real) & np.isfinite(simulated)
        real, simulated, self._process = real[known], simulated[known], None
        self.size = float(np.abs(real).mean() or 1.0) if len(real) else 1.0
        self._is_ratio = bool((real * real[:1] > 0).all() and (real * simulated > 0).all())
        errors = np.log(real / simulated) if self._is_ratio else (real - simulated) / self.size
        self._deviation = float(np.hypot(errors.std(), USUAL_ERROR)) if len(real) else USUAL_ERROR
        if len(real):
            columns, length = slice(0, places.shape[1]), ERROR_LENGTH * np.sqrt(places.shape[1])
            shape, level = Matern(columns, LogNormal(1.0), LogNormal(length)), LogNormal(ERROR_LEVEL)
            kernel = KernelSum(shape, Matern(columns, level, LogNormal(1e3)))
            self._process = GaussianProcess(kernel, places[known], errors, np.full(len(real), ERROR_NOISE))

    def corrected(self, places: Array, simulated: Array) -> tuple[Array, Array]:
        """The robot's values and their deviations, for `simulated` ones of shape (points, members)."""
        mean, variance = self._process.predict(places) if self._process else (0 * places[:, 0], 1 + 0 * places[:, 0])
        deviation = self._deviation * np.sqrt(variance)[:, None]
        if self._is_ratio:
            values = simulated * np.exp(mean)[:, None]
            return values, np.abs(values) * deviation
        return simulated + self.size * mean[:, None], self.size * deviation + 0 * simulated


class Forecaster:
    """`members` hold the physics of each part. The first is the likeliest."""

    def __init__(self, context: ProposalContext, rollouts: Rollouts, members: Sequence[Sequence[Physics]]) -> None:
        self._context, self._rollouts, self.members = context, rollouts, members
        self._errors: list[list[_Errors]] = []  # by condition: of the cost, and of each requirement
        self._falls = context.trials.points[:0]
        for condition in range(context.objective.condition_count):
            self._learn(context.trials[context.trials.conditions == condition], condition)

    def __call__(self, points: Array, members: Sequence[int] | None = None) -> Forecast:
        """In the members of these numbers, or in all."""
        members = range(len(self.members)) if members is None else members
        objective, places, each = self._context.objective, self._context.stretch(points), []
        for condition, (cost_errors, *others) in enumerate(self._errors):
            fell, lasted, costs, *metrics = self._simulate(points, members, condition)
            excess = np.full(costs.shape, -np.inf)
            for requirement, errors, simulated in zip(objective.requirements, others, metrics, strict=True):
                values, deviations = errors.corrected(places, simulated)
                excess = np.fmax(excess, (requirement.excess({requirement.metric: values}) + deviations) / errors.size)
            each.append((fell, lasted, excess, cost_errors.corrected(places, costs)[0]))
        fell, lasted, excess, costs = map(np.array, zip(*each, strict=True))
        overall = costs.mean(axis=0) if objective.over_conditions == "mean" else costs.max(axis=0)
        return Forecast(
            fell.any(axis=0) | self._is_near_a_fall(places), lasted.sum(axis=0), excess.max(axis=0), overall
        )

    def _learn(self, trials: History, condition: int) -> None:
        context = self._context
        # A trial from before the bounds narrowed may not be simulated any more.
        trials = trials[~trials.carried & (np.abs(trials.points - 0.5) <= 0.5 + SAME_POINT).all(axis=1)]
        latest = np.arange(len(trials))[-MOST_CORRECTING // 2 :]
        trials = trials[np.union1d(trials.order[: MOST_CORRECTING // 2], latest)]
        fell, _, *simulated = self._simulate(trials.points, [0], condition)[..., 0]
        self._falls = np.vstack([self._falls, trials.points[trials.fell]])
        requirements = context.objective.requirements
        real = [
            trials.costs,
            *(each.limit + each.sign * over for each, over in zip(requirements, trials.excess.T, strict=True)),
        ]
        both, places = ~trials.fell & (fell == 0), context.stretch(trials.points)
        self._errors.append([_Errors(places[both], a[both], b[both]) for a, b in zip(real, simulated, strict=True)])

    def _is_near_a_fall(self, places: Array) -> Mask:
        stretch, successes = self._context.stretch, self._context.trials.successes.points
        falls = stretch(self._falls)
        widest = ERROR_LENGTH * np.sqrt(places.shape[1]) / 3
        reach = np.minimum(FALL_REACH * cdist(falls, stretch(successes)).min(axis=1, initial=np.inf), widest)
        return np.asarray((cdist(places, falls) < reach).any(axis=1, keepdims=True))

    def _simulate(self, points: Array, members: Sequence[int], condition: int) -> Array:
        """(columns, points, members): whether it fell, how long it lasted, its cost, and each required metric."""
        objective = self._context.objective
        name = objective.condition_name(condition)
        decoded = [self._context.space.decode(point) for point in points]
        outcomes = self._rollouts.outcomes([Foretelling(p, self.members[m], name, m) for p in decoded for m in members])

        def columns(outcome: Outcome | None) -> list[float | None]:
            outcome = outcome or Outcome(None, Termination.REPORTED)
            required = (outcome.metrics.get(each.metric) for each in objective.requirements)
            return [outcome.fell, outcome.metrics.get("duration", 0.0), outcome.cost, *required]

        shape = (len(points), len(members), 3 + len(objective.requirements))
        return np.array([columns(outcome) for outcome in outcomes], float).reshape(shape).transpose(2, 0, 1)
