"""A dataset's cells as numbers, however a spreadsheet or a person wrote them."""

import math
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np

from bo_tuner.core import Array, Expression
from bo_tuner.core.trial import Scalar
from bo_tuner.datasets.table_file import Cells

MISSING = frozenset(("", "nan", "na", "n/a", "#n/a", "none", "null", "-"))
TRUTH = {"true": 1.0, "yes": 1.0, "y": 1.0, "false": 0.0, "no": 0.0, "n": 0.0}
_MAY_BE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")


class Cell(NamedTuple):
    """What a message about a cell quotes."""

    line: int
    text: str


class ColumnReader:
    """Collects one column. A missing or unreadable cell is NaN, and the first of each kind of cell is remembered."""

    def __init__(self, header: str, choices: Sequence[Scalar] = (), truth_values: bool = True) -> None:
        self.header = header.strip()
        self.unreadable: Cell | None = None
        self.with_point: Cell | None = None
        self.with_comma: Cell | None = None
        self.comma_is_decimal = False  # some cell's comma cannot separate thousands
        self.unreadable_count = 0
        self.choices = choices
        self._words = TRUTH if truth_values else {}
        self._parts: list[Array] = []

    @property
    def sources(self) -> list["ColumnReader"]:
        """The file's columns that it comes from."""
        return [self]

    def values(self) -> Array:
        """For a column of choices, their indices."""
        self._parts = [np.concatenate(self._parts)]
        return self._parts[0]

    def add(self, cells: Cells, lines: Sequence[int]) -> None:
        if self.choices:
            texts = [str(cell) for cell in cells]
            indices = {text: self._choice(text.strip()) for text in set(texts)}
            self._parts.append(np.array([indices[text] for text in texts]))
            for place in np.flatnonzero(np.isnan(self._parts[-1]))[:1]:
                self.unreadable = self.unreadable or Cell(lines[place], texts[place])
        elif isinstance(cells, np.ndarray):
            self._parts.append(cells)
        else:
            self._parts.append(self._numbers(cells, lines))

    def _numbers(self, cells: Sequence[str], lines: Sequence[int]) -> Array:
        try:
            numbers = np.array(cells, dtype=float)
        except ValueError:
            first_lines = dict(zip(reversed(cells), reversed(lines), strict=True))
            known = {text: self._number(Cell(first_lines[text], text.strip()), n) for text, n in Counter(cells).items()}
            return np.array([known[text] for text in cells])
        if self.with_point is None:
            self.with_point = next((Cell(n, text) for n, text in zip(lines, cells, strict=True) if "." in text), None)
        return numbers

    def _number(self, cell: Cell, repeats: int) -> float:
        text = cell.text.casefold().replace("\N{MINUS SIGN}", "-")
        if text in MISSING or text in self._words:
            return self._words.get(text, math.nan)
        try:
            number = float(text.replace(",", "."))
        except ValueError:
            self.unreadable = self.unreadable or cell
            self.unreadable_count += repeats
            return math.nan
        if "," in text:
            self.with_comma = self.with_comma or cell
            self.comma_is_decimal = self.comma_is_decimal or not _MAY_BE_THOUSANDS.fullmatch(text)
        elif "." in text:
            self.with_point = self.with_point or cell
        return number

    def _choice(self, text: str) -> float:
        try:
            number = TRUTH.get(text.casefold()) if text.casefold() in TRUTH else float(text.replace(",", "."))
        except ValueError:
            number = None
        exact = [index for index, choice in enumerate(self.choices) if str(choice) == text]
        loose = [
            index
            for index, choice in enumerate(self.choices)
            if (choice.casefold() == text.casefold() if isinstance(choice, str) else choice == number)
        ]
        matches = exact or loose
        return float(matches[0]) if len(matches) == 1 else math.nan


class FormulaColumn(ColumnReader):
    """An expression over other columns."""

    def __init__(self, formula: Expression, sources: Mapping[str, ColumnReader]) -> None:
        super().__init__(formula.text)
        self._formula, self._sources = formula, sources

    @property
    def sources(self) -> list[ColumnReader]:
        return list(self._sources.values())

    def values(self) -> Array:
        self._parts = self._parts or [
            self._formula.evaluate({name: each.values() for name, each in self._sources.items()})
        ]
        return self._parts[0]


class TextColumn(ColumnReader):
    """A column of remarks."""

    def __init__(self, header: str) -> None:
        super().__init__(header)
        self.texts: list[str] = []

    def add(self, cells: Cells, lines: Sequence[int]) -> None:
        self.texts += ["" if cell != cell else str(cell).strip() for cell in cells]
