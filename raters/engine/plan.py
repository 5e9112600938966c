"""The judging plan: who read what and when, whatever the model."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from raters.engine.grouping import distinct_rows, rank_within, row_keys
from raters.engine.inputs import Anchors, Indices, Ratings

# A script read this often, and four times as often as most, has too narrow a posterior for the others' grid.
MANY_READINGS = 12
# Fewer repeated readings than this say too little to estimate anything from.
ENOUGH_REPEATS = 10


@dataclass(frozen=True, kw_only=True)
class RaterSlots:
    """A *rater-slot* is one rater's work in one time slot. Each has a severity. Ordered by rater, then slot."""

    rater: Indices
    slot: Indices
    period: Indices
    ratings: Indices  # how many


@dataclass(frozen=True, kw_only=True)
class JudgingPlan:
    """A *script* is an examinee's work, and a *reading* is one rater's marks on its criteria."""

    ratings: Ratings
    anchors: Anchors
    reading: Indices  # by rating
    reading_first: Indices  # the first rating of each reading
    rater_slot: Indices  # by rating
    rater_slots: RaterSlots
    first_period: Indices  # by examinee
    explicit: NDArray[np.bool_]  # by examinee: ability is an explicit parameter, or anchored, and is not integrated out
    linked: NDArray[np.bool_]  # by period: scripts or anchored raters compare it with earlier periods
    rereadings: int  # examinees with more than one reading

    @property
    def has_halo(self) -> bool:
        return len(self.reading_first) < len(self.ratings)

    @property
    def shift_separable(self) -> bool:
        return bool(self.linked[np.unique(self.rater_slots.period)[1:]].all())


def judging_plan(ratings: Ratings, anchors: Anchors) -> JudgingPlan:
    reading, reading_first = _readings(ratings)
    rater_slot, first = distinct_rows(ratings.rater, ratings.slot)
    counts = np.bincount(rater_slot)
    period = ratings.slot if ratings.period is None else ratings.period
    slot_period = np.rint(np.bincount(rater_slot, period) / counts).astype(np.int64)
    rater_slots = RaterSlots(rater=ratings.rater[first], slot=ratings.slot[first], period=slot_period, ratings=counts)
    first_period = np.full(ratings.examinees, period.max(), dtype=period.dtype)
    np.minimum.at(first_period, ratings.examinee, period)

    examinee, rater = ratings.examinee[reading_first], ratings.rater[reading_first]
    readings = np.bincount(examinee)
    explicit = readings > max(MANY_READINGS, 4 * np.median(readings))
    explicit[list(anchors.ability)] = True

    # Everything anchored is one fixed point, whichever script or rater stands for it.
    fixed = np.isin(examinee, list(anchors.ability)) | np.isin(rater, list(anchors.severity))
    script = np.where(fixed, -1, examinee.astype(np.int64)) + 1
    links = _links(script, slot_period[rater_slot[reading_first]], period.max())
    occupied = np.bincount(rater_slots.period, minlength=len(links)) > 0
    return JudgingPlan(
        ratings=ratings,
        anchors=anchors,
        reading=reading,
        reading_first=reading_first,
        rater_slot=rater_slot,
        rater_slots=rater_slots,
        first_period=first_period,
        explicit=explicit,
        linked=(links >= ENOUGH_REPEATS) & occupied,
        rereadings=int((readings > 1).sum()),
    )


def _readings(ratings: Ratings) -> tuple[Indices, Indices]:
    """A rater's second mark on the same criterion of a script starts a second reading."""
    if len(ratings.scales) == 1:
        return np.arange(len(ratings)), np.arange(len(ratings))
    key = row_keys(ratings.examinee, ratings.rater, ratings.item)
    order = np.lexsort((ratings.slot if ratings.time is None else ratings.time, key))
    repeat = np.empty_like(order)
    repeat[order] = rank_within(key[order])
    task = np.zeros_like(order) if ratings.item_task is None else ratings.item_task[ratings.item]
    return distinct_rows(ratings.examinee, task, ratings.rater, repeat)


def _links(script: Indices, period: Indices, last_period: int) -> Indices:
    """By period: how many pairs of one script's readings, each reading in one pair, have its start between them."""
    key = np.sort(script * (last_period + 1) + period)
    script, period = np.divmod(key, last_period + 1)
    counts = np.bincount(script)
    mirror = period[(2 * counts.cumsum() - counts - 1)[script] - np.arange(len(key))]
    earlier, later = period[period < mirror], mirror[period < mirror]
    change = np.bincount(earlier + 1, minlength=last_period + 2) - np.bincount(later + 1, minlength=last_period + 2)
    return change.cumsum()[:-1]
