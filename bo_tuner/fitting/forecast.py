"""What the ensemble expects of points, corrected by how it erred in the trials."""

import itertools
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from scipy.spatial.distance import cdist

from bo_tuner.core import Array, Indices, Mask, Outcome, Requirement, Termination
from bo_tuner.core.outcome import MARGIN_PREFIX
from bo_tuner.fitting.discrepancy import ERROR_LENGTH, Discrepancy
from bo_tuner.fitting.rollouts import Foretelling, Rollouts
from bo_tuner.fitting.twin import Physics
from bo_tuner.optimize import ProposalContext
from bo_tuner.optimize.proposal_context import SAME_POINT

KnownOutcomes = dict[tuple[bytes, int, str | None], Outcome | None]  # by point, member and condition

MOST_CORRECTING = 12  # trials under each condition
KEPT_ROOM, MOST_KEPT_ROOM = 0.4, 1.0  # shares of the leader's; the second with two deviations of the error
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


class Forecaster:
    """`members` hold the physics of each part. The first is the likeliest."""

    def __init__(
        self,
        context: ProposalContext,
        rollouts: Rollouts,
        members: Sequence[Sequence[Physics]],
        leader: Array | None = None,
        known: KnownOutcomes | None = None,
    ) -> None:
        """No point may use up more than a share of the room that `leader` left to a fall limit.

        `known` grows by what is simulated, for later proposals with the same members.
        """
        self._known = {} if known is None else known
        self._context, self._rollouts, self.members = context, rollouts, members
        trials, rollouts.twin.likeliest = context.trials, members[0]
        is_leader = ~trials.fell & (trials.points == leader).all(axis=1)
        self.leaders_metrics = leading = [each.metrics for each in itertools.compress(context.history, is_leader)]
        names = sorted(name for name in (leading or [{}])[0] if name.startswith(MARGIN_PREFIX))
        self._rooms = np.array([min(each.get(name, np.inf) for each in leading) for name in names])
        self._requirements = [*context.objective.requirements, *(Requirement(name, 0.0, -1) for name in names)]
        self.sees_whole_cost = rollouts.twin.sees_whole_cost
        self.unseen: set[str] = set()  # limited metrics that the simulator does not give
        self._errors = [self._learn(index) for index in range(context.objective.condition_count)]

    def __call__(self, points: Array, members: Sequence[int] | None = None) -> Forecast:
        """In the members of these numbers, or in all."""
        members = range(len(self.members)) if members is None else members
        objective, places, each = self._context.objective, self._context.stretch(points), []
        for condition, (cost_errors, *others) in enumerate(self._errors):
            fell, lasted, costs, *metrics = self._simulate(points, members, condition)
            excess = np.full(costs.shape, -np.inf)
            rooms = [None] * len(objective.requirements) + self._rooms.tolist()
            for requirement, room, errors, simulated in zip(self._requirements, rooms, others, metrics, strict=True):
                values, deviations = errors.corrected(places, simulated)
                if room is not None:
                    deviations = np.minimum(KEPT_ROOM * room + 2 * deviations, MOST_KEPT_ROOM * room)
                excess = np.fmax(excess, (requirement.excess({requirement.metric: values}) + deviations) / errors.size)
            each.append((fell, lasted, excess, cost_errors.corrected(places, costs)[0]))
        fell, lasted, excess, costs = map(np.array, zip(*each, strict=True))
        overall = costs.mean(axis=0) if objective.over_conditions == "mean" else costs.max(axis=0)
        return Forecast(
            fell.any(axis=0) | self._is_near_a_fall(places), lasted.sum(axis=0), excess.max(axis=0), overall
        )

    def _learn(self, condition: int) -> list[Discrepancy]:
        """Of the cost, and of each requirement's metric. From the best trials and the latest."""
        context, trials = self._context, self._context.trials
        # One from before the bounds narrowed may not be simulated any more.
        is_inside = (np.abs(trials.points - 0.5) <= 0.5 + SAME_POINT).all(axis=1)
        places = np.flatnonzero((trials.conditions == condition) & ~trials.carried & ~trials.fell & is_inside)
        places = np.union1d(places[trials[places].order[: MOST_CORRECTING // 2]], places[-MOST_CORRECTING // 2 :])
        fell, _, *simulated = self._simulate(trials.points[places], [0], condition)[..., 0]
        stretched, objective = context.stretch(trials.points[places]), context.objective
        costs, *metrics = (np.where(fell, np.nan, values) for values in simulated)
        found = [Discrepancy(stretched, trials.costs[places], costs, as_ratio=True)]
        for requirement, values in zip(self._requirements, metrics, strict=True):
            real = np.array([context.history[int(place)].metrics.get(requirement.metric, np.nan) for place in places])
            found.append(Discrepancy(stretched, real, values, as_ratio=requirement in objective.requirements))
            if np.isnan(values).all() and not fell.all():
                self.unseen.add(requirement.metric)
        return found

    def _is_near_a_fall(self, places: Array) -> Mask:
        stretch, trials = self._context.stretch, self._context.trials
        falls, successes = stretch(trials.points[trials.fell & ~trials.carried]), trials.successes.points
        widest = ERROR_LENGTH * np.sqrt(places.shape[1]) / 3
        reach = np.minimum(FALL_REACH * cdist(falls, stretch(successes)).min(axis=1, initial=np.inf), widest)
        return np.asarray((cdist(places, falls) < reach).any(axis=1, keepdims=True))

    def _simulate(self, points: Array, members: Sequence[int], condition: int) -> Array:
        """(columns, points, members): whether it fell, how long it lasted, its cost, and each required metric."""
        objective = self._context.objective
        name = objective.condition_name(condition)
        keys = [(point.tobytes(), member, name) for point in points for member in members]
        decoded = {point.tobytes(): self._context.space.decode(point) for point in points}
        new = [key for key in dict.fromkeys(keys) if key not in self._known]
        wanted = [Foretelling(decoded[point], self.members[member], name, member) for point, member, _ in new]
        self._known |= zip(new, self._rollouts.outcomes(wanted), strict=True)

        def columns(outcome: Outcome | None) -> list[float | None]:
            outcome = outcome or Outcome(None, Termination.REPORTED)
            required = (outcome.metrics.get(each.metric) for each in self._requirements)
            return [outcome.fell, outcome.metrics.get("duration", 0.0), outcome.cost, *required]

        table = np.array([columns(self._known[key]) for key in keys], float)
        return table.reshape(len(points), len(members), 3 + len(self._requirements)).transpose(2, 0, 1)
