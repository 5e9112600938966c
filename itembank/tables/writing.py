"""Tables out, with users' text kept from running as spreadsheet formulas."""

import io
import re
from pathlib import Path

import pandas as pd

from itembank.errors import InputError

FORMULA = re.compile(r"'*(?![-+][\d.]+$)[-+=@\t\r]")
SHEET_ROWS = 1_048_575
SHEET_CELL_LENGTH = 32_767


def escape_formula(cell: object) -> object:
    return f"'{cell}" if isinstance(cell, str) and FORMULA.match(cell) else cell


def unescape_formula(cell: str) -> str:
    return cell[1:] if cell.startswith("'") and FORMULA.match(cell, 1) else cell


def write_table(path: Path, frame: pd.DataFrame) -> None:
    """CSV or XLSX, by the file's ending."""
    path.write_bytes(table_bytes(frame, xlsx=path.suffix.lower() == ".xlsx"))


def table_bytes(frame: pd.DataFrame, *, xlsx: bool = False) -> bytes:
    if xlsx:
        return _workbook(frame)
    text = frame.select_dtypes(include=["object", "string", "category"]).columns
    safe = frame.assign(**{name: frame[name].map(escape_formula) for name in text}).rename(columns=escape_formula)
    return safe.to_csv(index=False, lineterminator="\n", float_format="%.8g").encode()


def _workbook(frame: pd.DataFrame) -> bytes:
    if len(frame) > SHEET_ROWS:
        raise InputError(f"A sheet holds {SHEET_ROWS:,} rows at most. Use CSV.")
    text = frame.select_dtypes(include=["object", "string"])
    if any(isinstance(cell, str) and len(cell) > SHEET_CELL_LENGTH for cell in text.to_numpy().flat):
        raise InputError(f"A sheet's cell holds {SHEET_CELL_LENGTH:,} characters at most. Use CSV.")
    # A sheet's dates have no zone, so times go as text with their offset.
    zoned = {name: frame[name].astype("str") for name in frame.select_dtypes(include="datetimetz").columns}
    # Only what the reader would unescape needs escaping: a sheet knows text from formulas.
    quoted = {
        str(name): text[name].map(lambda cell: escape_formula(cell) if str(cell)[:1] == "'" else cell) for name in text
    }
    buffer = io.BytesIO()
    options = {"strings_to_formulas": False, "strings_to_urls": False}
    with pd.ExcelWriter(buffer, engine="xlsxwriter", engine_kwargs={"options": options}) as writer:
        frame.assign(**zoned, **quoted).to_excel(writer, index=False, freeze_panes=(1, 0))
    return buffer.getvalue()
