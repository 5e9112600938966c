"""From a file as people save it to a clean table."""

import re
import unicodedata
from collections.abc import Iterable, Mapping

import numpy as np

from itembank.errors import InputError
from itembank.tables.columns import COMMON, ColumnRole, squash
from itembank.tables.grids import read_grid
from itembank.tables.source import Source
from itembank.tables.table import Ids, Table
from itembank.tables.writing import unescape_formula

# macOS stores accents apart from their letters. Composing them must spare the variant kanji that it would replace.
COMPOSABLE = re.compile("[^\uf900-\ufaff\U0002f800-\U0002fa1f]+")
SUMMARY_LABELS = {"total", "totals", "grandtotal", "sum", "mean", "average", "合計", "平均"}


def read_table(
    source: Source,
    roles: Iterable[ColumnRole] = COMMON,
    named: Mapping[str, str] | None = None,
    ignore: Iterable[str] = (),
) -> Table:
    """Read CSV or XLSX. `roles` help to find the header; `named` maps a role's name to the user's choice of column."""
    roles, named = list(roles), dict(named or {})
    known = {spelling for role in roles for spelling in role.spellings} | set(map(squash, named.values()))
    grid = read_grid(source, known)
    rows = np.arange(len(grid.body)) + grid.header_row + 1
    header = [" ".join(_tidy(cell).split()) for cell in grid.header]
    last_named = max((position for position, name in enumerate(header) if name), default=-1)

    columns: dict[str, Ids] = {}
    in_use = np.zeros(len(rows), dtype=bool)
    for position, (_, series) in enumerate(grid.body.items()):
        cells = Ids(series.cat.codes.to_numpy(), series.cat.categories.tolist()).mapped(_tidy)
        filled = cells.where(bool)
        in_use |= filled
        if position > last_named:
            if filled.any():
                message = f"This row has more cells than the header in row {grid.header_row}."
                raise InputError(message, source=source.name, row=int(rows[filled][0]))
        elif header[position] or filled.any():
            name = header[position] or f"column {position + 1}"
            if name in columns:
                raise InputError(f"Two columns are called “{name}”.", source=source.name, row=grid.header_row)
            columns[name] = cells

    table = Table(source.name, columns, rows, named, decimal_comma=grid.separator == ";").select(in_use)
    if grid.sheet:
        table.notes.append(f"Read the sheet “{grid.sheet}” only.")
    if grid.header_row > 1:
        table.notes.append(f"The header is in row {grid.header_row}.")
    while len(table) > 1 and _is_summary([cells.labels[cells.codes[-1]] for cells in table.cells.values()]):
        table.notes.append(f"Left out row {table.rows[-1]}, which sums up the rows above it.")
        table = table.select(table.rows < table.rows[-1])
    if not len(table):
        raise InputError("There are no rows below the header.", source=source.name, row=grid.header_row)
    return table.without(ignore)


def _tidy(cell: str) -> str:
    if not cell.isascii():
        cell = COMPOSABLE.sub(lambda run: unicodedata.normalize("NFC", run[0]), cell)
    return unescape_formula(cell.strip().replace("\r\n", "\n").replace("\r", "\n"))


def _is_summary(row: list[str]) -> bool:
    label, *rest = filter(None, row)
    return squash(label) in SUMMARY_LABELS and all(re.fullmatch(r"[-+\d.,%eE ]+", cell) for cell in rest)
