"""`auto` with a fitted simulator. While that is trusted and sees a gain, it leads. Otherwise it only vets."""

from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np

from bo_tuner.core import Array, BoTunerError, Prediction
from bo_tuner.core.objective import MAX_RISK
from bo_tuner.fitting.findings import verdict
from bo_tuner.fitting.fitter import CALIBRATING_SHARE, Fitter, NoTracesError, members_of
from bo_tuner.fitting.forecast import Forecaster, KnownOutcomes
from bo_tuner.fitting.memory import Fit
from bo_tuner.fitting.rollouts import Rollouts
from bo_tuner.fitting.search import Choice, EnsembleSearch, is_new, judge
from bo_tuner.fitting.trust import KEPT_PROMISE, Lead, Trust
from bo_tuner.optimize import Problem, Proposal, ProposalContext
from bo_tuner.optimize.auto.conditions import present_condition
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.proposal_context import SAME_POINT
from bo_tuner.system import log, progress_bar

Watcher = Callable[[str], None]

LONGEST_OWN_STEP = 0.03  # stretched RMS, over the trust: what a trusted simulator has left to find lies near
WORTHWHILE, WORTHWHILE_PER_MISFIT = 0.01, 0.1  # a gain, as a share of the cost
ALIKE = 0.01  # the same for a difference that does not count, and as much again for each fall
AMPLE_ROOM = 0.4  # of the most that any trial has left to a limit
TOLERATED_LOSS = 0.05  # that a proposal of `auto`'s own may be expected to bring
RETREATS = (1.0, 0.6, 0.3, 0.1)  # shares of its step
FIRST_CANDIDATES = 8
EAGER_TRIALS, REFIT_GROWTH = 3, 2
ERROR_OF_COST, ERROR_OF_GAIN = 0.04, 0.25  # deviations, as shares of each, beside the members' own

fit_log = log.getChild("fit")


class FittedAuto(Auto):
    """`watch` is told how far a proposal has come. What it raises ends the proposal."""

    def __init__(self, problem: Problem, fitter: Fitter, watch: Watcher = lambda activity: None) -> None:
        super().__init__(problem)
        self._fitter, self._watch = fitter, watch
        self._done, self._budget = 0, 1
        self._known: dict[str, KnownOutcomes] = {}

    def decide(self, context: ProposalContext) -> Proposal:
        usual = super().decide(context)
        try:
            with progress_bar("Fitting and searching the simulator, %", 100, transient=True) as advance:
                self._done = 0
                return self._with_simulator(context, usual, self._progress(advance))
        except BoTunerError as error:
            self.close()
            if isinstance(error, NoTracesError) and all(each.is_carried for each in context.history):
                return usual
            return replace(usual, advice=f"Going on without fitting the simulator: {error}")

    def close(self) -> None:
        if self._fitter.workers:
            self._fitter.workers.close()

    def _progress(self, advance: Callable[[int], None]) -> Callable[[int], None]:
        def percent() -> int:
            return min(100 * self._done // self._budget, 99)

        def count(rollouts: int) -> None:
            before, self._done = percent(), self._done + rollouts
            advance(percent() - before)
            self._watch(f"Fitting and searching the simulator: {percent()}%.")

        return count

    def _with_simulator(self, context: ProposalContext, usual: Proposal, advance: Callable[[int], None]) -> Proposal:
        fitter, leader = self._fitter, _leader(context)
        fit = fitter.latest(context.history)
        fit = None if fit is None or self._is_due(context, fit) else fit
        rollouts = Rollouts(fitter.twin(context.history[: fit.count if fit else None]), fitter.workers, advance)
        budget = self._budget = fitter.budget(rollouts, usual.point if leader is None else leader)
        if not context.history:
            forecaster = Forecaster(context, rollouts, fitter.prior_members(rollouts.twin))
            return usual if len(context.pending) else self._first(context, forecaster, usual)

        fit = fit or fitter.fit(context.history, rollouts, budget)
        trust, is_fresh = fitter.memory.trust(fit, context.trials), fit.count == len(context.history)
        if is_fresh:
            fit_log.info("%s", verdict(fit, trust))
        if rollouts.failure:
            usual = replace(usual, advice=f"Some rollouts of the fit failed, and count as falls: {rollouts.failure}")
        is_repeat = (np.abs(context.trials.points - usual.point).max(axis=1) < SAME_POINT).any()
        if not trust.match or (is_repeat and not is_fresh):
            return usual

        self._known = {fit.digest: self._known.get(fit.digest, {})}
        forecaster = Forecaster(
            context, rollouts, members_of(rollouts.twin, fit.ensembles), leader, self._known[fit.digest]
        )
        present = None if leader is None else judge(forecaster, leader[None])[0]
        if is_fresh and trust.has_say and not len(context.pending) and not self._must_confirm(context, is_repeat):
            found = self._search(context, forecaster, leader, trust.reach, round((1 - CALIBRATING_SHARE) * budget))
            if found and present and found.failures > _tolerated(present, forecaster):
                found = _retreat(context, forecaster, present, found.point, RETREATS[1:], np.inf) or found
            if found and _is_worth_trying(found, present, forecaster, bool(context.trials.failed.all()), fit.misfit):
                self._note_lead(found, present)
                return replace(self._proposal(context, forecaster, found, present), advice=usual.advice)
        return usual if is_repeat or present is None else self._vetted(context, forecaster, usual, present, trust)

    def _first(self, context: ProposalContext, forecaster: Forecaster, usual: Proposal) -> Proposal:
        """Of the safest rows, the first that survives most. A search for cost would exploit what the model lacks."""
        rows = self._promising_rows(context)[:FIRST_CANDIDATES]
        fewest, safest = np.inf, usual.point
        for point in (usual.point, *rows[is_new(context, rows)]):
            if fewest and (failures := forecaster(point[None]).failures[0]) < fewest:
                fewest, safest = failures, point
        chance = (fewest + 0.5) / (len(forecaster.members) + 1)
        return (
            usual if safest is usual.point else replace(usual, point=safest, prediction=Prediction(fall_chance=chance))
        )

    def _is_due(self, context: ProposalContext, fit: Fit) -> bool:
        """After the first trials and after each that it led or that failed. Else ever more seldom."""
        count, last = len(context.history), context.trials[-1:]
        memory = self._fitter.memory
        was_led = memory.has_led(last.points[0])
        is_news = bool(last.failed[0]) and memory.trust(fit, context.trials).has_say
        return count <= EAGER_TRIALS or was_led or is_news or count >= REFIT_GROWTH * fit.count

    def _must_confirm(self, context: ProposalContext, is_repeat: bool) -> bool:
        """A new point could no longer run under every condition."""
        return is_repeat and context.remaining < 2 * context.objective.condition_count - 1

    def _search(
        self, context: ProposalContext, forecaster: Forecaster, leader: Array | None, reach: float, budget: int
    ) -> Choice | None:
        reach *= min(np.sqrt(context.max_risk / MAX_RISK), 1.0)
        search = EnsembleSearch(context, forecaster, leader, reach)
        return search.best(self._promising_rows(context), budget // context.objective.condition_count)

    def _note_lead(self, found: Choice, present: Choice | None) -> None:
        memory = self._fitter.memory
        to_beat = None if present is None else present.cost - KEPT_PROMISE * (present.cost - found.cost)
        lead = Lead(found.point.tolist(), to_beat if to_beat is None or np.isfinite(to_beat) else None)
        memory.leads = [*(each for each in memory.leads if each.point != lead.point), lead]
        memory.save()

    def _vetted(
        self, context: ProposalContext, forecaster: Forecaster, usual: Proposal, present: Choice, trust: Trust
    ) -> Proposal:
        """As much of the usual step as the ensemble finds harmless, if it can account for the leader."""
        if 2 * present.falls > len(forecaster.members) or not trust.match:
            return usual
        dearest = present.cost + TOLERATED_LOSS * abs(present.cost) if trust.has_say else np.inf
        step = np.sqrt(np.square(context.stretch(usual.point) - context.stretch(present.point)).mean())
        longest = min(LONGEST_OWN_STEP / (trust.level * step), 1.0) if trust.has_say and step else 1.0
        choice = _retreat(context, forecaster, present, usual.point, [longest * each for each in RETREATS], dearest)
        if choice is None or choice.point is usual.point:
            return usual
        prediction = self._proposal(context, forecaster, choice, present).prediction
        return replace(usual, point=choice.point, prediction=prediction)

    def _proposal(
        self, context: ProposalContext, forecaster: Forecaster, found: Choice, present: Choice | None
    ) -> Proposal:
        chance = (found.failures + 0.5) / (len(forecaster.members) + 1)
        prediction = Prediction(fall_chance=chance)
        if len(found.costs) and not context.objective.conditions:
            gain = abs(present.cost - found.cost) if present and len(present.costs) else abs(found.cost)
            width = 1.645 * np.linalg.norm([found.costs.std(), ERROR_OF_COST * found.cost, ERROR_OF_GAIN * gain])
            prediction = Prediction(found.cost, float(found.cost - width), float(found.cost + width), chance)
        condition = context.objective.condition_name(present_condition(context.trials))
        return Proposal(found.point, prediction, condition=condition)


def _leader(context: ProposalContext) -> Array | None:
    """The best point that has not fallen, unless it came close to a limit and another is nearly as good."""
    trials = context.trials[~context.trials.carried]
    if trials.fell.all():
        return None
    points = trials.by_point(context.objective, lambda points: np.full((len(points), 1), np.nan))
    broke = np.asarray((points.excess > 0).any(axis=1))
    order = replace(points, unfit=broke).order
    if points.fell[order[0]]:
        return None
    lowest = points.costs[order[0]]
    slack = ALIKE * (1 + np.count_nonzero(trials.fell)) * abs(lowest)
    alike = order[(points.costs[order] <= lowest + slack) & (broke[order] == broke[order[0]])]
    with np.errstate(all="ignore"):
        rooms = np.nan_to_num(points.margins[alike] / np.fmax.reduce(trials.margins), nan=1.0)
    best = points.points[alike[np.argmax(np.minimum(rooms.min(axis=1, initial=1.0), AMPLE_ROOM))]]
    return best if context.inside(best) else context.allowed(best)


def _retreat(
    context: ProposalContext,
    forecaster: Forecaster,
    present: Choice,
    goal: Array,
    shares: Sequence[float],
    dearest: float,
) -> Choice | None:
    """The longest of these shares of the step to `goal` that is as safe as the leader, or else the shortest."""
    start, end, choice = context.stretch(present.point), context.stretch(goal), None
    for share in shares:
        point = goal if share == 1 else context.allowed(context.stretch.inverse(start + share * (end - start)))
        if share < 1 and not is_new(context, point[None])[0]:
            break
        choice = judge(forecaster, point[None])[0]._replace(point=point)
        if choice.failures <= _tolerated(present, forecaster) and choice.cost <= dearest:
            break
    return choice


def _tolerated(present: Choice, forecaster: Forecaster) -> int:
    """Failing members."""
    return min(present.failures, len(forecaster.members) // 4)


def _is_worth_trying(
    found: Choice, present: Choice | None, forecaster: Forecaster, has_all_failed: bool, misfit: float
) -> bool:
    if present is None or has_all_failed:
        return 2 * found.failures <= len(forecaster.members)
    least = max(WORTHWHILE, WORTHWHILE_PER_MISFIT * misfit) * abs(found.cost)
    return found.failures <= _tolerated(present, forecaster) and present.cost - found.cost > least
