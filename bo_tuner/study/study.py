"""Ask and tell."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager, ExitStack, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from bo_tuner.config import MAX_NOTE_CHARACTERS, StudyConfig
from bo_tuner.core import InputError, Outcome, Parameters, Trace, Trial, suggest
from bo_tuner.core.trial import CORRECTED, PUT_OFF
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.protocol.wire import Result
from bo_tuner.study.comparability import changes, meaning_of, stored_meaning
from bo_tuner.study.history import best_trial, own_trials, requirement_in_the_way, why_no_best
from bo_tuner.study.preflight import load_study
from bo_tuner.study.proposer import Proposer
from bo_tuner.study.store import RUN_LOCK, STORE_LOCK, Store
from bo_tuner.study.stored_study import Request, StoredStudy
from bo_tuner.study.told import countable, told_outcome
from bo_tuner.study.traces import keep_trace, read_trace
from bo_tuner.system.files import InUseError, is_locked

TRIALS_BEFORE_OBSTACLE = 5  # until then, a requirement that no trial has kept is no news


class Study(AbstractContextManager["Study"]):
    """A study's folder, open for writing. What a method accepts is on disk when it returns. Trials are copies."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self._store = store
        self._proposer = Proposer(store)

    @classmethod
    def open(cls, folder: str | Path, config: str | Path | Mapping[str, Any] | StudyConfig | None = None) -> Self:
        """Create or resume. `config` is a study file, a shipped study's name or a mapping; a resume needs none."""
        resolved = config if config is None or isinstance(config, StudyConfig) else load_study(config)
        meaning = meaning_of(resolved) if resolved else {}
        study = cls(Path(folder), Store(Path(folder), resolved, meaning))
        try:
            study._collect_outbox()
            if resolved:
                study._adopt(resolved, meaning)
        except BaseException:
            study.close()
            raise
        return study

    @classmethod
    def join(cls, folder: str | Path) -> Self:
        """To correct, note, try or confirm, whether or not another process runs the study. It cannot `ask`."""
        study = cls(Path(folder), Store(Path(folder), None, {}, is_guest=True))
        with ExitStack() as on_error:
            on_error.enter_context(study)._collect_outbox()
            on_error.pop_all()
        return study

    def close(self) -> None:
        """Release the folder for another writer."""
        self._proposer.close()
        self._store.close()

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def stored(self) -> StoredStudy:
        """The record itself, for reading only."""
        return self._store.content

    @property
    def uuid(self) -> str:
        """Names the study in its topics and its bags."""
        return self.stored.uuid

    @property
    def config(self) -> StudyConfig:
        """The study file as it last ran."""
        return self.stored.config

    @property
    def trials(self) -> list[Trial]:
        """All of them, in the order of their ids: open, done and void."""
        return [copy.deepcopy(trial) for trial in self.stored.trials]

    @property
    def finished(self) -> bool:
        """Whether the budget of trials is spent, and nothing that you asked for is owed. `ask` goes on regardless."""
        return self.stored.remaining == 0

    @property
    def advice(self) -> str:
        """What the strategy said with its last proposal, such as that further trials are unlikely to pay."""
        stored = self.stored
        obstacle = requirement_in_the_way(stored.config, stored.trials) if stored.done >= TRIALS_BEFORE_OBSTACLE else ""
        return f"So far {obstacle}." if obstacle else self._proposer.advice

    @property
    def activity(self) -> str:
        """How far the fit for a proposal has come, for another thread to show. Empty if none is under way."""
        return self._proposer.activity

    def hurry(self) -> None:
        """From another thread: make the proposal that is under way without its fit."""
        self._proposer.hurry()

    def prepare(self) -> None:
        """Simulate and train whatever the strategy needs. The first `ask` does this otherwise."""
        self._proposer.strategy()

    def ask(self) -> Trial:
        """The trial that is still open, else a new one. It makes way once it is stale, or for your own."""
        waiting = [trial.id for trial in self.stored.trials if trial.state == "open"]
        if len(waiting) == 1 and waiting == self.stored.superseded:  # of several, some may be running
            self.void(waiting[0], PUT_OFF)
        return self.ask_batch(1)[0]

    def ask_batch(self, count: int) -> list[Trial]:
        """`count` open trials, for several robots at once: those still open, then new ones."""
        if count < 1:
            raise InputError(f"a batch has at least one trial, not {count}")
        if self._store.is_guest:
            raise InputError(f"{self.folder}: a study that was joined proposes nothing. Open it")
        while len(batch := [trial for trial in self.stored.trials if trial.state == "open"]) < count:
            self._store.add_proposal(*self._proposer.next_trial())
        return [copy.deepcopy(trial) for trial in batch[:count]]

    def tell(
        self,
        trial_id: int,
        cost: float | None = None,
        fell: bool = False,
        features: Mapping[str, float] | None = None,
        *,
        trace: Trace | None = None,
    ) -> Trial:
        """Close an open trial. A lower cost is better, and a fall needs none. `features` become its metrics.

        A `trace` is measured as a live trial is, and kept. Without a cost, `trial.cost` gives it.
        """
        trial = self.trial(trial_id)
        if trial.state != "open":
            raise InputError(f"trial {trial_id} is already {trial.state}; `correct` changes its verdict")
        outcome = told_outcome(self.config.under(trial.condition), cost, fell, features or {}, trace)
        keep_trace(self._store.folder, trial.id, trace)
        return self._store_outcome(trial_id, outcome)

    def trace(self, trial_id: int) -> Trace:
        """The signals that a trial was measured by: as they were told, from its bag, or simulated again."""
        return read_trace(self._store.folder, trial_id)

    def void(self, trial_id: int, reason: str = "", *, retry: bool = True) -> Trial:
        """A fault of the rig: nothing is learnt, and with `retry` the parameters come again under a new id.

        Without `retry`, as when a controller refuses them, later proposals keep away from them.
        """
        if self._store.is_guest and self.trial(trial_id).state == "open" and is_running(self.folder):
            raise InputError(f"trial {trial_id} is waiting or under way. The operator can skip or discard it")
        if self.trial(trial_id).state != "void":
            self._store.add_result(trial_id, None, str(reason), retry, {})
        return self.trial(trial_id)

    def correct(self, trial_id: int, *, fell: bool, cost: float | None = None) -> Trial:
        """Overrule a closed trial's verdict. The earlier one stays in the store."""
        trial = self.trial(trial_id)
        if trial.state == "open":
            raise InputError(f"trial {trial_id} has not run yet")
        if cost is None and trial.fell == fell:
            cost = trial.cost
        return self._store_outcome(
            trial_id, replace(countable(Outcome.checked(cost, fell, trial.metrics), cost), reason=CORRECTED)
        )

    def note(self, trial_id: int, text: str) -> None:
        """Keep a remark with a trial, in place of any earlier one."""
        self.trial(trial_id)
        if len(text) > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note has at most {MAX_NOTE_CHARACTERS:,} characters, not {len(text):,}")
        self._store.add_note(trial_id, text)

    def add(
        self,
        parameters: Mapping[str, Any],
        outcome: Outcome,
        source: str = "",
        condition: str | None = None,
        *,
        is_remeasured: bool = False,
    ) -> Trial:
        """Learn from a trial that ran elsewhere, which `source` names. It does not count toward `trials`."""
        trial_id, values = len(self.stored.trials) + 1, self._typed(parameters)
        trial = Trial(trial_id, values, origin="carried", source=source, condition=self._known_condition(condition))
        self._store.add_proposal(replace(trial, is_remeasured=is_remeasured), None, outcome)
        return self.trial(trial.id)

    def revise(self, trial_id: int, outcome: Outcome, source: str) -> None:
        """Bring a carried trial up to date with its source."""
        trial = self.trial(trial_id)
        if (trial.state, trial.cost, trial.fell, trial.metrics) != (
            "done",
            outcome.cost,
            outcome.fell,
            outcome.metrics,
        ):
            self._store_outcome(trial_id, outcome)
        if trial.source != source:
            self._store.add_source(trial_id, source)

    def try_next(self, values: Mapping[str, Any], condition: str | None = None) -> Parameters:
        """Make these the next trial, and return all its parameters. The others are the best's, or the baseline's.

        It counts toward `trials`, and runs even if those are spent. Left out, its condition is the last trial's.
        """
        config, space = self.config, self.config.space
        for name in values:
            if name not in config.parameters:
                raise InputError(f"there is no parameter '{name}'. {suggest(str(name), config.parameters)}")
        best = best_trial(config, self.stored.trials, provisional=True) if set(space.names) - set(values) else None
        others = best[0].parameters if best else config.baseline or {}
        if lacking := [name for name in space.names if name not in values and name not in others]:
            raise InputError(f"give {', '.join(lacking)} too: there is no best trial or baseline to take them from")
        parameters = self._typed({**others, **values})
        if objection := space.objection(parameters):
            raise InputError(": ".join(objection))
        self._store.add_requests([Request(parameters, "try", self._known_condition(condition))])
        return parameters

    def confirm(self, count: int) -> Trial:
        """Run the best parameters `count` more times under each condition, before anything else, on top of `trials`."""
        best, stored = self.best(), self.stored
        if best is None:
            raise InputError(
                f"{self.folder}: {why_no_best(self.config, stored.trials)}, so there is nothing to confirm"
            )
        waiting = [each.condition for each in stored.outstanding("confirm")]
        conditions = sorted(self.config.conditions or [None], key=lambda name: name != stored.present_condition)
        self._store.add_requests(
            Request(best.parameters, "confirm", name) for name in conditions for _ in range(count - waiting.count(name))
        )
        return best

    def record(self, result: Result) -> bool:
        """Store what a trial manager reported. Returns False for a duplicate or a foreign id."""
        trials = self.stored.trials
        if result.uuid != self.uuid or not 1 <= result.trial_id <= len(trials):
            return False
        state = trials[result.trial_id - 1].state
        if state != "open" and not (state == "done" and result.discarded):
            return False
        outcome, reason = result.outcome, result.reason
        if outcome:
            try:
                checked = countable(
                    Outcome.checked(outcome.cost, outcome.fell, outcome.metrics, outcome.fall), outcome.cost
                )
                outcome = replace(checked, reason=outcome.reason)
            except InputError as error:
                outcome, reason = None, str(error)
        self._store.add_result(result.trial_id, outcome, reason, result.retry, result.applied)
        return True

    def trial(self, trial_id: int) -> Trial:
        """By its id, which counts from 1."""
        return copy.deepcopy(self.stored.trial(trial_id, self.folder))

    def best(self) -> Trial | None:
        """The recommended trial: no fall, every requirement kept, and it ran in this study, under each condition."""
        best = best_trial(self.config, self.stored.trials)
        return copy.deepcopy(best[0]) if best else None

    def _typed(self, parameters: Mapping[str, Any]) -> Parameters:
        space = self.config.space
        for name, value in space.fixed.items():
            if parameters.get(name, value) != value:
                raise InputError(f"{name} is fixed at {value!r} here, and cannot be {parameters[name]!r}")
        return space.typed(parameters)

    def _known_condition(self, name: str | None) -> str | None:
        if name is not None and name not in self.config.conditions:
            raise InputError(f"there is no condition '{name}'. {suggest(str(name), self.config.conditions)}")
        return name or self.stored.present_condition

    def _store_outcome(self, trial_id: int, outcome: Outcome) -> Trial:
        self._store.add_result(int(trial_id), outcome, "", False, {})
        return self.trial(trial_id)

    def _collect_outbox(self) -> None:
        # A trial manager that is still running delivers its results itself.
        with suppress(InUseError), Outbox(self.folder) as outbox:
            for result in outbox.results():
                self.record(result)
                outbox.remove(result.trial_id)

    def _adopt(self, config: StudyConfig, meaning: dict[str, Any]) -> None:
        stored = self.stored
        changed = changes(stored_meaning(stored.config, stored.meaning), meaning)
        if changed and own_trials(stored.trials):
            raise InputError(
                f"{self.folder} has trials whose costs would not compare with new ones:\n  "
                + "\n  ".join(changed)
                + f"\nUse another folder. `bo-tuner carry {self.folder} STUDY --out DIR` takes the trials along, "
                f"and `bo-tuner replay {self.folder} --study STUDY --into DIR` measures them anew."
            )
        for trial in stored.trials:
            if trial.state == "open" and (changed or not config.space.allows(trial.parameters)):
                self.void(trial.id, "the study file changed")
        self._store.add_config(config, meaning)


def is_running(folder: Path) -> bool:
    """Whether a command or a program has the study open."""
    return any(is_locked(folder / name) for name in (RUN_LOCK, STORE_LOCK))
