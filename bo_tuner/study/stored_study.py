"""What a store's rows add up to: the trials, and what is still to run."""

from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, NamedTuple

from bo_tuner.config import NodeValues, StudyConfig
from bo_tuner.core import InputError, Outcome, Parameters, Prediction, Trial
from bo_tuner.core.objective import MAX_RISK

EXTRA_ORIGINS = ("confirm", "carried")  # such trials teach, but are outside the budget

REQUESTED_ORIGINS = ("try", "confirm")  # what the user asked for comes before anything else, and in this order
BLIND_STRATEGIES = ("random", "lhs", "sim_ranking")  # no result changes what they propose
Row = dict[str, Any]


class Request(NamedTuple):
    """A trial that the user asked for."""

    parameters: Parameters
    origin: str
    condition: str | None = None


@dataclass
class StoredStudy:
    """A study as it stands."""

    uuid: str
    config: StudyConfig
    meaning: dict[str, Any] = field(default_factory=dict)
    versions: dict[str, str] = field(default_factory=dict)
    trials: list[Trial] = field(default_factory=list)
    applied: dict[int, NodeValues] = field(default_factory=dict)
    requests: list[Request] = field(default_factory=list)
    retried: set[int] = field(default_factory=set)  # void trials whose parameters have come again
    skipped: set[int] = field(default_factory=set)  # void trials whose parameters never will
    # How often the grounds of proposals have changed other than by a new result: by a verdict that was overruled, a
    # discarded or carried trial, or the study file. Each trial keeps the count at which it was proposed.
    revisions: int = 0
    proposed_at: dict[int, int] = field(default_factory=dict)

    def trial(self, trial_id: int, folder: str | Path) -> Trial:
        """By its id, which counts from 1. `folder` is for the error."""
        if trial_id not in range(1, len(self.trials) + 1):
            raise InputError(f"{folder}: there is no trial {trial_id!r}; the study has {len(self.trials)}")
        return self.trials[int(trial_id) - 1]

    def allows(self, trial: Trial | Request) -> bool:
        """Whether it could be proposed today."""
        return trial.condition in (self.config.conditions or [None]) and self.config.space.allows(trial.parameters)

    @property
    def owed(self) -> list[Request]:
        """The requests that have not been proposed yet, in the order in which they will be."""
        owed = list(self.requests)
        for trial in self.trials if owed else ():
            met = Request(trial.parameters, trial.origin, trial.condition)
            if (trial.state != "void" or trial.id in self.skipped) and met in owed:
                owed.remove(met)
        return sorted(filter(self.allows, owed), key=_turn)

    def outstanding(self, origin: str) -> list[Trial | Request]:
        """What was asked for in this way, and is still to run."""
        waiting: list[Trial | Request] = [trial for trial in self.trials if trial.state == "open"]
        waiting += self.owed
        return [each for each in waiting if each.origin == origin]

    def is_stale(self, trial: Trial) -> bool:
        """Whether a strategy proposed it on grounds that no longer hold."""
        is_the_users = trial.origin in ("baseline", *REQUESTED_ORIGINS)
        is_blind = trial.origin in BLIND_STRATEGIES and self.config.optimizer.max_step is None
        return not (is_the_users or is_blind) and self.proposed_at.get(trial.id, self.revisions) < self.revisions

    @property
    def superseded(self) -> list[int]:
        """The open trials that are stale, or are to make way for a request, unless they have begun."""
        owed, waiting = self.owed, (trial for trial in self.trials if trial.state == "open")
        return [trial.id for trial in waiting if self.is_stale(trial) or (owed and _turn(owed[0]) < _turn(trial))]

    @property
    def present_condition(self) -> str | None:
        """That of the last trial, which is still set up; or else the first."""
        conditions = self.config.conditions
        ran = (t.condition for t in reversed(self.trials) if t.origin != "carried" and t.condition in conditions)
        return next(ran, next(iter(conditions), None))

    @property
    def done(self) -> int:
        """The trials that count toward the budget."""
        return sum(t.state == "done" and t.origin not in EXTRA_ORIGINS for t in self.trials)

    @property
    def remaining(self) -> int:
        tries, confirmations = (len(self.outstanding(origin)) for origin in REQUESTED_ORIGINS)
        return max(self.config.optimizer.trials - self.done, tries) + confirmations

    def take_in(self, table: str, row: Row) -> None:
        if table == "configs":
            self.revisions += reshapes(self.config.model_dump(mode="json"), row["config"])
            self.config = StudyConfig.model_validate(row["config"])
            self.meaning, self.versions = row["meaning"], row["versions"]
            self.trials = [self._judged(trial) for trial in self.trials]
        elif table == "requests":
            self.requests.append(Request(row["parameters"], row.get("origin", "confirm"), row.get("condition")))
        elif table == "proposals":
            if row["id"] != len(self.trials) + 1:
                raise ValueError(f"trial {len(self.trials) + 1} is missing")
            prediction = row["prediction"] and Prediction(**row["prediction"])
            trial = Trial(row["id"], row["parameters"], origin=row["origin"], prediction=prediction, seed=row["seed"])
            self.trials.append(
                replace(trial, condition=row.get("condition"), is_remeasured=bool(row.get("is_remeasured")))
            )
            self.proposed_at |= {trial.id: row["revisions"]} if "revisions" in row else {}
            self.revisions += trial.origin == "carried"
            if row["retry_of"]:
                self.retried.add(row["retry_of"])
        elif table == "notes":
            self._change(row["trial"], note=row["text"])
        elif table == "sources":
            self._change(row["trial"], source=row["source"])
        else:
            self._take_in_result(row)

    def _take_in_result(self, row: Row) -> None:
        trial_id = row["trial"]
        self.skipped.discard(trial_id)
        if self.trials[trial_id - 1].state != "open":
            self.revisions += 1
            self.proposed_at.pop(trial_id, None)  # a discarded trial comes again as it was
        if row["applied"]:
            self.applied[trial_id] = row["applied"]
        if row["outcome"]:
            self._change(trial_id, state="done", outcome=Outcome.from_record(row["outcome"]))
            return
        self._change(trial_id, state="void", outcome=None, void_reason=row["reason"])
        if not row["retry"]:
            self.skipped.add(trial_id)

    def _change(self, trial_id: int, **changes: Any) -> None:
        self.trials[trial_id - 1] = self._judged(replace(self.trials[trial_id - 1], **changes))

    def _judged(self, trial: Trial) -> Trial:
        unmet = self.config.objective.unmet(trial.outcome) if trial.outcome and self.config.trial.require else []
        return trial if unmet == trial.unmet else replace(trial, unmet=unmet)


def reshapes(before: Row, after: Row) -> bool:
    """Whether these two study files, as they are stored, ask different things of a proposal."""

    def demands(config: Row) -> list[Any]:
        settings = config["optimizer"]
        limits = settings.get("max_step"), settings.get("max_risk", MAX_RISK), config["trial"].get("require") or {}
        return [settings.get("strategy"), config.get("baseline"), *limits]

    return demands(before) != demands(after)


def _turn(trial: Trial | Request) -> int:
    return (*REQUESTED_ORIGINS, trial.origin).index(trial.origin)
