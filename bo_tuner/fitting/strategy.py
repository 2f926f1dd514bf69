"""`auto` with a fitted simulator. While that is trusted and sees a gain, it leads. Otherwise it only vets."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from bo_tuner.core import BoTunerError
from bo_tuner.core.objective import MAX_RISK
from bo_tuner.fitting.findings import verdict
from bo_tuner.fitting.fitter import CALIBRATING_SHARE, Fitter, NoTracesError, members_of
from bo_tuner.fitting.forecast import Forecaster, KnownOutcomes
from bo_tuner.fitting.leader import blind_reach, leader_of
from bo_tuner.fitting.memory import Fit
from bo_tuner.fitting.rollouts import Rollouts
from bo_tuner.fitting.steps import Steps, safest_first
from bo_tuner.fitting.trust import Trust
from bo_tuner.optimize import Problem, Proposal, ProposalContext
from bo_tuner.optimize.auto.conditions import present_condition
from bo_tuner.optimize.auto.strategy import Auto
from bo_tuner.optimize.proposal_context import visits_among
from bo_tuner.system import log, progress_bar

Watcher = Callable[[str], None]

EAGER_TRIALS, REFIT_GROWTH = 3, 2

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
            if self._fitter.workers:
                self._fitter.workers.close()  # they may be dead, or still at work
            if isinstance(error, NoTracesError) and all(each.is_carried for each in context.history):
                return usual
            return replace(usual, advice=f"Going on without fitting the simulator: {error}")

    def _progress(self, advance: Callable[[int], None]) -> Callable[[int], None]:
        def percent() -> int:
            return min(100 * self._done // self._budget, 99)

        def count(rollouts: int) -> None:
            before, self._done = percent(), self._done + rollouts
            advance(percent() - before)
            self._watch(f"Fitting and searching the simulator: {percent()}%.")

        return count

    def _with_simulator(self, context: ProposalContext, usual: Proposal, advance: Callable[[int], None]) -> Proposal:
        fitter, leader = self._fitter, leader_of(context)
        fit = fitter.latest(context.history)
        fit = None if fit is None or self._is_due(context, fit) else fit
        rollouts = Rollouts(fitter.twin(context.history[: fit.count if fit else None]), fitter.workers, advance)
        budget = self._budget = fitter.budget(rollouts, usual.point if leader is None else leader)
        if not context.history:
            prior = Forecaster(context, rollouts, fitter.prior_members(rollouts.twin))
            return usual if len(context.pending) else safest_first(context, prior, usual, self._promising_rows(context))

        fit = fit or fitter.fit(context.history, rollouts, budget)
        trust, is_fresh = fitter.memory.trust(fit, context.trials), fit.count == len(context.history)
        if is_fresh:
            fit_log.info("%s", verdict(fit, trust))
        if rollouts.failure:
            usual = replace(usual, advice=f"Some rollouts of the fit failed, and count as falls: {rollouts.failure}")
        is_repeat = visits_among(usual.point, context.trials.points) > 0
        if not trust.match or (is_repeat and not is_fresh):
            return usual

        self._known = {fit.digest: self._known.get(fit.digest, {})}
        members = members_of(rollouts.twin, fit.ensembles)
        forecaster = Forecaster(context, rollouts, members, leader, self._known[fit.digest])
        steps = Steps(context, forecaster, leader, trust)
        # Near the budget's end, a new point could no longer run under every condition.
        must_confirm = is_repeat and context.remaining < 2 * context.objective.condition_count - 1
        may_lead = is_fresh and trust.has_say and not len(context.pending) and not must_confirm
        reach, left = self._reach(context, forecaster, trust), round((1 - CALIBRATING_SHARE) * budget)
        if may_lead and reach and (found := steps.best(self._promising_rows(context), reach, left)):
            fitter.memory.note(steps.lead(found))
            condition = context.objective.condition_name(present_condition(context.trials))
            return Proposal(found.point, steps.prediction(found), usual.advice, condition)
        return usual if is_repeat else steps.vetted(usual)

    def _reach(self, context: ProposalContext, forecaster: Forecaster, trust: Trust) -> float:
        rules, unseen = self._fitter.config.trial, forecaster.unseen
        reach = trust.reach * min(np.sqrt(context.max_risk / MAX_RISK), 1.0)
        return float(min([reach, *(blind_reach(rules, metrics, unseen) for metrics in forecaster.leaders_metrics)]))

    def _is_due(self, context: ProposalContext, fit: Fit) -> bool:
        """After the first trials and after each that it led or that failed. Else ever more seldom."""
        count, last = len(context.history), context.trials[-1:]
        memory = self._fitter.memory
        was_led = memory.has_led(last.points[0])
        is_news = bool(last.failed[0]) and memory.trust(fit, context.trials).has_say
        return count <= EAGER_TRIALS or was_led or is_news or count >= REFIT_GROWTH * fit.count
