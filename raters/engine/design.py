"""Who read what and when: the structure of a set of ratings, whatever the model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike, NDArray

from raters.engine.inputs import Anchors, Floats, Indices, Ratings

# A script read this often, and four times as often as most, is too well known for the grid that suits the others.
MANY_READINGS = 12
# Fewer repeated readings than this say too little to estimate anything from.
ENOUGH_REPEATS = 10


@dataclass(frozen=True, kw_only=True)
class Design:
    """A *reading* is one rater's marks on one script's criteria. A *visit* is one rater's work in one slot."""

    ratings: Ratings
    anchors: Anchors
    reading: Indices  # by rating
    reading_first: Indices  # a rating of each reading
    visit: Indices  # by rating; visits are ordered by rater, then slot
    visit_rater: Indices
    visit_slot: Indices
    visit_period: Indices
    visit_ratings: Indices
    first_period: Indices  # by examinee
    pinned: NDArray[np.bool_]  # by examinee: ability is a parameter, or anchored, and is not integrated out
    linked: NDArray[np.bool_]  # by period: scripts or anchored raters compare it with earlier periods
    rereadings: int  # examinees with more than one reading

    @property
    def has_halo(self) -> bool:
        return len(self.reading_first) < len(self.ratings)

    @property
    def shift_separable(self) -> bool:
        return bool(self.linked[np.unique(self.visit_period)[1:]].all())


def describe(ratings: Ratings, anchors: Anchors) -> Design:
    reading, reading_first = _readings(ratings)
    visit, visit_first = groups(ratings.rater, ratings.slot)
    visit_ratings = np.bincount(visit)
    period = ratings.slot if ratings.period is None else ratings.period
    visit_period = np.rint(np.bincount(visit, period) / visit_ratings).astype(np.int64)
    first_period = np.full(ratings.examinees, period.max(), dtype=period.dtype)
    np.minimum.at(first_period, ratings.examinee, period)

    examinee, rater = ratings.examinee[reading_first], ratings.rater[reading_first]
    readings = np.bincount(examinee)
    pinned = readings > max(MANY_READINGS, 4 * np.median(readings))
    pinned[list(anchors.ability)] = True

    # Everything anchored is one fixed point, whichever script or rater stands for it.
    fixed = np.isin(examinee, list(anchors.ability)) | np.isin(rater, list(anchors.severity))
    links = _links(np.where(fixed, -1, examinee.astype(np.int64)) + 1, visit_period[visit[reading_first]], period.max())
    occupied = np.bincount(visit_period, minlength=len(links)) > 0
    return Design(
        ratings=ratings,
        anchors=anchors,
        reading=reading,
        reading_first=reading_first,
        visit=visit,
        visit_rater=ratings.rater[visit_first],
        visit_slot=ratings.slot[visit_first],
        visit_period=visit_period,
        visit_ratings=visit_ratings,
        first_period=first_period,
        pinned=pinned,
        linked=(links >= ENOUGH_REPEATS) & occupied,
        rereadings=int((readings > 1).sum()),
    )


def combined(*columns: Indices) -> Indices:
    """One key that sorts as the columns do, first column first."""
    return np.asarray(np.ravel_multi_index(columns, [int(column.max()) + 1 for column in columns]))


def groups(*columns: Indices) -> tuple[Indices, Indices]:
    """Numbers the distinct rows in sorted order. Returns each row's number, and one row of each number."""
    distinct, number = np.unique(combined(*columns), return_inverse=True)
    example = np.empty(len(distinct), dtype=np.int64)
    example[number] = np.arange(len(number))
    return number, example


def sums(group: Indices, values: ArrayLike | None = None, *, length: int = 0) -> Floats:
    """Each group's total, or without values its size."""
    return np.bincount(group, values, length).astype(float, copy=False)


def rank_within(group: Indices) -> Indices:
    """0, 1, 2, ... along each run of equal values in a sorted array."""
    return np.arange(len(group)) - np.searchsorted(group, group)


def _readings(ratings: Ratings) -> tuple[Indices, Indices]:
    """A rater's second mark on the same criterion of a script starts a second reading."""
    if len(ratings.scales) == 1:
        return np.arange(len(ratings)), np.arange(len(ratings))
    key = combined(ratings.examinee, ratings.rater, ratings.item)
    order = np.lexsort((ratings.slot if ratings.time is None else ratings.time, key))
    occasion = np.empty_like(order)
    occasion[order] = rank_within(key[order])
    task = np.zeros_like(order) if ratings.item_task is None else ratings.item_task[ratings.item]
    return groups(ratings.examinee, task, ratings.rater, occasion)


def _links(script: Indices, period: Indices, last_period: int) -> Indices:
    """By period: how many pairs of one script's readings, each reading in one pair, have its start between them."""
    key = np.sort(script * (last_period + 1) + period)
    script, period = np.divmod(key, last_period + 1)
    counts = np.bincount(script)
    mirror = period[(2 * counts.cumsum() - counts - 1)[script] - np.arange(len(key))]
    earlier, later = period[period < mirror], mirror[period < mirror]
    change = np.bincount(earlier + 1, minlength=last_period + 2) - np.bincount(later + 1, minlength=last_period + 2)
    return change.cumsum()[:-1]
