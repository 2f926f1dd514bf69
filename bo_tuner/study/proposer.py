"""Decides what a study tries next: what is owed first, then the strategy's proposal."""

from dataclasses import replace
from typing import TYPE_CHECKING

import numpy as np

from bo_tuner.core import Array, BoTunerError, SimulationTable, Trial
from bo_tuner.core.trial import PUT_OFF
from bo_tuner.optimize import Problem, ProposalContext, Strategy
from bo_tuner.optimize.proposal_context import SAME_POINT
from bo_tuner.optimize.registry import make_strategy
from bo_tuner.study.history import observations
from bo_tuner.study.preflight import table_for
from bo_tuner.study.store import Store
from bo_tuner.study.stored_study import EXTRA_ORIGINS, REQUESTED_ORIGINS, StoredStudy
from bo_tuner.study.traces import Traces

if TYPE_CHECKING:
    from bo_tuner.simulation.workers import Workers


class ProposalEndedError(Exception):
    """The user has asked for a trial, or the study is closing."""


class Proposer:
    """It makes the strategy when that is first needed, which may simulate and train."""

    def __init__(self, store: Store) -> None:
        self._store, self._stored = store, store.content
        self._strategy: Strategy | None = None
        self._workers: Workers | None = None
        self._is_closing = self._is_hurried = False
        self.advice = ""
        self.activity = ""  # how far a fit has come, while one runs

    def strategy(self) -> Strategy:
        if self._strategy is None:
            config = self._stored.config
            problem = self._problem(table_for(config))
            made = self._fitted(problem) if config.fits else None
            self._strategy = made or make_strategy(config.optimizer.strategy, problem, config.source.folder)
        return self._strategy

    def hurry(self) -> None:
        """From any thread: the proposal that is being made does without its fit."""
        self._is_hurried = bool(self.activity)

    def close(self) -> None:
        """From any thread. It ends a fit that is under way."""
        self._is_closing = True
        if self._workers:
            self._workers.close()

    def _fitted(self, problem: Problem) -> Strategy:
        from bo_tuner.fitting.fitter import Fitter
        from bo_tuner.fitting.memory import FitMemory
        from bo_tuner.fitting.strategy import FittedAuto
        from bo_tuner.simulation.workers import Workers

        config, memory = self._stored.config, FitMemory(lambda: self._store.folder)
        memory.load(self._store.folder)
        self._workers = Workers(config.simulation.scheduler if config.simulation else None)
        return FittedAuto(problem, Fitter(config, memory, self._workers), self._watch)

    def _watch(self, activity: str) -> None:
        self.activity = activity
        if self._is_closing or self._store.content.owed:
            raise ProposalEndedError
        if self._is_hurried:
            raise BoTunerError("the operator skipped the fit")

    def next_trial(self) -> tuple[Trial, int | None]:
        """A new trial, and the void one that it repeats, if any."""
        stored, config = self._stored, self._stored.config
        space, trial_id = config.space, len(stored.trials) + 1
        # Counting void trials here would make a crash change the rest of the study.
        counted = sum(trial.state != "void" for trial in stored.trials)
        seed = int(np.random.SeedSequence([config.optimizer.seed, counted]).generate_state(1)[0])

        if owed := stored.owed:
            return Trial(
                trial_id, owed[0].parameters, origin=owed[0].origin, seed=seed, condition=owed[0].condition
            ), None
        for void in stored.trials:
            if self._comes_again(void):
                return replace(void, id=trial_id, state="open", void_reason="", note="", seed=seed), void.id
        if config.baseline is not None:
            baseline = space.typed(config.baseline)
            offered = [
                trial.condition for trial in stored.trials if trial.parameters == baseline and trial.origin != "carried"
            ]
            for condition in config.conditions or [None]:
                if condition not in offered:
                    return Trial(trial_id, baseline, origin="baseline", seed=seed, condition=condition), None
        try:
            return replace(self._from_strategy(trial_id), seed=seed), None
        except ProposalEndedError:
            if self._is_closing:
                raise BoTunerError(f"{self._store.folder}: the study is closed") from None
            return self.next_trial()
        finally:
            self.activity, self._is_hurried = "", False

    def _comes_again(self, trial: Trial) -> bool:
        stored = self._stored
        if trial.state != "void" or trial.origin in (*EXTRA_ORIGINS, *REQUESTED_ORIGINS):
            return False
        # The strategy knows more by now.
        is_stale = stored.is_stale(trial) or (trial.reason == PUT_OFF and trial.origin != "baseline")
        return not (is_stale or trial.id in stored.retried or trial.id in stored.skipped) and stored.allows(trial)

    def _from_strategy(self, trial_id: int) -> Trial:
        stored, space = self._stored, self._stored.config.space

        def points(trials: list[Trial]) -> list[Array]:
            return [space.encode(trial.parameters) for trial in trials if space.allows(trial.parameters)]

        history = observations(space, stored.trials, Traces(self._store.folder, stored.config).if_readable)
        proposal = self.strategy().propose(
            history,
            pending=points([trial for trial in stored.trials if trial.state == "open"]),
            skipped=points([trial for trial in stored.trials if trial.id in stored.skipped]),
        )
        self.advice = proposal.advice
        trial = Trial(trial_id, {}, origin=stored.config.optimizer.strategy, prediction=proposal.prediction)
        # A point that runs again has the very same values, which decoding would round.
        condition, context = proposal.condition, ProposalContext(self._problem(None), history, [], [])
        if condition or context.inside(proposal.point):
            for earlier in reversed(stored.trials):
                if earlier.state != "void" and _is_at(stored, earlier, proposal.point):
                    return replace(trial, parameters=earlier.parameters, condition=condition)
        # This holds any strategy, the user's too, to `max_step` and the constraints.
        point = context.allowed(proposal.point)
        prediction = proposal.prediction if np.allclose(point, space.snap(proposal.point)) else None
        return replace(trial, parameters=space.decode(point), prediction=prediction, condition=condition)

    def _problem(self, table: SimulationTable | None) -> Problem:
        config = self._stored.config
        space, settings = config.space, config.optimizer
        baseline = None if config.baseline is None else space.encode(config.baseline)
        return Problem(
            space,
            table,
            settings.seed,
            settings.trials,
            settings.max_step,
            baseline=baseline,
            objective=config.objective,
            max_risk=settings.max_risk,
        )


def _is_at(stored: StoredStudy, trial: Trial, point: Array) -> bool:
    return stored.allows(trial) and bool(
        np.abs(stored.config.space.encode(trial.parameters) - point).max() < SAME_POINT
    )
