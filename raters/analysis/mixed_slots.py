"""Slots for ratings that do not all tell their time alike: by a slot column, by a time stamp, or not at all.

Each kind is slotted as it would be alone, so that ratings of another kind change nothing for it.
"""

from dataclasses import replace

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from raters.analysis.rating_set import flags
from raters.analysis.slots import Slots, assign_slots

FEWEST_RATINGS = 50  # of one kind, to have slots of their own
LABELLED, DATED, BARE, ADJUDICATION = range(4)


def assign_mixed_slots(frame: pd.DataFrame, rule: str, count: int) -> Slots:
    """`frame` is in the order stored. Its `slot` may be blank and its `rated_at` NaT."""
    adjudication = flags(frame, "adjudication")
    if not adjudication.any() and ("slot" not in frame or "rated_at" not in frame):
        return assign_slots(frame, rule, count)
    if "slot" not in frame:
        frame = frame.assign(slot=pd.Categorical([""]).repeat(len(frame)))
    if "rated_at" not in frame:
        frame = frame.assign(rated_at=pd.Series(index=frame.index, dtype="datetime64[us, UTC]"))
    dated, labelled = frame["rated_at"].notna().to_numpy(), (frame["slot"] != "").to_numpy()
    if rule not in ("auto", "column"):
        labelled = labelled & ~dated
    kind = np.select([labelled, dated], [LABELLED, DATED], BARE)
    # Adjudications that follow the marking, however many, are no new stretch of the season.
    if not adjudication.all():
        kind[adjudication] = ADJUDICATION
    sizes = np.bincount(kind[kind != ADJUDICATION], minlength=ADJUDICATION + 1)
    kinds = [each for each in pd.unique(kind) if sizes[each] >= FEWEST_RATINGS or each == sizes.argmax()]
    parts = [(rows := np.flatnonzero(kind == each), _alone(frame.iloc[rows], each, rule, count)) for each in kinds]
    if len(parts[0][0]) == len(frame):
        return parts[0][1]
    slots, placed = _in_sequence(parts, len(frame)), np.isin(kind, kinds)
    stamps = frame["rated_at"].dt.tz_convert(None).to_numpy()
    # A stray goes with the rating that is nearest in time, or else with the latest of those stored before it.
    order = slots.slot if slots.time is None else slots.time
    rows = np.flatnonzero(placed)
    latest = np.maximum.accumulate(np.where(order[rows] == np.maximum.accumulate(order[rows]), rows, 0))
    beside = latest[(np.searchsorted(rows, np.arange(len(frame)), side="right") - 1).clip(min=0)]
    if (placed & dated).any():
        beside[dated] = nearest(stamps[dated].astype(np.int64), stamps.astype(np.int64), among=placed & dated)
    return slots.of(np.where(placed, np.arange(len(frame)), beside))


def _alone(frame: pd.DataFrame, kind: int, rule: str, count: int) -> Slots:
    if kind != LABELLED:
        frame = frame.drop(columns="slot")
    elif (undated := frame["rated_at"].isna()).any() and undated.sum() < min(FEWEST_RATINGS, len(frame) / 2):
        frame = frame.assign(
            rated_at=frame["rated_at"].fillna(frame.groupby("slot")["rated_at"].transform("max")).ffill()
        )
    if frame["rated_at"].isna().any():
        frame, rule = frame.drop(columns="rated_at"), rule if rule == "count" else "auto"
    if kind == LABELLED:
        frame = frame.assign(slot=frame["slot"].cat.remove_unused_categories())
    return assign_slots(frame, rule, count)


def _in_sequence(parts: list[tuple[NDArray[np.intp], Slots]], length: int) -> Slots:
    """One kind's slots after another's, in the order in which the kinds first came."""
    slot, period, time = np.zeros(length, np.int64), np.zeros(length, np.int64), np.zeros(length)
    labels: list[str] = []
    for rows, own in parts:
        slot[rows] = len(labels) + own.slot
        period[rows] = (period.max() + 1 if labels else 0) + (own.slot if own.period is None else own.period)
        order = own.slot if own.time is None else own.time
        time[rows] = (time.max() + 1 if labels else 0) + order - order.min()
        labels += own.labels
    return Slots(
        slot=slot,
        time=time if any(own.time is not None for _, own in parts) else None,
        labels=labels,
        description="; then ".join(own.description for _, own in parts),
        period=period if any(own.period is not None for _, own in parts) else None,
    )


def nearest(wanted: NDArray[np.number], values: NDArray[np.number], *, among: NDArray[np.bool_]) -> NDArray[np.intp]:
    """For each of `wanted`, the position of the closest of the `values` that are `among` the candidates."""
    distinct, first = np.unique(values[among], return_index=True)
    return np.flatnonzero(among)[first[np.searchsorted(distinct[:-1] + np.diff(distinct) / 2, wanted)]]


def alongside(counted: Slots, everybody: Slots, is_counted: NDArray[np.bool_]) -> Slots:
    """`everybody`'s ratings on the slots that the counted ones have by themselves."""
    order = everybody.slot if everybody.time is None else everybody.time
    beside = np.where(is_counted, np.arange(len(order)), nearest(order, order, among=is_counted))
    slots = replace(counted.of(is_counted.cumsum()[beside] - 1), time=everybody.time)
    if counted.period is None:
        return slots
    # Slots that count each rater's scripts are the rater's own.
    return replace(slots, slot=np.where(is_counted, slots.slot, everybody.slot.clip(max=len(counted.labels) - 1)))
