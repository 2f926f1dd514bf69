"""Taking trials from one study into another."""

from collections.abc import Sequence
from pathlib import Path

from bo_tuner.spec.config import StudyConfig
from bo_tuner.spec.console import log
from bo_tuner.spec.errors import InputError
from bo_tuner.spec.trial import Outcome, Parameters
from bo_tuner.study.meaning import changes, meaning_of
from bo_tuner.study.study import Study


def carry_trials(old: StudyConfig, done: Sequence[tuple[Parameters, Outcome]], new: StudyConfig, folder: Path) -> int:
    """Returns how many were added. Doing it twice adds none twice.

    A parameter that is tuned only in the new study is taken to have had its `baseline` value.
    """
    for change in changes(meaning_of(old), meaning_of(new)):
        log.info("Note: %s", change)
    if unknown := [name for name in old.space.names if name not in new.parameters]:
        raise InputError(f"{new.source.label}: parameters: the trials varied {', '.join(unknown)}; tune or fix it here")
    if missing := [name for name in new.space.names if name not in old.parameters and new.baseline is None]:
        raise InputError(f"{new.source.label}: baseline: give the value that {missing[0]} had in those trials")
    added = 0
    with Study.open(folder, new) as study:
        present = [(t.parameters, t.cost, t.fell) for t in study.trials if t.origin == "carried"]
        for number, (parameters, outcome) in enumerate(done, 1):
            values = (new.baseline or {}) | parameters
            try:
                if (entry := (new.space.typed(values), outcome.cost, outcome.fell)) in present:
                    present.remove(entry)
                    continue
                study.add(values, outcome)
                added += 1
            except InputError as error:
                log.warning("Left out trial %d of %d: %s", number, len(done), error)
    return added
