"""Long and wide tables, both brought to one entry for each examinee and item."""

import re
from collections import Counter
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from itembank.delivery.files import roles
from itembank.delivery.files.cells import UNREADABLE, Codes, as_number
from itembank.delivery.files.keys import collect_keys
from itembank.delivery.files.totals import without_totals
from itembank.delivery.scoring import NOT_SHOWN
from itembank.tables import ColumnRole, Ids, Table
from itembank.tables.columns import BACKGROUND, squash
from itembank.tables.numbers import is_missing
from itembank.tables.table import clean_id

KEY_ROW_NAMES = {"key", "keys", "answerkey", "answer", "answers", "correct", "correctanswer", "正答", "正解"}
HIGHEST_ROW_NAMES = {"pointspossible", "maxscore", "maxpoints", "maxmarks", "maximum", "maximumscore", "配点", "満点"}
CORRECT = ColumnRole("correct", ("is correct", "item score"))
OPTION_NUMBERS = "Options count from 1. If 0 stands for no response, make it a code for omitted (--omitted-code 0)."
ENOUGH = 20  # rows, from which a pattern is no accident


@dataclass(frozen=True)
class Entries:
    table: Table
    examinee_column: str | None
    index: NDArray[np.integer]  # of the table's row
    item: Ids
    score: Ids | None
    chosen: Ids | None
    keys: Mapping[str, str]
    wide: bool


def read_entries(table: Table, keys: Mapping[str, str], codes: Codes) -> Entries:
    examinee = table.find(roles.EXAMINEE) or table.find(roles.ROW_NAME)
    item = table.find(roles.ITEM)
    if item and (table.find(roles.SCORE) or table.find(roles.CHOSEN)):
        return _long(table, examinee or table.require(roles.EXAMINEE), item, keys, codes)
    if item and squash(item) != "question" and len(table.cells[item].labels) > 2:
        table.require(roles.SCORE)
    return _wide(table, examinee, keys, codes)


def _long(table: Table, examinee: str, item: str, keys: Mapping[str, str], codes: Codes) -> Entries:
    score, chosen, items = table.find(roles.SCORE), table.find(roles.CHOSEN), table.ids(item)
    if not table.find(roles.EXAMINEE) and len(table.cells[examinee].labels) == len(table) > 2 * ENOUGH:
        raise table.error("These ids number the rows. Name the examinees' column (--column).", column=examinee)
    key = table.find(roles.KEY)
    if score and "score" not in table.named:
        if _is_one_for_each(table, score, examinee):  # the test's score, beside the item's
            score = table.find(CORRECT) or score
        if chosen and not key and squash(score) == "correct" and _holds_choices(table.cells[score].labels, {}, codes):
            key, score = score, None
    if key:
        cells = table.cells[key]
        _, firsts = np.unique(items.codes.astype(np.int64) * len(cells.labels) + cells.codes, return_index=True)
        found = ((int(i), items.labels[items.codes[i]], cells.labels[cells.codes[i]]) for i in np.sort(firsts))
        keys = {**collect_keys(table, found), **keys}
    answers = table.cells[chosen].labels if chosen else []
    if (
        chosen
        and not score
        and not (_holds_choices(answers, keys, codes) or _true_or_false(answers, items.labels, keys))
    ):
        score, chosen = chosen, None
    elif chosen and score and any(codes.choice(cell)[0] == UNREADABLE for cell in answers):
        table.notes.append(f"Left out “{chosen}”, which holds more than option letters.")
        chosen = None
    used = {"examinee": examinee, "item": item, "score": score, "chosen": chosen, "key": key}
    table.notes.append(f"One row a response: {', '.join(f'{role} = “{name}”' for role, name in used.items() if name)}.")
    score_cells, chosen_cells = (table.cells[name] if name else None for name in (score, chosen))
    index = np.arange(len(table), dtype=np.int32)
    return Entries(table, examinee, index, items, score_cells, chosen_cells, keys, wide=False)


def _is_one_for_each(table: Table, column: str, examinee: str) -> bool:
    cells, who = table.cells[column].codes, table.cells[examinee]
    last = np.zeros(len(who.labels), cells.dtype)
    last[who.codes] = cells
    return len(table) >= len(last) + ENOUGH and bool((last[who.codes] == cells).all())


def _wide(table: Table, examinee: str | None, keys: Mapping[str, str], codes: Codes) -> Entries:
    taken = {examinee, *(table.find(role) for role in (roles.COHORT, roles.SESSION, roles.GROUP, roles.TIME))}
    rest = [name for name in table.columns if name not in taken]
    if examinee is None and rest and _names_rows(table.cells[rest[0]], codes):
        examinee = rest.pop(0)
        if examinee == table.find(roles.ITEM):
            raise table.error("Each row is an item. Give each examinee a row instead.", column=examinee)
    if examinee and (highest := table.cells[examinee].where(lambda id_: squash(id_) in HIGHEST_ROW_NAMES)).any():
        table.notes.append(f"Left out row {table.rows[highest][0]}, which holds the highest scores.")
        table = table.select(~highest)
    key_rows = table.cells[examinee].where(lambda id_: squash(id_) in KEY_ROW_NAMES) if examinee else None
    key_table = None
    if key_rows is not None and key_rows.any():
        key_table, table = table.select(key_rows), table.select(~key_rows)
        table.notes.append(f"Row {key_table.rows[0]} holds the key.")

    names, choices = _item_columns(table, rest, keys, codes, keyed=key_table is not None)
    if key_table is not None and choices:
        found = ((i, clean_id(name), cell) for name in names for i, cell in enumerate(key_table.text(name)))
        keys = {**collect_keys(key_table, found), **keys}
    elif key_table is not None and any(codes.score(cell) > 1 for name in names for cell in key_table.text(name)):
        raise key_table.error(f"This is a key, but the cells below are not all options. {OPTION_NUMBERS}", index=0)
    elif not choices and _true_or_false([cell for name in names for cell in table.cells[name].labels], names, keys):
        raise table.error("TRUE and FALSE could be the answers or their scores. Write T and F, or else 1 and 0.")
    who = f"examinee = “{examinee}”" if examinee else "examinees numbered by row"
    table.notes.append(f"One row an examinee: {who}, {len(names):,} items from “{names[0]}” to “{names[-1]}”.")

    labels: dict[str, int] = {}
    indexes, cells = [], []
    for name in names:
        column = table.cells[name]
        indexes.append(np.flatnonzero(column.where(lambda cell: codes.absence(cell) != NOT_SHOWN)).astype(np.int32))
        recode = np.array([labels.setdefault(cell, len(labels)) for cell in column.labels], np.int32)
        cells.append(recode[column.codes[indexes[-1]]])
    index = np.concatenate(indexes)
    order = np.argsort(index, kind="stable")
    item_codes = np.repeat(np.arange(len(names), dtype=np.int32), list(map(len, indexes)))
    item = Ids(item_codes[order], names).mapped(clean_id)
    values = Ids(np.concatenate(cells)[order], list(labels))
    score, chosen = (None, values) if choices else (values, None)
    return Entries(table, examinee, index[order], item, score, chosen, keys, wide=True)


def _item_columns(
    table: Table, names: list[str], keys: Mapping[str, str], codes: Codes, *, keyed: bool
) -> tuple[list[str], bool]:
    """The columns that are items, and whether they hold chosen options rather than scores."""
    background = set(BACKGROUND.spellings) | set(roles.ROW_NAME.spellings)
    filled = {name: [cell for cell in table.cells[name].labels if codes.absence(cell) is None] for name in names}
    empty = [name for name in names if all(codes.absence(cell) == NOT_SHOWN for cell in table.cells[name].labels)]
    candidates = [n for n in names if n not in empty and (clean_id(n) in keys or squash(n) not in background)]
    choices = 2 * sum(_holds_choices(filled[name], keys, codes, keyed) for name in candidates) > len(candidates)
    letters = choices and 2 * sum(as_number(filled[n][0]) is None for n in candidates if filled[n]) > len(candidates)

    def readable(cell: str) -> bool:
        if choices:
            return codes.choice(cell)[0] != UNREADABLE and not (letters and as_number(cell) not in (None, 9))
        return codes.score(cell) != UNREADABLE

    def is_item(name: str) -> bool:
        if clean_id(name) in keys or not filled[name]:
            return True
        given = table.cells[name].where(lambda cell: codes.absence(cell) is None)
        low = choices or any(codes.score(cell) in (0, 1, 2, 3, 4, 5, 9) for cell in filled[name])
        return low and bool(table.cells[name].where(readable)[given].mean() >= 0.5)

    items = [name for name in candidates if is_item(name)]
    if not choices and len(items) > 2:
        items = without_totals(table, items, codes)
    if len(items) < 2 and not keys.keys() & set(items):
        raise table.error(
            "Found neither columns for item and score, nor a column of scores or letters for each item. "
            f"The columns are: {', '.join(table.columns[:20])}."
        )
    if empty:
        table.notes.append(f"Left out empty columns: {', '.join(empty)}.")
    if others := [name for name in names if name not in {*items, *empty}]:
        table.notes.append(f"Left out columns that are not items: {', '.join(others)}.")
    if odd := _named_apart([name for name in items if clean_id(name) not in keys]):
        table.notes.append(f"Read as items too: {', '.join(odd)}. Leave out any that is not one (--ignore).")
    return items, choices


def _named_apart(names: list[str]) -> list[str]:
    """The few that are not numbered as the rest are."""
    shapes = [re.sub(r"\d+", "0", name) for name in names]
    usual = Counter(shapes).most_common(1)
    if not usual or 2 * usual[0][1] <= len(names):
        return []
    return [name for name, shape in zip(names, shapes, strict=True) if shape != usual[0][0]][:20]


def _holds_choices(cells: list[str], keys: Mapping[str, str], codes: Codes, keyed: bool = False) -> bool:
    """Letters are choices. So are numbers from 1, and true and false, where a key says so."""
    scores = {codes.score(cell) for cell in cells}
    lettered = sum(codes.score(cell) == UNREADABLE and codes.choice(cell)[0] == 0 for cell in cells)
    if lettered:
        return lettered >= len(scores & {0, 1})
    if keyed and all(as_number(cell) is None for cell in cells):
        return True
    return (keyed or any(keys.values())) and 0 not in scores and bool(scores & set(range(2, 9)))


def _true_or_false(cells: list[str], items: list[str], keys: Mapping[str, str]) -> bool:
    """Whether these could be the answers to true/false items, some of which are false."""
    own = {keys.get(clean_id(item), "") for item in items} - {""}
    words = {cell.casefold() for cell in cells if not is_missing(cell)}
    return bool(own & {*"BF"}) and own <= {*"ABTF"} and bool(words) and words <= {"true", "false"}


def _names_rows(column: Ids, codes: Codes) -> bool:
    distinct = len(column.labels) >= 0.9 * len(column.codes)
    unlike_responses = any(codes.score(cell) == codes.choice(cell)[0] == UNREADABLE for cell in column.labels)
    return distinct and (unlike_responses or len(column.labels) > 10)
