"""Trials as a table, CSV or JSON."""

import csv
import io
import json
from collections.abc import Sequence
from typing import Any

from bo_tuner.config import TrialSection
from bo_tuner.core import Trial

TABLE_METRICS = 8
FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r")


def format_trials(trials: Sequence[Trial], form: str, rules: TrialSection) -> str:
    if form == "json":
        return json.dumps([trial.as_dict() for trial in trials], indent=2)
    own_metrics = list(dict.fromkeys([*rules.require, *rules.metrics]))[:TABLE_METRICS]
    return _as_csv(trials, bool(rules.require)) if form == "csv" else _as_table(trials, own_metrics)


def verdict(trial: Trial) -> str:
    return trial.state if trial.state != "done" else "fell" if trial.fell else "unmet" if trial.unmet else "ok"


def cause(trial: Trial) -> str:
    """Why it fell or is void, and which requirements it broke."""
    broken = (f"{name} is {short(trial.metrics.get(name, 'not measured'))}" for name in trial.unmet)
    return "; ".join(filter(None, [trial.reason, *broken]))


def short(value: Any) -> str:
    """A value for people to read, with nothing in it that could steer a terminal."""
    text = "" if value is None else f"{value:.4g}" if isinstance(value, float) else str(value)
    return "".join(character if character.isprintable() else " " for character in text)


def trial_line(trial: Trial, tuned: Sequence[str]) -> str:
    values = " ".join(f"{name}={short(trial.parameters[name])}" for name in tuned) if len(tuned) <= 9 else ""
    cost = "" if trial.cost is None else f"cost {short(trial.cost)}"
    reason, under = f"({short(cause(trial))})" * bool(cause(trial)), short(trial.condition)
    return "  ".join(
        part for part in (f"trial {trial.id:>3}", f"{verdict(trial):<4}", f"{cost:<12}", under, values, reason) if part
    )


def _names(mappings: Sequence[dict[str, Any]]) -> list[str]:
    return list(dict.fromkeys(name for mapping in mappings for name in mapping))


def _as_table(trials: Sequence[Trial], metrics: Sequence[str]) -> str:
    names = _names([trial.parameters for trial in trials])
    conditions = ["condition"] * any(trial.condition for trial in trials)
    rows: list[list[Any]] = [["id", "result", *conditions, "cost", *metrics, *names, "remarks"]]
    for trial in trials:
        _, has_id, source_id = trial.source.rpartition("#")
        carried = f"was trial {source_id}" if has_id else "carried" * bool(trial.source)
        remarks = "; ".join(text for text in (carried, cause(trial), trial.note) if text)
        results = (*[trial.condition] * len(conditions), trial.cost, *map(trial.metrics.get, metrics))
        rows.append([trial.id, verdict(trial), *results, *map(trial.parameters.get, names), remarks])
    return aligned(rows)


def aligned(rows: Sequence[Sequence[Any]]) -> str:
    cells = [list(map(short, row)) for row in rows]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in cells)


def _as_csv(trials: Sequence[Trial], has_requirements: bool) -> str:
    first, last = ["id", "state", "cost", "fell"], ["origin", "reason", "note"]
    last += ["condition"] * any(trial.condition for trial in trials) + ["unmet"] * has_requirements
    parameters, metrics = _names([t.parameters for t in trials]), _names([t.metrics for t in trials])
    header = first + [f"parameters.{name}" if name in first + last else name for name in parameters]
    header += [f"metrics.{name}" if name in header + last else name for name in metrics] + last
    text = io.StringIO()
    writer = csv.writer(text, lineterminator="\n")
    writer.writerow(map(_cell, header))
    for trial in trials:
        row = [*(getattr(trial, name) for name in first), *map(trial.parameters.get, parameters)]
        row += [*map(trial.metrics.get, metrics), *(getattr(trial, name) for name in last)]
        writer.writerow(map(_cell, row))
    return text.getvalue().rstrip("\n")


def _cell(value: Any) -> Any:
    """Text that a spreadsheet would run as a formula gets the apostrophe that keeps it text."""
    if isinstance(value, bool | list):
        return json.dumps(value)
    return f"'{value}" if isinstance(value, str) and value.lstrip(" ").startswith(FORMULA_STARTS) else value
