"""Puts the report together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from plotly.offline import get_plotlyjs

from bo_tuner.core import InputError
from bo_tuner.study.comparability import changes, stored_meaning
from bo_tuner.study.history import why_no_best
from bo_tuner.study.parameter_file import parameter_file
from bo_tuner.study.store import read_study
from bo_tuner.study.stored_study import StoredStudy
from bo_tuner.study.trial_table import cause, verdict
from bo_tuner.ui.report.drawings import drawings
from bo_tuner.ui.report.features import compared_features
from bo_tuner.ui.report.findings import Findings, findings
from bo_tuner.ui.web.page import render

ROOM_FOR_DRAWINGS = 11e6  # bytes, in all
SECONDS_FOR_DRAWINGS = 16.0
SECONDS_FOR_FEATURES = 3.0
TABLE_PARAMETERS = 20
SCRIPTS = ("ui/report/charts.js", "ui/report/viewer.js", "ui/report/report.js")


@dataclass(frozen=True)
class Chapter:
    """One study's part. `plots` goes to the page's scripts."""

    label: str
    stored: StoredStudy
    found: Findings
    plots: dict[str, Any]
    features_remark: str
    drawings_remarks: list[str]

    @property
    def falls(self) -> int:
        return sum(bool(trial.fell) for trial in self.stored.trials)

    @property
    def done(self) -> int:
        return sum(trial.state == "done" for trial in self.stored.trials)

    @property
    def first_success(self) -> int | None:
        """How many trials it took."""
        done = (trial for trial in self.stored.trials if trial.state == "done")
        return next((count for count, trial in enumerate(done, 1) if trial.succeeded), None)

    @property
    def obstacle(self) -> str:
        """Why there is no best trial."""
        return why_no_best(self.stored.config, self.stored.trials)

    @property
    def parameter_file(self) -> str:
        try:
            return parameter_file(self.stored, self.found.best) if self.found.best else ""
        except InputError as error:
            return f"# {error}"


def build_report(folders: Sequence[Path], patient: bool = False) -> str:
    """`patient` lifts the limits on time, so that every trial is drawn."""
    studies = [read_study(folder) for folder in folders]
    names = [folder.resolve().name for folder in folders]
    labels = names if len(set(names)) == len(names) else [str(folder) for folder in folders]
    chapters = [_chapter(*each, 1 / len(folders), patient) for each in zip(folders, labels, studies, strict=True)]
    differences = [
        f"{chapter.label}: {change}"
        for chapter in chapters[1:]
        for change in changes(*(stored_meaning(each.config, each.meaning) for each in (studies[0], chapter.stored)))
        if not change.startswith("parameters.")
    ]
    return render(
        "ui/report/report.html",
        SCRIPTS,
        [get_plotlyjs()],
        title=studies[0].config.title if len(studies) == 1 else f"{len(studies)} studies compared",
        chapters=chapters,
        differences=differences,
        verdict=verdict,
        cause=cause,
        most_columns=TABLE_PARAMETERS,
    )


def _chapter(folder: Path, label: str, stored: StoredStudy, share: float, patient: bool) -> Chapter:
    config, time_share = stored.config, math.inf if patient else share
    found = findings(config, stored.trials)
    features, features_remark = compared_features(config, stored.trials, SECONDS_FOR_FEATURES * time_share)
    # The best first, then from the last back, in case time runs out.
    ordered = sorted(stored.trials, key=lambda trial: (trial != found.best, -trial.id))
    drawn, remarks = drawings(folder, config, ordered, ROOM_FOR_DRAWINGS * share, SECONDS_FOR_DRAWINGS * time_share)
    plots = {
        "label": label,
        "best": found.best and found.best.id,
        "trials": [
            {"id": t.id, "verdict": verdict(t), "cost": t.cost, "reason": cause(t), "note": t.note}
            for t in stored.trials
        ],
        "importance": found.importance or [],
        "slices": found.slices or [],
        "features": features,
        "drawings": drawn,
    }
    return Chapter(label, stored, found, plots, features_remark, remarks)
