"""A study's trials, measured again from its bags."""

import math
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from bo_tuner.config import StudyConfig
from bo_tuner.config.loader import override_config
from bo_tuner.core import BoTunerError, Outcome, Trial
from bo_tuner.recording.raw_signals import UnknownError
from bo_tuner.recording.recorded_trials import RecordedTrial, Records
from bo_tuner.recording.replay_scorer import ReplayScorer
from bo_tuner.study.store import STORE_FILE, read_study
from bo_tuner.study.trial_table import short
from bo_tuner.system import log, progress_bar


def changed_study(records: Records, overrides: Sequence[str]) -> StudyConfig:
    """The recorded study with each `KEY=VALUE`. Its cost function may have moved, along with the bags."""
    config = override_config(records.config, overrides) if overrides else records.config
    cost = config.trial.cost
    if isinstance(cost, str) and ":" in cost:
        module = Path(*cost.partition(":")[0].split("."))
        here_first = cost != records.config.trial.cost
        folders = [*([Path.cwd()] if here_first else []), config.source.folder, Path.cwd()]
        found = (each for each in folders if (each / module).is_dir() or (each / module).with_suffix(".py").is_file())
        config = config.replace(source=config.source.model_copy(update={"folder": next(found, config.source.folder)}))
    if config.backend.runs_policy and config.trial.fall != records.config.trial.fall:
        from bo_tuner.robots.registry import with_robot_defaults

        return with_robot_defaults(config)
    return config


def replay(records: Records, config: StudyConfig, path: Path) -> list[Trial]:
    """By the rules of `config`. A trial that they cannot judge has the state `unknown`."""
    scorer, stored = ReplayScorer(records.config, config), _stored_trials(path, records.uuid)
    same_rules = config.trial == records.config.trial
    trials = []
    with progress_bar("Replaying", len(records.trials)) as advance:
        for recorded in records.trials:
            trials.append(_replayed(recorded, scorer, stored.get(recorded.id), same_rules))
            advance(1)
    if same_rules:
        _warn_of_differences(records, trials)
    unrecorded = {n for n, trial in stored.items() if trial.state == "done"} - {trial.id for trial in trials}
    if unrecorded and (path / STORE_FILE).is_file():
        log.warning("Trials with no bag are left out: %.200s", ", ".join(map(str, sorted(unrecorded))))
    return trials


def _replayed(recorded: RecordedTrial, scorer: ReplayScorer, stored: Trial | None, same_rules: bool) -> Trial:
    """The store has a say only in what no topic carries: notes, corrections, and voids after a crash."""
    blank = recorded.proposal or Trial(recorded.id, stored.parameters if stored else {})
    blank = replace(blank, note=stored.note if stored else "")
    corrected = stored if stored and stored.was_corrected else None
    if stored and stored.state == "void":
        return replace(blank, state="void", void_reason=stored.reason)
    if corrected and same_rules:
        return corrected
    if not corrected and recorded.result and recorded.result.outcome is None:
        return replace(blank, state="void", void_reason=recorded.result.reason)
    try:
        if not blank.parameters:
            raise UnknownError("the bag has no proposal, so its parameters are not known")
        if corrected and not corrected.fell:
            raise UnknownError("the operator gave its cost by hand, under the old rules")
        outcome = scorer.outcome(recorded, corrected.outcome.fall if corrected and corrected.outcome else None)
    except UnknownError as error:
        return replace(blank, state="unknown", void_reason=str(error))
    return replace(blank, state="done", outcome=outcome)


def _stored_trials(path: Path, uuid: str) -> dict[int, Trial]:
    """From the study folder that the bags lie in, if they do."""
    for folder in [path, *path.resolve().parents[:3]]:
        if (folder / STORE_FILE).is_file():
            try:
                stored = read_study(folder)
            except BoTunerError as error:
                log.warning("Notes and corrections are left out: %s", error)
                return {}
            return {trial.id: trial for trial in stored.trials} if stored.uuid == uuid else {}
    return {}


def _warn_of_differences(records: Records, trials: Sequence[Trial]) -> None:
    for recorded, trial in zip(records.trials, trials, strict=True):
        live = recorded.result.outcome if recorded.result else None
        if not live or live.cost is None or trial.cost is None or trial.was_corrected:
            continue
        if not math.isclose(live.cost, trial.cost, rel_tol=1e-9, abs_tol=1e-9):
            log.warning(
                "Trial %d cost %r live. The cost's code has changed (see CHANGELOG.md), or the bag has no `trace`.",
                trial.id,
                live.cost,
            )


def compare_winners(records: Records, trials: Sequence[Trial]) -> str:
    """Whether other rules pick another trial."""
    counted = {trial.id for trial in trials if trial.state != "void"}
    live = {trial.id: trial.result.outcome for trial in records.trials if trial.result and trial.id in counted}

    def lowest(outcomes: dict[int, Outcome | None]) -> str:
        done = {trial_id: outcome for trial_id, outcome in outcomes.items() if outcome}
        ranking = records.config.objective.rank(list(done.values()))
        return (
            "none"
            if ranking.best is None
            else f"trial {list(done)[ranking.best]} ({short(ranking.costs[ranking.best])})"
        )

    now = {trial.id: trial.outcome for trial in trials}
    return f"Lowest cost without a fall: {lowest(now)} by these rules, and {lowest(live)} as recorded."
