"""Columns of a wide file that count other columns' answers, whatever they are called."""

from itertools import accumulate

import numpy as np

from itembank.delivery.files.cells import UNREADABLE, Codes
from itembank.delivery.scoring import Scores
from itembank.tables import Table

FEWEST_ROWS = 10  # below which a column may add up some of the others by chance


def without_totals(table: Table, items: list[str], codes: Codes) -> list[str]:
    columns = {name: table.cells[name] for name in items}
    scores = {name: np.array(list(map(codes.score, own.labels)), np.int8)[own.codes] for name, own in columns.items()}
    if len(table) >= FEWEST_ROWS:
        for name in _subtotals(scores):
            del scores[name]
    total = _total(scores)
    return [name for name in scores if name != total]


def _points(scores: Scores) -> Scores:
    """Beside other items' scores, 9 stands for none."""
    return np.where((scores > 0) & (scores != 9), scores, 0)


def _total(scores: dict[str, Scores]) -> str | None:
    """The sum of all the others, which may pass the highest score that an item can have."""
    widest = max(scores, key=lambda name: _points(scores[name]).max())
    own, others = scores[widest], sum(_points(each).astype(int) for name, each in scores.items() if name != widest)
    return widest if len(scores) > 2 and own.max() > 1 and np.all((own == others) | (own == UNREADABLE)) else None


def _subtotals(scores: dict[str, Scores]) -> list[str]:
    """Those that count the right, or the wrong, answers to a run of right-or-wrong items."""
    plain = [each for each in scores.values() if _points(each).max() <= 1]
    if len(plain) == len(scores):
        return []
    # With a random weight for each row, a column is one number, and a run of columns the difference of two.
    weights = np.random.default_rng(0).integers(2**32, size=len(next(iter(scores.values()))))
    ends = [{0, *accumulate(int(weights[each == given].sum()) for each in plain)} for given in (0, 1)]
    return [
        name
        for name, own in scores.items()
        if _points(own).max() > 1
        and (weight := int(weights @ np.maximum(own, 0)))
        and any(start + weight in run for run in ends for start in run)
    ]
