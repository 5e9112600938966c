"""Item parameters from a table: anchors, or another system's calibration. No Django."""

from dataclasses import dataclass
from itertools import count, takewhile

import numpy as np

from calibration.irt import ItemParameters
from calibration.irt.arrays import Floats, Mask
from itembank.delivery.files.roles import ITEM, ROW_NAME
from itembank.tables import ColumnRole, Source, Table, read_table

SLOPE = ColumnRole(
    "a", ("slope", "discrimination", "a1", "a param", "irt a", "a parameter", "alpha", "disc", "discr", "dscrmn")
)
DIFFICULTY = ColumnRole("b", ("difficulty", "location", "measure", "b param", "irt b", "b parameter", "dffclt"))
INTERCEPT = ColumnRole("intercept")
GUESSING = ColumnRole("c", ("g", "guessing", "c param", "irt c", "c parameter", "guess", "gussng"))
SCALING = ColumnRole("scaling", ("scaling constant",))

STEEPEST = 50
SCALING_RANGE = (0.5, 2.0)


@dataclass(frozen=True)
class ParameterFile:
    name: str
    parameters: ItemParameters
    rows: list[int]
    notes: list[str]


def read_parameters(source: Source, *, scaling: float | None = None) -> ParameterFile:
    """`scaling` is the D in D × a × (θ - b) that the file's slopes assume; a column can say it too."""
    table = read_table(source, (ITEM, ROW_NAME, SLOPE, DIFFICULTY, GUESSING))
    item = table.find(ITEM) or table.find(ROW_NAME) or table.require(ITEM)
    ids = table.ids(item)
    repeated = np.ones(len(table), bool)
    repeated[np.unique(ids.codes, return_index=True)[1]] = False
    _refuse(table, repeated, item, "This item has an earlier row too.")

    if not table.find(SLOPE):
        table.notes.append("No column is called “a”, “slope” or the like, so every slope is 1 before scaling.")
    if table.find(ColumnRole("d1")) and not table.find(ColumnRole("b1")):
        raise table.error("Programs differ in what d1, d2, … mean. Give each step's difficulty as b1, b2, …")
    if "u" in table.columns and table.is_numeric("u"):
        _refuse(table, table.numbers("u") < 1, "u", "An upper asymptote below 1 is not supported.")
    slope = _optional(table, SLOPE, 1.0)
    steps = _step_difficulties(table, slope)
    slope = slope * _scaling(table, scaling)
    guessing = np.nan_to_num(_optional(table, GUESSING, 0.0))
    known = np.isfinite(steps[:, 0])
    if {"b_undetermined", "scale"} <= set(table.columns):  # our own items.csv
        scale = table.numbers("scale")
        problem = "This item is not linked to those above it. Keep the rows of one scale."
        _refuse(table, known & (scale != scale[known.argmax()]), "scale", problem)
    _refuse(table, known & np.isnan(slope), table.find(SLOPE), "The item has a difficulty but no slope.")
    _refuse(table, np.abs(slope) > STEEPEST, table.find(SLOPE), f"A slope beyond {STEEPEST} is not in logits.")
    _refuse(table, known & (slope == 0), table.find(SLOPE), "A slope of 0 gives no curve.")
    intercepts = np.nan_to_num(np.abs(steps * slope[:, None]))
    _refuse(table, intercepts.max(axis=1) > 100, None, "This difficulty is not in logits.")
    _refuse(table, (guessing < 0) | (guessing >= 1), table.find(GUESSING), "Guessing lies from 0 to below 1.")
    _refuse(table, (np.diff(np.isfinite(steps).astype(int)) > 0).sum(axis=1) > 0, None, "A step is missing.")
    partial_credit = np.isfinite(steps).sum(axis=1) > 1
    _refuse(table, partial_credit & (guessing > 0), table.find(GUESSING), "An item with steps has no guessing.")
    if not known.any():
        raise table.error("No row has a difficulty.")
    if not known.all():
        table.notes.append(f"Left out {np.count_nonzero(~known):,} rows without a difficulty.")
    parameters = ItemParameters.from_difficulties(
        ids.values()[known].tolist(), slope[known], steps[known], guessing[known]
    )
    return ParameterFile(table.name, parameters, table.rows[known].tolist(), table.notes)


def _step_difficulties(table: Table, slope: Floats) -> Floats:
    """From b1, b2, ... where a row has them, else from b, else from mirt's intercept d."""
    names = takewhile(bool, (table.find(ColumnRole(f"b{number}")) for number in count(1)))
    steps = np.column_stack([table.numbers(name) for name in names if name] or [np.full(len(table), np.nan)])
    intercept = table.find(INTERCEPT) or ("d" if "d" in table.columns else None)
    if table.find(DIFFICULTY) or not (intercept or np.isfinite(steps).any()):
        difficulty: Floats = table.numbers(table.require(DIFFICULTY))
    else:
        with np.errstate(divide="ignore", invalid="ignore"):
            difficulty = -(table.numbers(intercept) if intercept else np.nan) / slope
    steps[:, 0] = np.where(np.isnan(steps).all(axis=1), difficulty, steps[:, 0])
    return steps


def _scaling(table: Table, stated: float | None) -> Floats | float:
    column = table.find(SCALING) or ("D" if "D" in table.columns else None)
    if column is None:
        if stated is None:
            raise table.error("Say which scaling constant D the slopes assume: 1 for logits, or 1.7 or 1.702.")
        table.notes.append(f"Read slopes with the scaling constant D = {stated:g}.")
        return stated
    scaling = table.numbers(column)
    plausible = (scaling >= SCALING_RANGE[0]) & (scaling <= SCALING_RANGE[1])
    _refuse(table, ~plausible, column, "A scaling constant is 1, 1.7 or the like.")
    if stated not in (None, 1):
        _refuse(table, np.abs(scaling - stated) > 0.01, column, f"The file's constant is not {stated:g}.")
    table.notes.append(f"Read the scaling constant from “{column}”.")
    return scaling


def _optional(table: Table, role: ColumnRole, default: float) -> Floats:
    column = table.find(role)
    return table.numbers(column) if column else np.full(len(table), default)


def _refuse(table: Table, bad: Mask, column: str | None, message: str) -> None:
    if bad.any():
        raise table.error(message, index=int(bad.argmax()), column=column)
