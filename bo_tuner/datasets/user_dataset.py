"""`simulation.dataset`: rows that the user simulated, checked against the study."""

import re
from pathlib import Path
from typing import NoReturn

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Dimension, InputError, Mask, SimulationTable, suggest
from bo_tuner.datasets.cells import ColumnReader
from bo_tuner.datasets.columns import GAIT_FEATURES
from bo_tuner.datasets.table_file import open_sheet, plain
from bo_tuner.system import log

ROUNDING = 1e-4  # of a parameter's range; a bound that was printed with few digits may lie this far outside
LEAST_SHARE_INSIDE = 0.01
LEAST_SHARE_OF_RANGE = 0.1
# Row numbers, as pandas writes them.
_INDEX_HEADERS = ("", "unnamed:_0", "_index_level_0_")
_RESULT_HEADERS = {"cost": "cost|loss|objective|reward", "fell": "fell|fall|fail|crash|success"}


def read_dataset(config: StudyConfig) -> SimulationTable:
    assert config.simulation
    assert config.simulation.dataset is not None
    path = config.source.folder / Path(config.simulation.dataset).expanduser()
    if not path.is_file():
        raise InputError(f"{config.source.label}: simulation.dataset: there is no file {path}")
    return _DatasetFile(config, path, config.simulation.dataset).columns()


class _DatasetFile:
    def __init__(self, config: StudyConfig, path: Path, label: str) -> None:
        assert config.simulation
        self._space, self._listed, self._label = config.space, config.simulation.features, label
        sheet = open_sheet(path, label, [*self._space.names, "cost", "fell", *(self._listed or ())])
        self._line_word = sheet.line_word
        self._unclaimed = dict(enumerate(sheet.headers))
        self._readers: dict[int, ColumnReader] = {}
        self._claim_columns(config.source.label)
        lines = []
        for chunk in sheet.chunks:
            lines.append(np.array(chunk.lines))
            for index, reader in self._readers.items():
                reader.add(chunk.columns[index], chunk.lines)
        if sum(map(len, lines)) < 2:
            raise InputError(f"{label}: a dataset needs two rows or more below its header")
        self._lines = np.concatenate(lines)

    def _claim_columns(self, study: str) -> None:
        self._tuned = [self._require(d.name, f"a parameter of {study}", d) for d in self._space.dimensions]
        fixed = {name: self._claim(name) for name in self._space.fixed}
        self._fixed = {name: reader for name, reader in fixed.items() if reader}
        self._cost, self._fell = self._claim("cost", truth_values=False), self._claim("fell")
        for name, reader in (("cost", self._cost), ("fell", self._fell)):
            alike = [header for header in self._unclaimed.values() if re.search(_RESULT_HEADERS[name], plain(header))]
            if reader is None and alike:
                log.warning("%s has no column '%s'. If '%s' is that, rename it", self._label, name, alike[0].strip())
        if self._listed is None:
            names = [plain(header) for header in self._unclaimed.values() if plain(header) not in _INDEX_HEADERS]
            features = {name: self._claim(name) for name in names}
        else:
            features = {
                name: self._require(name, "listed in simulation.features") for name in dict.fromkeys(self._listed)
            }
            features |= {name: self._claim(name) for name in GAIT_FEATURES if name not in features}
        self._features = {name: reader for name, reader in features.items() if reader}

    def _require(self, name: str, role: str, dimension: Dimension | None = None) -> ColumnReader:
        reader = self._claim(name, dimension, truth_values=dimension is None)
        if reader is None:
            others = [header.strip()[:40] for header in self._unclaimed.values()][:30]
            hint = suggest(name, others).replace("Valid:", "The other columns are:")
            raise InputError(f"{self._label}: no column '{name}', which is {role}. {hint}")
        return reader

    def _claim(self, name: str, dimension: Dimension | None = None, truth_values: bool = True) -> ColumnReader | None:
        found = [index for index, header in self._unclaimed.items() if plain(header) == plain(name)]
        if sum(plain(other) == plain(name) for other in [*self._space.names, *self._space.fixed]) > 1:
            found = [index for index in found if self._unclaimed[index].strip() == name]  # such as Kp and kp
        if len(found) > 1:
            raise InputError(f"{self._label}: columns {found[0] + 1} and {found[1] + 1} are both called '{name}'")
        if not found:
            return None
        reader = ColumnReader(self._unclaimed.pop(found[0]), dimension.choices if dimension else (), truth_values)
        self._readers[found[0]] = reader
        return reader

    def columns(self) -> SimulationTable:
        if self._listed is None:
            self._leave_out_text()
        self._check_cells()
        fell = self._falls()
        succeeded = np.ones(len(self._lines), bool) if fell is None else ~fell
        cost = self._result(self._cost, succeeded) if self._cost else None
        features = {name: self._result(reader, succeeded) for name, reader in self._features.items()}
        if cost is None and fell is None and not features:
            raise InputError(f"{self._label}: no results: it needs a column 'cost', 'fell' or a feature")
        self._check_fixed()
        points = self._points()
        inside = self._inside(points)
        rows = slice(None) if inside.all() else inside
        return SimulationTable(
            np.clip(points, 0.0, 1.0, out=points)[rows],
            {name: values[rows] for name, values in features.items()},
            None if cost is None else cost[rows],
            None if fell is None else fell[rows],
        )

    def _leave_out_text(self) -> None:
        """A column of mostly words is a note. One of mostly numbers is a feature, and its words are errors."""
        for name, reader in list(self._features.items()):
            if reader.unreadable_count > (~np.isnan(reader.values())).sum() or np.isnan(reader.values()).all():
                log.warning("%s: column '%s' does not hold numbers, and is not used", self._label, reader.header)
                del self._features[name]

    def _check_cells(self) -> None:
        for dimension, reader in zip(self._space.dimensions, self._tuned, strict=True):
            if dimension.choices and (cell := reader.unreadable):
                self._refuse(cell.line, reader, f"'{cell.text:.40}' is not among {list(dimension.choices)}")
        used = [reader for reader in (*self._tuned, self._cost, self._fell, *self._features.values()) if reader]
        for reader in used:
            if cell := reader.unreadable:
                kind = "true or false" if reader is self._fell else "a plain number, without units or thousands marks"
                self._refuse(cell.line, reader, f"'{cell.text:.40}' is not {kind}")
        point = next((reader.with_point for reader in used if reader.with_point), None)
        for reader in used:
            if (comma := reader.with_comma) and (point or not any(other.comma_is_decimal for other in used)):
                beside = f", beside '{point.text}' in {self._line_word} {point.line}" if point else ""
                cause = f"the comma in '{comma.text}' may mark decimals or thousands{beside}"
                self._refuse(comma.line, reader, f"{cause}; write all numbers like 1234.5")

    def _falls(self) -> Mask | None:
        if self._fell is None:
            return None
        values = self._fell.values()
        self._refuse_first(~np.isin(values, (0.0, 1.0)), self._fell, "write true or false, or 1 or 0")
        return np.asarray(values == 1.0)

    def _result(self, reader: ColumnReader, succeeded: Mask) -> Array:
        values = reader.values()
        remedy = "this row did not fall, so it needs a finite number" if self._fell else "mark falls in a column 'fell'"
        self._refuse_first(~np.isfinite(values) & succeeded, reader, remedy)
        return np.where(np.isfinite(values), values, np.nan)

    def _check_fixed(self) -> None:
        for name, reader in self._fixed.items():
            value = self._space.fixed[name]
            if isinstance(value, int | float):
                other = ~np.isclose(reader.values(), value, rtol=ROUNDING, atol=0.0)
                self._refuse_first(other, reader, f"the study fixes {name} at {value}; remove the rows, or the column")

    def _points(self) -> Array:
        points = np.empty((len(self._lines), len(self._space)))
        for column, (dimension, reader) in enumerate(zip(self._space.dimensions, self._tuned, strict=True)):
            values = reader.values()
            self._refuse_first(~np.isfinite(values), reader, "a parameter needs a finite number")
            if dimension.whole:
                self._refuse_first(values != np.rint(values), reader, "this parameter takes whole numbers")
            points[:, column] = dimension.to_unit(values)
        return points

    def _inside(self, points: Array) -> Mask:
        """Rows outside the bounds are left out, as they must be after the bounds were narrowed."""
        outside = (points < -ROUNDING) | (points > 1 + ROUNDING)
        inside, causes = np.asarray(~outside.any(axis=1)), []
        for column, (dimension, reader) in enumerate(zip(self._space.dimensions, self._tuned, strict=True)):
            values = reader.values()
            ranges = (
                f"{dimension.name} runs from {values.min():g} to {values.max():g}, "
                f"and its bounds are {dimension.low:g} to {dimension.high:g}"
            )
            if outside[:, column].any():
                causes.append(ranges)
            elif np.ptp(points[:, column]) < LEAST_SHARE_OF_RANGE:
                log.warning("%s covers little of the search space: %s", self._label, ranges)
        if causes:
            first = f"the first in {self._line_word} {self._lines[~inside][0]}"
            message = f"{self._label}: {(~inside).sum()} of {len(inside)} rows, {first}, lie outside the bounds"
            if inside.sum() < max(2, LEAST_SHARE_INSIDE * len(inside)):
                raise InputError(f"{message}: {'; '.join(causes)}")
            log.warning("%s and are left out: %s", message, "; ".join(causes))
        return inside

    def _refuse_first(self, wrong: Mask, reader: ColumnReader, remedy: str) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            value = reader.values()[row]
            self._refuse(self._lines[row], reader, f"{'no value' if np.isnan(value) else f'{value:g}'}: {remedy}")

    def _refuse(self, line: int, reader: ColumnReader, cause: str) -> NoReturn:
        place = f":{line}" if self._line_word == "line" else f": row {line}"
        raise InputError(f"{self._label}{place}: column '{reader.header}': {cause}")
