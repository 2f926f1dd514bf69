"""Commands for afterwards: replay, fit and report."""

import re
from enum import StrEnum
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from bo_tuner.cli.options import Folder, Format, OutputFormat, Sets
from bo_tuner.config import StudyConfig
from bo_tuner.core import InputError, Trial
from bo_tuner.system import log

if TYPE_CHECKING:
    from bo_tuner.recording.recorded_trials import RecordedTrial, Records

commands = typer.Typer()

SLOWEST_RATE, FASTEST_RATE = 0.001, 1000.0


@commands.command()
def replay(
    path: Annotated[Path, typer.Argument(metavar="DIR_OR_BAG", help="A study's folder, a bag, or a folder of bags.")],
    form: OutputFormat = Format.table,
    sets: Sets = None,
    study: Annotated[str | None, typer.Option(metavar="FILE", help="Score by this study, not the recorded.")] = None,
    into: Annotated[Path | None, typer.Option(metavar="DIR", help="Add the trials to a new study here.")] = None,
    trial: Annotated[int | None, typer.Option(metavar="ID", help="Only this trial.")] = None,
    play: Annotated[bool, typer.Option("--play", help="Publish a trial under /bo_tuner_replay.")] = False,
    rate: Annotated[float, typer.Option(help="How fast to play it. 1 is the robot's own pace.")] = 1.0,
    loop: Annotated[bool, typer.Option("--loop", help="Play it again and again, until Ctrl-C.")] = False,
) -> None:
    """Measure the trials again from their bags or traces. With --set, by another cost or fall rule."""
    from bo_tuner.recording.playback import chosen_trial
    from bo_tuner.study import replay as replaying
    from bo_tuner.study.preflight import load_study
    from bo_tuner.study.trial_table import format_trials

    if play and (sets or study or into):
        raise InputError("--play publishes a trial as it was recorded, so it takes no --set, --study or --into")
    if not SLOWEST_RATE <= rate <= FASTEST_RATE:
        raise InputError(f"--rate must be from {SLOWEST_RATE:g} to {FASTEST_RATE:g}, not {rate:g}")
    records = replaying.records_at(path)
    if play:
        _play(records, chosen_trial(records, trial), rate, loop)
        return
    config = load_study(study, sets or []) if study else replaying.changed_study(records, sets or [])
    replayed = replaying.replay(records, config, path, trial)
    print(format_trials(replayed.trials, form, config.trial))
    if (config.trial, config.objective) != (records.config.trial, records.config.objective):
        log.info("%s", replaying.compare_winners(replayed, config, records.config))
    if into:
        _carry(records, replayed.trials, config, into)
        replaying.carry_traces(records, config, path, into)


def _play(records: "Records", trial: "RecordedTrial", rate: float, loop: bool) -> None:
    from bo_tuner.ros.environment import require_ros

    require_ros()
    from bo_tuner.ros.play import play

    play(records, trial, rate, loop)


def _carry(records: "Records", trials: list[Trial], config: StudyConfig, folder: Path) -> None:
    from bo_tuner.study.carry import carry_trials
    from bo_tuner.study.store import STORE_FILE, read_study

    if (folder / STORE_FILE).exists() and read_study(folder).uuid == records.uuid:
        raise InputError(f"--into {folder}: these trials are that study's own. Name a new folder")
    added = carry_trials(records.uuid, records.config, trials, config, folder, is_remeasured=True)
    log.info(
        "Added %d of %d trials to %s. `bo-tuner run` with the same rules goes on there.", added, len(trials), folder
    )


class FitFormat(StrEnum):
    """How a fit is printed."""

    table = "table"
    json = "json"


@commands.command()
def fit(
    folder: Folder,
    form: Annotated[FitFormat, typer.Option("--format", help="How to print it.")] = FitFormat.table,
    sets: Sets = None,
) -> None:
    """Fit the simulator to the trials' traces: the unknowns, the misfit, and how far it is trusted."""
    from bo_tuner.config.loader import override_config
    from bo_tuner.study.fit_report import fit_study, format_findings
    from bo_tuner.study.preflight import checked_study
    from bo_tuner.study.store import read_study

    stored = read_study(folder)
    for override in sets or []:
        if not re.match(r"\s*simulation\b", override):
            raise InputError(f"--set {override}: the trials have run, so only keys of simulation can change")
    config = checked_study(override_config(stored.config, sets)) if sets else stored.config
    print(format_findings(fit_study(folder, stored, config), form))


@commands.command()
def report(
    folders: Annotated[list[Path], typer.Argument(metavar="DIR...", help="A study's folder. Several are compared.")],
    out: Annotated[Path | None, typer.Option(metavar="FILE", help="Left out: report.html in the first folder.")] = None,
    patient: Annotated[bool, typer.Option("--all", help="Draw every trial, however long that takes.")] = False,
) -> None:
    """Write one self-contained HTML file about a study, and print its path."""
    from bo_tuner.system import write_durably
    from bo_tuner.ui.report.document import build_report

    target = out or folders[0] / "report.html"
    if target.is_dir():
        raise InputError(f"--out {target}: this is a folder; name a file, such as {target / 'report.html'}")
    if target.exists() and target.stat().st_size and target.suffix.lower() not in (".html", ".htm"):
        raise InputError(f"--out {target}: this file exists and is no report. Name one that ends in .html")
    write_durably(target, build_report(folders, patient).encode())
    print(target)
