"""A study's trials, measured again from its bags and its other traces."""

import math
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import numpy as np

from bo_tuner.config import StudyConfig, TrialSection
from bo_tuner.config.loader import override_config
from bo_tuner.core import BoTunerError, InputError, Objective, Trace, Trial
from bo_tuner.core.objective import distinct
from bo_tuner.recording.bags import find_bags
from bo_tuner.recording.raw_signals import UnknownError
from bo_tuner.recording.recorded_trials import RecordedTrial, Records, read_records
from bo_tuner.recording.replay_scorer import ReplayScorer
from bo_tuner.study.store import STORE_FILE, read_study
from bo_tuner.study.traces import Traces, keep_trace
from bo_tuner.study.trial_table import short
from bo_tuner.system import log, progress_bar


class Replayed(NamedTuple):
    """The same trials, by the rules of the replay and as they were judged when they ran."""

    trials: list[Trial]
    as_recorded: list[Trial]


def records_at(path: Path) -> Records:
    """A study's folder needs no bags, as its trials may have been told with traces or rehearsed."""
    if (path / STORE_FILE).is_file() and not find_bags(path):
        stored = read_study(path)
        return Records(stored.uuid, stored.config, [])
    return read_records(path)


def changed_study(records: Records, overrides: Sequence[str]) -> StudyConfig:
    """The recorded study with each `KEY=VALUE`. Its cost function may have moved, along with the bags."""
    config = override_config(records.config, overrides) if overrides else records.config
    if cost := config.trial.cost_function:
        module = Path(*cost.partition(":")[0].split("."))
        here_first = cost != records.config.trial.cost
        folders = [*([Path.cwd()] if here_first else []), config.source.folder, Path.cwd()]
        found = (each for each in folders if (each / module).is_dir() or (each / module).with_suffix(".py").is_file())
        config = config.replace(source=config.source.model_copy(update={"folder": next(found, config.source.folder)}))
    if config.backend.runs_policy and config.trial.fall != records.config.trial.fall:
        from bo_tuner.robots.registry import with_robot_defaults

        return with_robot_defaults(config)
    return config


def replay(records: Records, config: StudyConfig, path: Path, only: int | None = None) -> Replayed:
    """By the rules of `config`. A trial that they cannot judge has the state `unknown`."""
    scorers = {name: ReplayScorer(each, config.under(name)) for name, each in records.config.variants.items()}
    stored, traces = _stored_trials(path, records.uuid), Traces(path, records.config)
    same_rules = _scoring(config) == _scoring(records.config)
    bagged = {trial.id: trial for trial in records.trials}
    others = {n for n, trial in stored.items() if trial.state == "done"} if (path / STORE_FILE).is_file() else set()
    ids = [n for n in sorted(bagged.keys() | others) if only in (None, n)]
    found, unrecorded = Replayed([], []), []
    with progress_bar("Replaying", len(ids)) as advance:
        for trial_id in ids:
            advance(1)
            if recorded := bagged.get(trial_id):
                live = recorded.proposal or stored.get(trial_id) or Trial(trial_id, {})
                live = replace(live, outcome=recorded.result.outcome if recorded.result else None)
                source: RecordedTrial | Trace = recorded
            elif trace := traces.of(live := stored[trial_id]):
                source = trace
            else:
                unrecorded.append(trial_id)
                continue
            trial = _replayed(live, source, scorers.get(live.condition), stored.get(trial_id), same_rules)
            found.trials.append(replace(trial, unmet=config.objective.unmet(trial.outcome) if trial.outcome else []))
            found.as_recorded.append(replace(live, outcome=None) if trial.state == "void" else live)
    if not ids and only is not None:
        raise InputError(
            f"--trial: name one of the recorded trials: {', '.join(map(str, sorted(bagged.keys() | others))):.200}"
        )
    if not found.trials and not bagged:
        raise InputError(f"{path}: there is no bag here, and no trial has a trace. `run` records bags")
    if same_rules:
        _warn_of_differences(found)
    if unrecorded:
        log.warning("Trials with no bag are left out: %.200s", ", ".join(map(str, unrecorded)))
    return found


def carry_traces(records: Records, config: StudyConfig, path: Path, folder: Path) -> None:
    """For the trials that a replay has added to the study in `folder`, so that a simulator can be fitted to them."""
    bagged = {f"{records.uuid}#{trial.id}": trial for trial in records.trials}
    stored = {f"{records.uuid}#{n}": trial for n, trial in _stored_trials(path, records.uuid).items()}
    traces = Traces(path, records.config)
    for trial in read_study(folder).trials:
        with suppress(UnknownError):  # it fell before anything was measured
            if recorded := bagged.get(trial.source):
                scorer = ReplayScorer(records.config.under(trial.condition), config.under(trial.condition))
                keep_trace(folder, trial.id, scorer.signals(recorded) or None)
            elif trial.source in stored:
                keep_trace(folder, trial.id, traces.of(stored[trial.source]))


def _scoring(config: StudyConfig) -> list[TrialSection]:
    """A requirement changes no measurement."""
    return [each.trial.replace(require={}) for each in config.variants.values()]


def _replayed(
    live: Trial, source: RecordedTrial | Trace, scorer: ReplayScorer | None, stored: Trial | None, same_rules: bool
) -> Trial:
    """The store has a say only in what no topic carries: notes, corrections, and voids after a crash."""
    blank = replace(live, outcome=None, note=stored.note if stored else "")
    corrected = stored if stored and stored.was_corrected else None
    if stored and stored.state == "void":
        return replace(blank, state="void", void_reason=stored.reason)
    if corrected and same_rules:
        return corrected
    if not corrected and isinstance(source, RecordedTrial) and source.result and live.outcome is None:
        return replace(blank, state="void", void_reason=source.result.reason)
    try:
        if not blank.parameters or scorer is None:
            raise UnknownError("the bag has no proposal, so its parameters are not known")
        if corrected and not corrected.fell:
            raise UnknownError("the operator gave its cost by hand, under the old rules")
        called = corrected.outcome.fall if corrected and corrected.outcome else None
        outcome = (
            scorer.of_trace(source, live.outcome, called)
            if isinstance(source, Trace)
            else scorer.outcome(source, called)
        )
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


def _warn_of_differences(replayed: Replayed) -> None:
    for trial, live in zip(*replayed, strict=True):
        if live.cost is None or trial.cost is None or trial.was_corrected:
            continue
        if not math.isclose(live.cost, trial.cost, rel_tol=1e-9, abs_tol=1e-9):
            log.warning(
                "Trial %d cost %r live. The cost's code has changed (see CHANGELOG.md), or the bag has no `trace`.",
                trial.id,
                live.cost,
            )


def compare_winners(replayed: Replayed, config: StudyConfig, recorded: StudyConfig) -> str:
    """Whether other rules pick another trial."""
    fit = "without a fall" + " or a broken requirement" * bool(config.trial.require or recorded.trial.require)
    now, then = _lowest(replayed.trials, config.objective), _lowest(replayed.as_recorded, recorded.objective)
    return f"Lowest cost {fit}: {now} by these rules, and {then} as recorded."


def _lowest(trials: Sequence[Trial], objective: Objective) -> str:
    done = [trial for trial in trials if trial.outcome]
    ranking = objective.rank([trial.outcome for trial in done if trial.outcome])
    if objective.conditions and done:
        first, group = distinct(np.array([[repr(trial.parameters)] for trial in done]))
        conditions = np.array([objective.condition_index(trial.condition) for trial in done])
        done, ranking = [done[index] for index in first], objective.rank_points(ranking, group, conditions)
    return "none" if ranking.best is None else f"trial {done[ranking.best].id} ({short(ranking.costs[ranking.best])})"
