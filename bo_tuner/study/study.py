"""Ask and tell."""

import copy
from collections.abc import Mapping
from contextlib import AbstractContextManager, suppress
from dataclasses import replace
from pathlib import Path
from typing import Any, Self

from bo_tuner.config import MAX_NOTE_CHARACTERS, StudyConfig
from bo_tuner.core import Fall, InputError, Outcome, Trial
from bo_tuner.core.trial import CORRECTED
from bo_tuner.protocol.outbox import Outbox
from bo_tuner.protocol.wire import Result
from bo_tuner.study.comparability import changes, meaning_of, stored_meaning
from bo_tuner.study.history import best_trial
from bo_tuner.study.preflight import load_study
from bo_tuner.study.proposer import Proposer
from bo_tuner.study.store import Store, StoredStudy
from bo_tuner.system.files import InUseError


class Study(AbstractContextManager["Study"]):
    """A study's folder, open for writing. What a method accepts is on disk when it returns. Trials are copies."""

    def __init__(self, folder: Path, store: Store) -> None:
        self.folder = folder
        self._store = store
        self._proposer = Proposer(store.content)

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

    def close(self) -> None:
        """Release the folder for another writer."""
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
        """Whether the budget of trials is spent, and no confirmation is owed. `ask` goes on regardless."""
        return self.stored.remaining == 0

    @property
    def advice(self) -> str:
        """What the strategy said with its last proposal, such as that further trials are unlikely to pay."""
        return self._proposer.advice

    def prepare(self) -> None:
        """Simulate and train whatever the strategy needs. The first `ask` does this otherwise."""
        self._proposer.strategy()

    def ask(self) -> Trial:
        """The trial that is still open, else a new one."""
        return self.ask_batch(1)[0]

    def ask_batch(self, count: int) -> list[Trial]:
        """`count` open trials, for several robots at once: those still open, then new ones."""
        if count < 1:
            raise InputError(f"a batch has at least one trial, not {count}")
        while len(batch := [trial for trial in self.stored.trials if trial.state == "open"]) < count:
            self._store.add_proposal(*self._proposer.next_trial())
        return [copy.deepcopy(trial) for trial in batch[:count]]

    def tell(
        self, trial_id: int, cost: float | None = None, fell: bool = False, features: Mapping[str, float] | None = None
    ) -> Trial:
        """Close an open trial. A lower cost is better, and a fall needs none. `features` become its metrics."""
        self._open_trial(trial_id)
        return self._store_outcome(trial_id, _countable(cost, fell, features or {}))

    def void(self, trial_id: int, reason: str = "", *, retry: bool = True) -> Trial:
        """A fault of the rig: nothing is learnt, and with `retry` the parameters come again under a new id."""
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
        return self._store_outcome(trial_id, replace(_countable(cost, fell, trial.metrics), reason=CORRECTED))

    def note(self, trial_id: int, text: str) -> None:
        """Keep a remark with a trial, in place of any earlier one."""
        self.trial(trial_id)
        if len(text) > MAX_NOTE_CHARACTERS:
            raise InputError(f"a note has at most {MAX_NOTE_CHARACTERS:,} characters, not {len(text):,}")
        self._store.add_note(trial_id, text)

    def add(self, parameters: Mapping[str, Any], outcome: Outcome, source: str = "") -> Trial:
        """Learn from a trial that ran elsewhere, which `source` names. It does not count toward `trials`."""
        space = self.config.space
        differing = [name for name, value in space.fixed.items() if parameters.get(name, value) != value]
        if differing:
            name = differing[0]
            raise InputError(f"{name} is fixed at {space.fixed[name]!r} here, and was {parameters[name]!r} there")
        trial = Trial(len(self.stored.trials) + 1, space.typed(parameters), origin="carried", source=source)
        self._store.add_proposal(trial, None, outcome)
        return self.trial(trial.id)

    def revise(self, trial_id: int, outcome: Outcome, source: str) -> None:
        """Bring a carried trial up to date with its source."""
        trial = self.trial(trial_id)
        if (trial.state, trial.cost, trial.fell) != ("done", outcome.cost, outcome.fell):
            self._store_outcome(trial_id, outcome)
        if trial.source != source:
            self._store.add_source(trial_id, source)

    def confirm(self, count: int) -> Trial:
        """Run the best parameters `count` more times before anything else, on top of `trials`."""
        best = self.best()
        if best is None:
            raise InputError(f"{self.folder}: no trial has succeeded, so there is nothing to confirm")
        self._store.add_requests(best.parameters, count - self.stored.confirming)
        for trial in self.stored.trials:
            if trial.state == "open" and trial.origin != "confirm":
                self.void(trial.id, "put off for a confirmation")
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
                checked = _countable(outcome.cost, outcome.fell, outcome.metrics, outcome.fall)
                outcome = replace(checked, reason=outcome.reason)
            except InputError as error:
                outcome, reason = None, str(error)
        self._store.add_result(result.trial_id, outcome, reason, result.retry, result.applied)
        return True

    def trial(self, trial_id: int) -> Trial:
        """By its id, which counts from 1."""
        trials = self.stored.trials
        if trial_id not in range(1, len(trials) + 1):
            raise InputError(f"{self.folder}: there is no trial {trial_id!r}; the study has {len(trials)}")
        return copy.deepcopy(trials[int(trial_id) - 1])

    def best(self) -> Trial | None:
        """The recommended trial, which never is a fall."""
        best = best_trial(self.config, self.stored.trials)
        return copy.deepcopy(best[0]) if best else None

    def _open_trial(self, trial_id: int) -> None:
        state = self.trial(trial_id).state
        if state != "open":
            raise InputError(f"trial {trial_id} is already {state}; `correct` changes its verdict")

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
        if changed and any(trial.state == "done" for trial in stored.trials):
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


def _countable(cost: Any, fell: Any, metrics: Mapping[str, Any], fall: Fall | None = None) -> Outcome:
    outcome = Outcome.checked(cost, fell, metrics, fall)
    if outcome.cost is None and not outcome.fell:
        raise InputError(f"a trial that did not fall needs a finite cost, not {cost!r}")
    return outcome
