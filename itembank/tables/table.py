"""A table of text cells, and its columns as ids, numbers or times."""

import unicodedata
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itembank import limits
from itembank.errors import InputError
from itembank.tables.columns import ColumnRole, squash
from itembank.tables.numbers import CellError, is_missing, parse_numbers
from itembank.tables.times import parse_times


def clean_id(text: str) -> str:
    """Ids that differ only by stray spaces or full-width characters are one id."""
    return " ".join(unicodedata.normalize("NFKC", text).split())


@dataclass(frozen=True)
class Ids:
    """A column as its distinct values: row i holds `labels[codes[i]]`."""

    codes: NDArray[np.integer]
    labels: list[str]

    def values(self) -> NDArray[np.object_]:
        return np.array(self.labels, dtype=object).take(self.codes)

    def where(self, test: Callable[[str], object]) -> NDArray[np.bool_]:
        return np.array([bool(test(label)) for label in self.labels], dtype=bool).take(self.codes)

    def mapped(self, change: Callable[[str], str]) -> "Ids":
        merged: dict[str, int] = {}
        recode = [merged.setdefault(change(label), len(merged)) for label in self.labels]
        return Ids(np.array(recode, dtype=self.codes.dtype)[self.codes], list(merged))

    def select(self, keep: NDArray[np.bool_]) -> "Ids":
        """The kept rows, labelled in order of first appearance."""
        codes, used = pd.factorize(self.codes[keep])
        return Ids(codes.astype(self.codes.dtype), [self.labels[code] for code in used.tolist()])


@dataclass(frozen=True)
class Table:
    """Cells are stripped text. `rows` are the file's own row numbers; `notes` say how it was read."""

    name: str
    cells: dict[str, Ids]
    rows: NDArray[np.int64]
    named: Mapping[str, str] = field(default_factory=dict)
    decimal_comma: bool = False
    notes: list[str] = field(default_factory=list)

    def __len__(self) -> int:
        return len(self.rows)

    @property
    def columns(self) -> list[str]:
        return list(self.cells)

    def select(self, keep: NDArray[np.bool_]) -> Self:
        return replace(self, cells={name: ids.select(keep) for name, ids in self.cells.items()}, rows=self.rows[keep])

    def error(self, message: str, *, index: int | None = None, column: str | None = None) -> InputError:
        """An error at the `index`-th data row."""
        row = None if index is None else int(self.rows[index])
        return InputError(message, source=self.name, row=row, field=column and f"column “{column}”")

    def find(self, role: ColumnRole) -> str | None:
        by_name = {squash(column): column for column in reversed(self.columns)}
        if chosen := self.named.get(role.name):
            if squash(chosen) not in by_name:
                raise self.error(f"There is no column “{chosen}”. {self._listing()}")
            return chosen if chosen in self.cells else by_name[squash(chosen)]
        free = by_name.keys() - set(map(squash, self.named.values()))
        return next((by_name[spelling] for spelling in role.spellings if spelling in free), None)

    def require(self, role: ColumnRole) -> str:
        column = self.find(role)
        if column is None:
            raise self.error(f"No column is called “{role.name}” or the like. {self._listing()}")
        return column

    def text(self, column: str) -> NDArray[np.object_]:
        return self.cells[column].values()

    def ids(self, column: str, *, allow_blank: bool = False) -> Ids:
        ids = self.cells[column].mapped(clean_id)
        if not allow_blank and "" in ids.labels:
            raise self.error("The cell is empty.", index=int(ids.where(lambda id_: not id_).argmax()), column=column)
        too_long = ids.where(lambda id_: len(id_) > limits.ID_LENGTH)
        if too_long.any():
            message = f"An id may have {limits.ID_LENGTH} characters at most."
            raise self.error(message, index=int(too_long.argmax()), column=column)
        return Ids(ids.codes.astype(np.int32), ids.labels)

    def missing(self, column: str) -> NDArray[np.bool_]:
        """Blank, `NA`, `.` and the like."""
        return self.cells[column].where(is_missing)

    def numbers(self, column: str) -> NDArray[np.float64]:
        """NaN where missing."""
        cells = self.cells[column]
        try:
            return parse_numbers(cells.labels, decimal_comma=self.decimal_comma).take(cells.codes)
        except CellError as error:
            raise self._cell_error(column, error) from None

    def is_numeric(self, column: str) -> bool:
        try:
            return not np.isnan(self.numbers(column)).all()
        except InputError:
            return False

    def times(self, column: str, *, zone: str = "UTC", day_first: bool | None = None) -> pd.DatetimeIndex:
        """Times in `zone`, where those without an offset are taken to be; NaT where missing."""
        cells = self.cells[column]
        try:
            times, note = parse_times(cells.labels, zone=zone, day_first=day_first)
        except CellError as error:
            raise self._cell_error(column, error) from None
        if note:
            self.notes.append(note)
        return times.take(cells.codes)

    def _cell_error(self, column: str, error: CellError) -> InputError:
        return self.error(
            error.message, index=int((self.cells[column].codes == error.position).argmax()), column=column
        )

    def _listing(self) -> str:
        return f"The columns are: {', '.join(self.columns[:20])}{', …' if len(self.cells) > 20 else '.'}"
