"""Taking trials from one study into another."""

from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Parameters, Trial
from bo_tuner.study.comparability import changes, settings_of
from bo_tuner.study.study import Study
from bo_tuner.system import log


def carry_trials(
    uuid: str, old: StudyConfig, trials: Sequence[Trial], new: StudyConfig, folder: Path, is_remeasured: bool = False
) -> int:
    """Another study's trials. A parameter that only the new one tunes is taken to have had its `baseline` value."""
    for change in changes(settings_of(old), settings_of(new)):
        log.info("Note: %s", change)
    if unknown := [name for name in old.space.names if name not in new.parameters]:
        raise InputError(f"{new.source.label}: parameters: the trials varied {', '.join(unknown)}; tune or fix it here")
    if missing := [name for name in new.space.names if name not in old.parameters and new.baseline is None]:
        raise InputError(f"{new.source.label}: baseline: give the value that {missing[0]} had in those trials")
    usual = next(iter(new.conditions), None)
    if usual and not old.conditions:
        log.info("Note: the trials are taken to have run under the first condition, %s", usual)
    named = (
        replace(
            each,
            source=each.source or f"{uuid}#{each.id}",
            condition=each.condition or usual,
            is_remeasured=is_remeasured,
        )
        for each in trials
    )
    return add_trials(named, new, folder)


def add_trials(trials: Iterable[Trial], config: StudyConfig, folder: Path, called: str = "trial") -> int:
    """Returns how many were added. One whose source was carried before is brought up to date, and not added twice."""
    added = 0
    with Study.open(folder, config) as study:
        for trial in trials:
            try:
                added += _carry(study, trial, (config.baseline or {}) | trial.parameters)
            except InputError as error:
                if trial.state == "done":
                    log.warning("Left out %s %d: %s", called, trial.id, error)
    return added


def _carry(study: Study, trial: Trial, values: Parameters) -> bool:
    source = trial.source
    twin = next((each for each in study.stored.trials if each.source == source), None)
    if twin is None and (trial.state == "done" or trial.was_corrected):
        # The first release noted no source.
        typed = study.config.space.typed(values)
        unnamed = (each for each in study.stored.trials if each.origin == "carried" and not each.source)
        twin = next((each for each in unnamed if each.parameters == typed), None)
    is_new = twin is None and trial.state == "done"
    if is_new and trial.outcome:
        twin = study.add(values, trial.outcome, source, trial.condition, is_remeasured=trial.is_remeasured)
    elif twin and (not twin.was_corrected or trial.was_corrected):  # else the user's word here stands
        if trial.outcome:
            study.revise(twin.id, trial.outcome, source)
        else:
            study.void(twin.id, trial.reason)
    if twin and trial.note not in twin.note:
        study.note(twin.id, "\n".join(filter(None, [twin.note, trial.note])))
    return is_new
