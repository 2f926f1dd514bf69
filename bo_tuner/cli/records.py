"""Commands that read or amend a study's folder: trials, best, show, correct and carry."""

from pathlib import Path
from typing import Annotated

import typer

from bo_tuner.cli.options import Folder, Format, Out, OutputFormat, Sets, StudyName
from bo_tuner.core import BoTunerError, InputError
from bo_tuner.core.trial import CORRECTED
from bo_tuner.study.store import StoredStudy, read_study
from bo_tuner.study.trial_table import format_trials, short, trial_line
from bo_tuner.system import log

commands = typer.Typer()


@commands.command()
def trials(folder: Folder, form: OutputFormat = Format.table) -> None:
    """List the trials, also while the study runs."""
    print(format_trials(read_study(folder).trials, form))


@commands.command()
def best(folder: Folder) -> None:
    """Print the recommended parameters as a ROS 2 parameter file."""
    print_best(folder, read_study(folder))


def print_best(folder: Path, stored: StoredStudy) -> None:
    from bo_tuner.study.history import best_trial
    from bo_tuner.study.parameter_file import parameter_file

    found = best_trial(stored.config, stored.trials)
    if found is None:
        raise BoTunerError(
            f"{folder}: no trial within the bounds ended without a fall, so there is nothing to recommend"
        )
    trial, expected = found
    text = parameter_file(stored, trial)
    repeats = [other for other in stored.trials if other.state == "done" and other.parameters == trial.parameters]
    interval = f"{short(expected.cost_low)} to {short(expected.cost_high)}"
    print(f"# Trial {trial.id}: cost {short(trial.cost)}. Expected: {short(expected.cost)} (90%: {interval}).")
    if len(repeats) > 1:
        print(f"# All its runs: {', '.join('fell' if other.fell else short(other.cost) for other in repeats)}.")
    print(text)


@commands.command()
def show(folder: Folder) -> None:
    """Print the study as it last ran, and the versions that ran it."""
    import json

    stored = read_study(folder)
    content = {"uuid": stored.uuid, "versions": stored.versions, "study": stored.config.model_dump(mode="json")}
    print(json.dumps(content, indent=2))


@commands.command()
def correct(
    folder: Folder,
    trial: Annotated[int, typer.Argument(metavar="TRIAL", help="The trial's id.")],
    fell: Annotated[bool, typer.Option("--fell", help="It was a fall.")] = False,
    cost: Annotated[float | None, typer.Option(help="It was no fall, and this was its cost.")] = None,
    void: Annotated[bool, typer.Option("--void", help="It was a fault of the rig: run it again.")] = False,
    note: Annotated[str | None, typer.Option(help="A remark to keep with it.")] = None,
) -> None:
    """Overrule a trial's verdict. The earlier one stays in the store."""
    from bo_tuner.study.study import Study

    verdicts = fell + void + (cost is not None)
    if verdicts > 1 or (not verdicts and note is None):
        raise InputError("give one of --fell, --cost and --void, or a --note")
    with Study.open(folder) as study:
        if void:
            study.void(trial, CORRECTED)
        elif verdicts:
            study.correct(trial, fell=fell, cost=cost)
        if note is not None:
            study.note(trial, note)
        print(trial_line(study.trial(trial), study.config.space.names))


@commands.command()
def carry(
    folder: Annotated[Path, typer.Argument(metavar="FROM", help="The folder whose trials to take.")],
    study_name: StudyName,
    out: Out,
    sets: Sets = None,
) -> None:
    """Start a study with another's trials. Their costs are taken as they are; `replay --into` measures anew."""
    from bo_tuner.study.carry import carry_trials
    from bo_tuner.study.preflight import load_study

    old = read_study(folder)
    config = load_study(study_name, sets or [])
    added = carry_trials(old.uuid, old.config, old.trials, config, out)
    log.info("Carried %d of %d trials into %s.", added, sum(trial.state == "done" for trial in old.trials), out)
