"""`simulation.dataset`: rows that the user simulated, checked against the study."""

from pathlib import Path

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, InputError, Mask, SimulationTable
from bo_tuner.datasets.columns import GAIT_FEATURES, judged, over_conditions
from bo_tuner.datasets.result_sheet import ResultSheet
from bo_tuner.system import log

ROUNDING = 1e-4  # of a parameter's range; a bound that was printed with few digits may lie this far outside
LEAST_SHARE_INSIDE = 0.01
LEAST_SHARE_OF_RANGE = 0.1


def read_dataset(config: StudyConfig) -> SimulationTable:
    assert config.simulation
    label, listed = config.simulation.dataset or "", config.simulation.features
    path = config.source.folder / Path(label).expanduser()
    if not path.is_file():
        raise InputError(f"{config.source.label}: simulation.dataset: there is no file {path}")
    sheet = ResultSheet(config, path, label, config.simulation.columns, "simulation.columns", listed or ())
    if listed is None:
        readers = sheet.claim_rest()
    else:
        readers = {
            name: sheet.metrics.get(name) or sheet.require(name, "listed in simulation.features")
            for name in dict.fromkeys(listed)
        }
        readers |= sheet.claim_all(name for name in GAIT_FEATURES if name not in readers)
    sheet.read()
    if len(sheet.lines) < 2:
        raise InputError(f"{label}: a dataset needs two rows or more below its header")
    readers = sheet.metrics | sheet.numeric(readers) if listed is None else readers
    sheet.check_cells(readers.values())

    fell = sheet.falls()
    succeeded = np.ones(len(sheet.lines), bool) if fell is None else ~fell
    cost = sheet.result(sheet.cost, succeeded) if sheet.cost else None
    values = {name: sheet.result(reader, succeeded) for name, reader in (sheet.metrics | readers).items()}
    if cost is None and fell is None and not values:
        raise InputError(f"{label}: no results: it needs a column 'cost', 'fell' or a feature")
    _check_fixed(sheet)
    numbers = sheet.numbers()
    points = np.column_stack([d.to_unit(column) for d, column in zip(sheet.space.dimensions, numbers, strict=True)])
    inside = _inside(sheet, numbers, points)
    table = SimulationTable(np.clip(points, 0.0, 1.0, out=points), {name: values[name] for name in readers}, cost, fell)
    table, conditions = judged(config, table, values), sheet.conditions()
    rows = slice(None) if inside.all() else inside
    return table[rows] if conditions is None else over_conditions(config, table[rows], conditions[rows])


def _check_fixed(sheet: ResultSheet) -> None:
    for name, reader in sheet.fixed.items():
        value = sheet.space.fixed[name]
        if isinstance(value, int | float):
            other = ~np.isclose(reader.values(), value, rtol=ROUNDING, atol=0.0)
            sheet.refuse_first(other, reader, f"the study fixes {name} at {value}; remove the rows, or the column")


def _inside(sheet: ResultSheet, numbers: list[Array], points: Array) -> Mask:
    """Rows outside the bounds or the constraints are left out, as they must be after those were narrowed."""
    outside, feasible = (points < -ROUNDING) | (points > 1 + ROUNDING), sheet.space.feasible(points)
    inside, causes = np.asarray(~outside.any(axis=1) & feasible), []
    for column, (dimension, values) in enumerate(zip(sheet.space.dimensions, numbers, strict=True)):
        ranges = (
            f"{dimension.name} runs from {values.min():g} to {values.max():g}, "
            f"and its bounds are {dimension.low:g} to {dimension.high:g}"
        )
        if outside[:, column].any():
            causes.append(ranges)
        elif np.ptp(points[:, column]) < LEAST_SHARE_OF_RANGE:
            log.warning("%s covers little of the search space: %s", sheet.label, ranges)
    if not feasible.all():
        causes.append(f"{(~feasible).sum()} break a constraint")
    if causes:
        first = f"the first in {sheet.line_word} {sheet.lines[~inside][0]}"
        message = f"{sheet.label}: {(~inside).sum()} of {len(inside)} rows, {first}, lie outside the bounds"
        if inside.sum() < max(2, LEAST_SHARE_INSIDE * len(inside)):
            raise InputError(f"{message}: {'; '.join(causes)}")
        log.warning("%s and are left out: %s", message, "; ".join(causes))
    return inside
