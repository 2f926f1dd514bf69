"""Decides what a study tries next: what is owed first, then the strategy's proposal."""

from dataclasses import replace

import numpy as np

from bo_tuner.core import Array, SimulationTable, Trial
from bo_tuner.optimize import Problem, Strategy
from bo_tuner.optimize.proposal_context import step_limits
from bo_tuner.optimize.registry import make_strategy
from bo_tuner.study.history import observations
from bo_tuner.study.preflight import table_for
from bo_tuner.study.store import EXTRA_ORIGINS, StoredStudy


class Proposer:
    """It makes the strategy when that is first needed, which may simulate and train."""

    def __init__(self, stored: StoredStudy) -> None:
        self._stored = stored
        self._strategy: Strategy | None = None
        self.advice = ""

    def strategy(self) -> Strategy:
        if self._strategy is None:
            config = self._stored.config
            problem = self._problem(table_for(config))
            self._strategy = make_strategy(config.optimizer.strategy, problem, config.source.folder)
        return self._strategy

    def next_trial(self) -> tuple[Trial, int | None]:
        """A new trial, and the void one that it repeats, if any."""
        stored, config = self._stored, self._stored.config
        space, trial_id = config.space, len(stored.trials) + 1
        # Counting void trials here would make a crash change the rest of the study.
        counted = sum(trial.state != "void" for trial in stored.trials)
        seed = int(np.random.SeedSequence([config.optimizer.seed, counted]).generate_state(1)[0])

        if stored.owed:
            return Trial(trial_id, stored.owed[0], origin="confirm", seed=seed), None
        for void in stored.trials:
            if self._comes_again(void):
                return replace(void, id=trial_id, state="open", void_reason="", note="", seed=seed), void.id
        if config.baseline is not None:
            baseline = space.typed(config.baseline)
            if not any(trial.parameters == baseline for trial in stored.trials):
                return Trial(trial_id, baseline, origin="baseline", seed=seed), None
        return replace(self._from_strategy(trial_id), seed=seed), None

    def _comes_again(self, trial: Trial) -> bool:
        stored = self._stored
        if trial.state != "void" or trial.origin in EXTRA_ORIGINS:
            return False
        settled = trial.id in stored.retried or trial.id in stored.skipped
        return not settled and stored.config.space.allows(trial.parameters)

    def _from_strategy(self, trial_id: int) -> Trial:
        stored, space = self._stored, self._stored.config.space

        def points(trials: list[Trial]) -> list[Array]:
            return [space.encode(trial.parameters) for trial in trials if space.allows(trial.parameters)]

        history = observations(space, stored.trials)
        proposal = self.strategy().propose(
            history,
            pending=points([trial for trial in stored.trials if trial.state == "open"]),
            skipped=points([trial for trial in stored.trials if trial.id in stored.skipped]),
        )
        self.advice = proposal.advice
        # This holds any strategy, the user's too, to `max_step`.
        point = space.snap(np.clip(proposal.point, *step_limits(self._problem(None), history)))
        prediction = proposal.prediction if np.allclose(point, space.snap(proposal.point)) else None
        return Trial(trial_id, space.decode(point), origin=stored.config.optimizer.strategy, prediction=prediction)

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
        )
