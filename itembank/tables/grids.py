"""CSV and XLSX files as grids of text, from the header row down."""

import contextlib
import csv
import datetime
import functools
import io
import itertools
import re
import zipfile
import zlib
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

import pandas as pd
from python_calamine import CalamineError, CalamineWorkbook

from itembank import limits
from itembank.errors import InputError
from itembank.tables.columns import squash
from itembank.tables.source import Source

SEPARATORS = ",;\t|"
HEADER_WITHIN = 50

Rows = Sequence[Sequence[str]]


@dataclass(frozen=True)
class Grid:
    header: Sequence[str]
    header_row: int
    body: pd.DataFrame
    separator: str | None = None
    sheet: str | None = None


def read_grid(source: Source, known: set[str]) -> Grid:
    """`known` holds squashed column names, which tell the header from a title."""
    if source.data.startswith((b"PK\x03\x04", b"\xd0\xcf\x11\xe0")):
        return _read_workbook(source, known)
    return _read_delimited(source, known)


def _find_header(rows: Rows, known: set[str]) -> tuple[int, int]:
    """The header's position, and how many known names it holds."""
    filled = [sum(bool(cell.strip()) for cell in row) for row in rows]
    names = [len({squash(cell) for cell in row} & known) for row in rows]
    if any(names):
        position = max(range(len(rows)), key=lambda i: (2 * filled[i] > max(filled), names[i], filled[i]))
        if names[position]:
            return position, names[position]
    return next((i for i, count in enumerate(filled) if count and count >= max(filled) - 1), 0), 0


def _read_delimited(source: Source, known: set[str]) -> Grid:
    text = source.text()
    if not text or text.isspace():
        raise InputError("The file is empty.", source=source.name)

    def top(separator: str) -> list[list[str]]:
        lines = io.StringIO(text[: 4 * limits.MEGABYTE], newline="")
        rows: list[list[str]] = []
        with contextlib.suppress(csv.Error):  # An endless cell: the full parse below names it.
            rows.extend(itertools.islice(csv.reader(lines, delimiter=separator, skipinitialspace=True), HEADER_WITHIN))
        return rows or [[]]

    def fit(separator: str) -> tuple[int, int, int]:
        rows = top(separator)
        position, names = _find_header(rows, known)
        width = len(rows[position])
        return names, Counter(map(len, rows))[width] if width > 1 else 0, width

    separator = max(SEPARATORS, key=fit)
    rows = top(separator)
    position, _ = _find_header(rows, known)
    width = max(map(len, rows)) + 1
    # A row of words goes first, or pandas would read a column of 007s as numbers.
    data = f"{separator.join(['text'] * width)}\n{text}".encode()
    text = ""  # Large files should not be held three times.
    _check_size(source, max(data.count(b"\n"), data.count(b"\r")), width, limits.TABLE_CELLS)
    try:
        cells = pd.read_csv(
            io.BytesIO(data),
            sep=separator,
            names=range(width),
            index_col=False,
            dtype="category",
            na_filter=False,
            skip_blank_lines=False,
            skipinitialspace=True,
        )
    except pd.errors.ParserError as error:
        raise _explain(source, str(error)) from error
    return Grid(rows[position], position + 1, cells.iloc[position + 2 :], separator=separator)


def _explain(source: Source, parser_message: str) -> InputError:
    if found := re.search(r"in line (\d+), saw", parser_message):
        return InputError("This row has more cells than the header.", source=source.name, row=int(found[1]) - 1)
    if found := re.search(r"EOF inside string starting at row (\d+)", parser_message):
        return InputError("A quotation mark is never closed.", source=source.name, row=int(found[1]))
    return InputError("This is not a CSV or XLSX table.", source=source.name)


def _check_size(source: Source, rows: int, columns: int, most_cells: int) -> None:
    for count, most, unit in (
        (rows, limits.TABLE_ROWS, "rows"),
        (columns, limits.TABLE_COLUMNS, "columns"),
        (rows * columns, most_cells, "cells"),
    ):
        if count > most:
            raise InputError(f"The table has more than {most:,} {unit}.", source=source.name)


def _check_workbook_size(source: Source) -> None:
    """The parser lays a sheet out densely, so one far-off cell could take all memory."""
    with zipfile.ZipFile(io.BytesIO(source.data)) as archive:
        if sum(member.file_size for member in archive.infolist()) > limits.UNPACKED_BYTES:
            most = limits.UNPACKED_BYTES // limits.MEGABYTE
            raise InputError(f"The workbook unpacks to over {most} MB.", source=source.name)
        for name in archive.namelist():
            rows = columns = 0
            for cell in re.finditer(rb"""\sr=["']([A-Za-z]{1,7})(\d{1,10})["'][^>/]*>""", archive.read(name)):
                rows = max(rows, int(cell[2]))
                columns = max(columns, _column_number(cell[1]))
            _check_size(source, rows, columns, limits.SHEET_CELLS)


@functools.cache
def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**place for place, letter in enumerate(reversed(letters.upper())))


def _read_workbook(source: Source, known: set[str]) -> Grid:
    try:
        if source.data.startswith(b"PK"):
            _check_workbook_size(source)
        workbook = CalamineWorkbook.from_filelike(io.BytesIO(source.data))
        sheets = {name: workbook.get_sheet_by_name(name, load_merged_cells=False) for name in workbook.sheet_names}
    except (CalamineError, zipfile.BadZipFile, zlib.error) as error:
        raise InputError("This is not a workbook, or it is damaged or locked.", source=source.name) from error

    def cells(name: str, rows: int | None = None) -> list[list[str]]:
        return [list(map(_as_typed, row)) for row in sheets[name].to_python(skip_empty_area=False, nrows=rows)]

    headers = {name: _find_header(top, known) for name in sheets if (top := cells(name, HEADER_WITHIN))}
    if not headers:
        raise InputError("The file is empty.", source=source.name)
    name = max(headers, key=lambda name: headers[name][1])
    position, rows = headers[name][0], cells(name)
    body = pd.DataFrame(rows, dtype="category").iloc[position + 1 :]
    return Grid(rows[position], position + 1, body, sheet=name if len(headers) > 1 else None)


def _as_typed(cell: object) -> str:
    if isinstance(cell, float):
        return f"{cell:.15g}"
    if isinstance(cell, datetime.date | datetime.time):
        return cell.isoformat()
    return str(cell)
