"""A user's table of parameters and results, as checked columns. Datasets and trials run by hand are both one."""

import re
from collections.abc import Collection, Iterable, Mapping, Sequence
from pathlib import Path
from typing import NoReturn, TypeVar

import numpy as np

from bo_tuner.config import StudyConfig
from bo_tuner.core import Array, Indices, InputError, Mask, suggest
from bo_tuner.core.expression import parse
from bo_tuner.core.trial import Scalar
from bo_tuner.datasets.cells import ColumnReader, FormulaColumn, TextColumn
from bo_tuner.datasets.table_file import open_sheet, plain
from bo_tuner.system import log

# What counts rows, as pandas, Optuna, Ax and people write it.
_COUNTERS = re.compile(r"|unnamed:_[\d.]+|_index_level_\d+_|index|number|id|row|run|seed|trial(_(index|id|number))?")
_LOOKS_LIKE = {"cost": "cost|loss|objective|reward|^value$", "fell": "fell|fall|fail|crash|success"}
_INVERSE = {"cost": "`cost: -{}` if higher is better", "fell": "`fell: not {}` if it marks the successes"}

Column = TypeVar("Column", bound=ColumnReader)


class ResultSheet:
    """Made with the study's own columns claimed. Claim any others, then `read`.

    `mapping` gives a name's header or an expression over headers, and `mapping_key` says where users write it.
    """

    def __init__(
        self,
        config: StudyConfig,
        path: Path,
        label: str,
        mapping: Mapping[str, str],
        mapping_key: str,
        others: Collection[str] = (),
    ) -> None:
        self.space, self.label, self._mapping, self._mapping_key = config.space, label, mapping, mapping_key
        rules = config.trial
        measured = [*rules.metrics, *rules.require, *(name for each in rules.formulas for name in each.names)]
        sources = (name for text in mapping.values() for name in (text, *re.findall(r"[\w.]+", text)))
        names = [*self.space.names, "cost", "fell", *measured, *others, *sources]
        self._sheet = open_sheet(path, label, [*names, *map(_loose, names)])
        self._unclaimed = dict(enumerate(self._sheet.headers))
        self._readers: list[tuple[int, ColumnReader]] = []
        role = f"a parameter of {config.source.label}"
        self._tuned = [self.require(d.name, role, d.choices, truth_values=False) for d in self.space.dimensions]
        self.fixed = self.claim_all(self.space.fixed)
        self.cost, self.fell = self.claim("cost", truth_values=False), self.claim("fell")
        self._conditions = tuple(config.conditions)
        self._condition = self.claim("condition", self._conditions) if self._conditions else None
        self.claim_all({name for each in config.conditions.values() for name in each.known} - {*config.parameters})
        taken = {*config.parameters, "cost", "fell", "condition"}
        self.metrics = self.claim_all(name for name in dict.fromkeys([*measured, *mapping]) if name not in taken)
        self._advise({"cost": self.cost or rules.cost_formula, "fell": self.fell})

    def claim(self, name: str, choices: Sequence[Scalar] = (), truth_values: bool = True) -> ColumnReader | None:
        text = self._mapping.get(name)
        found = self._find(text or name, self._unclaimed if text is None else dict(enumerate(self._sheet.headers)))
        if found is not None:
            return self._reader(found, ColumnReader(self._sheet.headers[found], choices, truth_values))
        return None if text is None else self._formula(name, text, choices)

    def claim_all(self, names: Iterable[str]) -> dict[str, ColumnReader]:
        """Those of them that the table has."""
        return {name: reader for name in names if (reader := self.claim(name))}

    def claim_text(self, name: str) -> TextColumn | None:
        found = self._find(name, self._unclaimed)
        return None if found is None else self._reader(found, TextColumn(self._sheet.headers[found]))

    def claim_rest(self) -> dict[str, ColumnReader]:
        """Every other column that is no counter, under its plain name."""
        return self.claim_all([name for name in map(plain, self._unclaimed.values()) if not _COUNTERS.fullmatch(name)])

    def require(self, name: str, role: str, choices: Sequence[Scalar] = (), truth_values: bool = True) -> ColumnReader:
        reader = self.claim(name, choices, truth_values)
        if reader is None:
            alike = [
                header.strip() for header in self._unclaimed.values() if _loose(header).endswith(f"_{_loose(name)}")
            ]
            hint = f"If '{alike[0]}' is that, say so in {self._mapping_key}." if alike else self._suggestion(name)
            raise InputError(f"{self.label}: no column '{name}', which is {role}. {hint}")
        return reader

    def read(self) -> None:
        lines = [np.zeros(0, int)]
        for chunk in self._sheet.chunks:
            lines.append(np.array(chunk.lines))
            for index, reader in self._readers:
                reader.add(chunk.columns[index], chunk.lines)
        self.lines = np.concatenate(lines)

    def numeric(self, readers: Mapping[str, ColumnReader]) -> dict[str, ColumnReader]:
        """A column of mostly words is a note. One of mostly numbers is kept, and its words are errors."""
        kept = dict(readers)
        for name, reader in readers.items():
            if reader.unreadable_count > (~np.isnan(reader.values())).sum() or np.isnan(reader.values()).all():
                log.warning("%s: column '%s' does not hold numbers, and is not used", self.label, reader.header)
                del kept[name]
        return kept

    def check_cells(self, others: Iterable[ColumnReader]) -> None:
        """Those of the study's own columns, and of these."""
        columns = filter(None, (*self._tuned, self._condition, self.cost, self.fell, *self.metrics.values(), *others))
        used = [source for column in columns for source in column.sources]
        for reader in used:
            if cell := reader.unreadable:
                kind = "true or false" if reader is self.fell else "a plain number, without units or thousands marks"
                kind = f"among {list(reader.choices)}" if reader.choices else kind
                self._refuse(cell.line, reader, f"'{cell.text:.40}' is not {kind}")
        point = next((reader.with_point for reader in used if reader.with_point), None)
        for reader in used:
            if (comma := reader.with_comma) and (point or not any(other.comma_is_decimal for other in used)):
                beside = f", beside '{point.text}' in {self.line_word} {point.line}" if point else ""
                cause = f"the comma in '{comma.text}' may mark decimals or thousands{beside}"
                self._refuse(comma.line, reader, f"{cause}; write all numbers like 1234.5")

    @property
    def line_word(self) -> str:
        return self._sheet.line_word

    def numbers(self) -> list[Array]:
        """For each tuned parameter, as `Dimension.number` gives them."""
        for dimension, reader in zip(self.space.dimensions, self._tuned, strict=True):
            values = reader.values()
            self.refuse_first(~np.isfinite(values), reader, "a parameter needs a finite number")
            if dimension.whole:
                self.refuse_first(values != np.rint(values), reader, "this parameter takes whole numbers")
        return [reader.values() for reader in self._tuned]

    def falls(self, blank_is_none: bool = False) -> Mask | None:
        if self.fell is None:
            return None
        values = self.fell.values()
        is_sound = np.isin(values, (0.0, 1.0)) | (blank_is_none & np.isnan(values))
        self.refuse_first(~is_sound, self.fell, "write true or false, or 1 or 0")
        return np.asarray(values == 1.0)

    def conditions(self) -> Indices | None:
        """Each row's place among the study's, if the table says."""
        return self._condition.values().astype(np.intp) if self._condition else None

    def result(self, reader: ColumnReader, succeeded: Mask) -> Array:
        values = reader.values()
        remedy = "this row did not fall, so it needs a finite number" if self.fell else "mark falls in a column 'fell'"
        self.refuse_first(~np.isfinite(values) & succeeded, reader, remedy)
        return np.where(np.isfinite(values), values, np.nan)

    def refuse_first(self, wrong: Mask, reader: ColumnReader, remedy: str) -> None:
        for row in np.flatnonzero(wrong)[:1]:
            value = reader.values()[row]
            self._refuse(self.lines[row], reader, f"{'no value' if np.isnan(value) else f'{value:g}'}: {remedy}")

    def place(self, line: int) -> str:
        return f"{self.label}{':' if self.line_word == 'line' else ': row '}{line}"

    def _find(self, name: str, headers: Mapping[int, str]) -> int | None:
        found = [index for index, header in headers.items() if _loose(header) == _loose(name)]
        if sum(_loose(other) == _loose(name) for other in [*self.space.names, *self.space.fixed]) > 1:
            found = [index for index in found if headers[index].strip() == name]  # such as Kp and kp
        if len(found) > 1:
            raise InputError(f"{self.label}: columns {found[0] + 1} and {found[1] + 1} are both called '{name}'")
        return found[0] if found else None

    def _reader(self, index: int, reader: Column) -> Column:
        self._unclaimed.pop(index, None)
        self._readers.append((index, reader))
        return reader

    def _formula(self, name: str, text: str, choices: Sequence[Scalar]) -> FormulaColumn:
        place = f"{self.label}: {self._mapping_key}: {name}"
        try:
            formula = parse(text)
        except InputError as error:
            raise InputError(f"{place}: there is no such column, and {error}. Put a header in `backticks`") from None
        sources = {}
        for header in formula.names:
            if (index := self._find(header, dict(enumerate(self._sheet.headers)))) is None:
                raise InputError(f"{place}: there is no column '{header}'. {self._suggestion(header)}")
            sources[header] = self._reader(index, ColumnReader(self._sheet.headers[index]))
        if choices or not sources:
            raise InputError(f"{place}: name {'one column of its choices' if choices else 'a column'}, not '{text}'")
        return FormulaColumn(formula, sources)

    def _suggestion(self, name: str) -> str:
        others = [header.strip()[:40] for header in self._unclaimed.values()][:30]
        return suggest(name, others).replace("Valid:", "The other columns are:")

    def _advise(self, found: Mapping[str, object]) -> None:
        for name, pattern in _LOOKS_LIKE.items():
            alike = [header.strip() for header in self._unclaimed.values() if re.search(pattern, plain(header))]
            if not found[name] and alike:
                ways = f"`{name}: {alike[0]}`, or {_INVERSE[name].format(alike[0])}"
                log.warning("%s has no column '%s'. %s can name one: %s", self.label, name, self._mapping_key, ways)

    def _refuse(self, line: int, reader: ColumnReader, cause: str) -> NoReturn:
        raise InputError(f"{self.place(line)}: column '{reader.header}': {cause}")


def _loose(header: str) -> str:
    """Tools that allow no dots in a name write `pid_kd` for `pid.kd`."""
    return plain(header).replace(".", "_")
