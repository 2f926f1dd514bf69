"""A spreadsheet of trials that were run by hand, for `carry`."""

import hashlib
from collections import Counter
from collections.abc import Mapping
from pathlib import Path

import numpy as np

from bo_tuner.config import MAX_NOTE_CHARACTERS, MAX_TRIALS, StudyConfig
from bo_tuner.core import InputError, Outcome, Trial
from bo_tuner.datasets.result_sheet import ResultSheet
from bo_tuner.measure.formulas import lacking, with_formulas
from bo_tuner.system import log

MAPPING_KEY = "--column"
NOT_RUN = ("void", "open", "unknown")  # in the column `state` of `bo-tuner trials --format csv`


def read_trials(config: StudyConfig, path: Path, mapping: Mapping[str, str]) -> list[Trial]:
    """Each has its line as its id. Its source stays the same when rows are added or sorted, or a result is mended."""
    sheet = ResultSheet(config, path, str(path), mapping, MAPPING_KEY)
    notes = list(filter(None, map(sheet.claim_text, ("note", "notes", "comment", "comments", "remarks"))))
    state, *_ = map(sheet.claim_text, ("state", "origin", "reason", "unmet"))
    others = sheet.claim_rest()
    sheet.read()
    if not 0 < len(sheet.lines) <= MAX_TRIALS:
        raise InputError(f"{path}: it needs from 1 to {MAX_TRIALS:,} trials below its header, not {len(sheet.lines):,}")
    readers = sheet.metrics | sheet.numeric(others)
    sheet.check_cells(readers.values())
    numbers, fell, conditions = sheet.numbers(), sheet.falls(blank_is_none=True), sheet.conditions()
    if config.conditions and conditions is None:
        raise InputError(
            f"{path}: no column 'condition', to say which of {', '.join(config.conditions)} each ran under"
        )
    for name in (
        config.trial.require.keys()
        - with_formulas(config.trial, Outcome(0.0, metrics=dict.fromkeys(readers, 1.0))).metrics.keys()
    ):
        log.warning(
            "%s has no column '%s', so none of its trials can be recommended until it has run again", path, name
        )

    trials, repeats = [], Counter[str]()
    for row, line in enumerate(sheet.lines.tolist()):
        if state and state.texts[row].casefold() in NOT_RUN:
            continue
        tuned = {d.name: d.value(column[row]) for d, column in zip(sheet.space.dimensions, numbers, strict=True)}
        fixed = {name: reader.values()[row].item() for name, reader in sheet.fixed.items()}
        parameters = tuned | {name: value for name, value in fixed.items() if np.isfinite(value)}
        cost = sheet.cost.values()[row] if sheet.cost else None
        metrics = {name: reader.values()[row] for name, reader in readers.items()}
        outcome = with_formulas(config.trial, Outcome.checked(cost, fell is not None and fell[row], metrics))
        if outcome.cost is None and not outcome.fell:
            formula = config.trial.cost_formula
            needed = " and ".join((lacking(formula, outcome.metrics) if formula else []) or ["cost"])
            raise InputError(f"{sheet.place(line)}: it needs a finite {needed}, or else true in a column 'fell'")
        condition = None if conditions is None else config.objective.condition_name(conditions[row])
        repeats[key := repr((path.name, tuned, condition))] += 1
        source = hashlib.sha256(f"{key} {repeats[key]}".encode()).hexdigest()[:16]
        note = "\n".join(filter(None, (each.texts[row] for each in notes)))[:MAX_NOTE_CHARACTERS]
        trials.append(Trial(line, parameters, "done", outcome, note=note, source=source, condition=condition))
    return trials
