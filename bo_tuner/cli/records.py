"""Commands that read or amend a study's folder: trials, best, show, try, correct and carry."""

from pathlib import Path
from typing import Annotated

import typer

from bo_tuner.cli.options import Folder, Format, Out, OutputFormat, Sets, StudyName
from bo_tuner.config.yaml_document import read_yaml
from bo_tuner.core import BoTunerError, InputError
from bo_tuner.core.trial import CORRECTED
from bo_tuner.study.store import read_study
from bo_tuner.study.stored_study import StoredStudy
from bo_tuner.study.trial_table import format_trials, short, trial_line
from bo_tuner.system import log

commands = typer.Typer()


@commands.command()
def trials(folder: Folder, form: OutputFormat = Format.table) -> None:
    """List the trials, also while the study runs."""
    stored = read_study(folder)
    print(format_trials(stored.trials, form, stored.config.trial))


@commands.command()
def best(folder: Folder) -> None:
    """Print the recommended parameters as a ROS 2 parameter file."""
    print_best(folder, read_study(folder))


def print_best(folder: Path, stored: StoredStudy) -> None:
    from bo_tuner.study.evidence import evidence
    from bo_tuner.study.history import best_trial, why_no_best
    from bo_tuner.study.parameter_file import parameter_file

    found = best_trial(stored.config, stored.trials)
    if found is None:
        raise BoTunerError(f"{folder}: {why_no_best(stored.config, stored.trials)}, so there is nothing to recommend")
    trial, expected = found
    text = parameter_file(stored, trial)
    estimate = f"{short(expected.cost)} (90%: {short(expected.cost_low)} to {short(expected.cost_high)})"
    config, under = stored.config, f" under {short(trial.condition)}" * bool(trial.condition)
    over = f", over the conditions ({config.optimizer.over_conditions})" * bool(config.conditions)
    print(f"# Trial {trial.id}: cost {short(trial.cost)}{under}. Expected{over}: {estimate}.")
    for sentence in evidence(config, stored.trials, trial, expected):
        print(f"# {sentence}")
    print(text)


@commands.command()
def show(folder: Folder) -> None:
    """Print the study as it last ran, and the versions that ran it."""
    import json

    stored = read_study(folder)
    content = {"uuid": stored.uuid, "versions": stored.versions, "study": stored.config.model_dump(mode="json")}
    print(json.dumps(content, indent=2))


@commands.command("try")
def try_next(
    folder: Folder,
    values: Annotated[list[str], typer.Argument(metavar="NAME=VALUE...", help="Others are those of the best trial.")],
    condition: Annotated[str | None, typer.Option(metavar="NAME", help="Left out: that of the last trial.")] = None,
) -> None:
    """Make these parameters the next trial, also while the study runs."""
    from bo_tuner.study.study import Study, is_running

    with Study.join(folder) as study:
        choices = {d.name: d.choices for d in study.config.space.dimensions}
        given = {
            name: text if text in choices.get(name, ()) else read_yaml(text, name).data
            for name, text in _pairs(values, "NAME=VALUE, such as kp=80").items()
        }
        parameters = study.try_next(given, condition)
        when = "next" if is_running(folder) else "first when the study resumes"
        print(f"To run {when}: {' '.join(f'{name}={short(parameters[name])}' for name in choices)}")


def _pairs(texts: list[str], form: str) -> dict[str, str]:
    pairs: dict[str, str] = {}
    for text in texts:
        name, _, value = (part.strip() for part in text.partition("="))
        if not name or not value or name in pairs:
            raise InputError(f"{text}: {f'{name} is given twice' if name in pairs else f'write {form}'}")
        pairs[name] = value
    return pairs


@commands.command()
def correct(
    folder: Folder,
    trial: Annotated[int, typer.Argument(metavar="TRIAL", help="The trial's id.")],
    fell: Annotated[bool, typer.Option("--fell", help="It was a fall.")] = False,
    cost: Annotated[float | None, typer.Option(help="It was no fall, and this was its cost.")] = None,
    void: Annotated[bool, typer.Option("--void", help="It was a fault of the rig: run it again.")] = False,
    note: Annotated[str | None, typer.Option(help="A remark to keep with it.")] = None,
) -> None:
    """Overrule a trial's verdict, also while the study runs. The earlier one stays in the store."""
    from bo_tuner.study.study import Study

    verdicts = fell + void + (cost is not None)
    if verdicts > 1 or (not verdicts and note is None):
        raise InputError("give one of --fell, --cost and --void, or a --note")
    with Study.join(folder) as study:
        if void:
            study.void(trial, CORRECTED)
        elif verdicts:
            study.correct(trial, fell=fell, cost=cost)
        if note is not None:
            study.note(trial, note)
        print(trial_line(study.trial(trial), study.config.space.names))


@commands.command()
def carry(
    source: Annotated[
        Path, typer.Argument(metavar="FROM", help="A study's folder, or a CSV or Parquet file of trials run by hand.")
    ],
    study_name: StudyName,
    out: Out,
    sets: Sets = None,
    columns: Annotated[
        list[str] | None, typer.Option("--column", metavar="NAME=COLUMN", help="What a file calls it. Repeatable.")
    ] = None,
) -> None:
    """Start a study with earlier trials. Their costs are taken as they are; `replay --into` measures anew."""
    from bo_tuner.study.carry import add_trials, carry_trials
    from bo_tuner.study.preflight import load_study

    config = load_study(study_name, sets or [])
    if source.is_file():
        from bo_tuner.datasets.hand_trials import read_trials

        earlier = read_trials(config, source, _pairs(columns or [], "NAME=COLUMN, such as cost=-reward"))
        added = add_trials(earlier, config, out, called="the trial in line")
    elif columns:
        raise InputError(f"--column is for a CSV or Parquet file, and {source} is none")
    else:
        old = read_study(source)
        earlier, added = old.trials, carry_trials(old.uuid, old.config, old.trials, config, out)
    log.info("Carried %d of %d trials into %s.", added, sum(trial.state == "done" for trial in earlier), out)
