"""Cutting the scoring season into the time slots in which a rater has one severity."""

import calendar
import re
from dataclasses import dataclass
from datetime import date, datetime
from typing import cast
from zoneinfo import ZoneInfo, ZoneInfoNotFoundError

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from itembank.errors import InputError
from raters.analysis.rating_set import codes, natural_order
from raters.engine.grouping import distinct_rows

MAX_SLOTS = 120
DEFAULT_COUNT = 50
STRAY_SHARE = 0.1  # A period with less than this share of a usual one's ratings has no say in the width of slots.
UNITS = {"hour": "%-d %b %Y %H:00", "day": "%-d %b %Y", "week": "week of %-d %b %Y", "month": "%b %Y", "year": "%Y"}
NUMPY_UNITS = {"hour": "M8[h]", "day": "M8[D]", "month": "M8[M]", "year": "M8[Y]"}
RULES = ("auto", "column", "hour", "day", "week", "month", "count")
MONTHS = {name.lower() for name in (*calendar.month_name, *calendar.month_abbr)}
NAMED_TIMES = {
    name.lower(): number
    for names in (calendar.day_name, calendar.day_abbr, calendar.month_name, calendar.month_abbr)
    for number, name in enumerate(names)
}


@dataclass(frozen=True)
class Slots:
    """`slot` counts from 0 for each rating. `time` orders the ratings, where more than their slot is known.

    `period` is given where slots are each rater's own, and says which ratings were made at about the same time.
    """

    slot: NDArray[np.int64]
    time: NDArray[np.float64] | None
    labels: list[str]
    description: str
    period: NDArray[np.int64] | None = None

    def of(self, rows: NDArray[np.intp]) -> "Slots":
        time = None if self.time is None else self.time[rows]
        period = None if self.period is None else self.period[rows]
        return Slots(self.slot[rows], time, self.labels, self.description, period)


def check_zone(zone: str) -> None:
    try:
        ZoneInfo(zone)
    except (ZoneInfoNotFoundError, ValueError, OSError):
        raise InputError(f"“{zone}” is not a time zone. Write it like Europe/London.") from None


def in_the_future(time: datetime) -> str:
    return f"{time:%-d %b %Y, %H:%M %Z} is in the future. Check the date and the time zone."


def parse_rule(text: str) -> tuple[str, int]:
    """A rule's name, or a number of scripts, as the rule and count that `assign_slots` takes."""
    if text.isdecimal() and int(text) > 0:
        return "count", int(text)
    if text not in RULES:
        raise InputError(f"“{text}” is no rule for slots. Give a number of scripts, or one of {', '.join(RULES)}.")
    return text, DEFAULT_COUNT


def assign_slots(frame: pd.DataFrame, rule: str = "auto", count: int = DEFAULT_COUNT) -> Slots:
    """Slots for a `RatingSet`'s frame. `count` is the number of scripts in a slot under the rule `count`."""
    time = frame["rated_at"].dt.as_unit("us").astype("int64").to_numpy() / 1e6 if "rated_at" in frame else None
    if "slot" in frame and rule in ("auto", "column"):
        number, labels = _number_labels(frame["slot"])
        slot, numbers = _close_gaps(number)
        thin = rule == "auto" and len(numbers) > 40 and _typical_load(frame, slot) < 2
        if len(numbers) <= MAX_SLOTS and not thin:
            names = [labels.get(n, "") for n in numbers]
            return Slots(slot, time, names, "as the slot column gives them" + _order_of(names))
        rule = "count"  # the column numbers the ratings, not the days
    if rule == "count":
        if time is None:
            time = (_number_labels(frame["slot"])[0] if "slot" in frame else np.arange(len(frame))).astype(float)
        return _by_count(frame, time, count)
    if rule == "column":
        raise InputError("Slots cannot come from a slot column, as the ratings have none.")
    if time is not None:
        return _by_calendar(frame, time, rule)
    if rule != "auto":
        raise InputError(f"Slots of one {rule} need time stamps, and the ratings have none.")
    return Slots(np.zeros(len(frame), dtype=np.int64), None, ["all"], "no times are given, so drift cannot be seen")


def _order_of(labels: list[str]) -> str:
    """Spelled out where it rests on words, and so may be a guess."""
    words = [label for label in labels if label and not re.search(r"\d", label)]
    return f", in the order {', '.join(words[:12])}{', …' * (len(words) > 12)}" if len(words) > 1 else ""


def _number_labels(slot: "pd.Series[str]") -> tuple[NDArray[np.int64], dict[int, str]]:
    """`3`, `Day 3` and `Wednesday` have an order of their own; other labels come in order of first appearance."""
    labels = [str(label) for label in slot.cat.categories]
    parts = [re.fullmatch(r"(\D*?)(-?\d{1,9})(?:\.0+)?(\D*)", re.sub(r"(?<=\w)-", " ", label)) for label in labels]
    numbered = list(filter(None, parts))
    if len(numbered) == len(labels) and len({(part[1] + part[3]).strip().lower() for part in numbered}) == 1:
        numbers = np.array([int(part[2]) for part in numbered])
        numbers //= max(np.gcd.reduce(numbers - numbers.min()), 1)
    else:
        numbers = np.argsort(pd.unique(slot.cat.codes.to_numpy()))
        named = [NAMED_TIMES.get(label.lower(), -1) for label in labels]
        if min(named) >= 0:
            numbers = np.array(named)
            if all(label.lower() in MONTHS for label in labels):
                numbers = _after_longest_pause(numbers)
        elif len({re.sub(r"\d+", "0", label) for label in labels}) == 1:
            numbers = np.argsort(sorted(range(len(labels)), key=lambda index: natural_order(labels[index])))
    names = [f"slot {label}" if re.fullmatch(r"[-\d.]+", label) else label for label in labels]
    return numbers[slot.cat.codes.to_numpy()], dict(zip(numbers.tolist(), names, strict=True))


def _after_longest_pause(months: NDArray[np.int64]) -> NDArray[np.int64]:
    """A season may run from November to February."""
    used = np.unique(months)
    start = used[np.diff(used, prepend=used[-1] - 12).argmax()]
    return np.asarray((months - start) % 12)


def _close_gaps(number: NDArray[np.int64]) -> tuple[NDArray[np.int64], list[int]]:
    """Slots from 0 and the number of each. Idle slots stay, but the longest pauses shrink if they make too many."""
    used, position = np.unique(number, return_inverse=True)
    gaps = np.diff(used)
    if (excess := gaps.sum() + 1 - MAX_SLOTS) > 0:
        longest_first = np.argsort(-gaps, kind="stable")
        spared = (gaps[longest_first] - 2).clip(min=0).cumsum()
        closed = longest_first[: np.searchsorted(spared, excess) + 1]
        gaps[closed] = np.minimum(gaps[closed], 2)
    numbers = [int(start) + offset for start, gap in zip(used, [*gaps, 1], strict=True) for offset in range(gap)]
    return np.r_[0, np.cumsum(gaps)][position], numbers


def _by_count(frame: pd.DataFrame, time: NDArray[np.float64], count: int) -> Slots:
    rater = codes(frame, "rater")
    script = distinct_rows(
        distinct_rows(codes(frame, "examinee"), codes(frame, "task"))[0], frame["attempt"].to_numpy()
    )[0]
    # A script read again later is a new reading, and one reading's criteria stay in one slot.
    marked = distinct_rows(distinct_rows(rater, script)[0], codes(frame, "criterion"))[0]
    order = np.argsort(time, kind="stable")
    repeat = np.empty(len(frame), dtype=np.int64)
    repeat[order] = pd.Series(marked[order]).groupby(marked[order]).cumcount()
    reading, rows = distinct_rows(distinct_rows(rater, script)[0], repeat)
    readings = pd.DataFrame({"rater": rater[rows], "time": time[rows]})
    rank = readings.groupby("rater")["time"].rank(method="first").to_numpy(dtype=np.int64) - 1
    count = max(count, int(rank.max()) // MAX_SLOTS + 1)
    slot = rank[reading] // count
    labels = [f"scripts {start + 1}–{start + count}" for start in range(0, int(rank.max()) + 1, count)]
    if "rated_at" in frame:
        period = _by_calendar(frame, time, "auto").slot
    else:
        period = np.searchsorted(np.sort(time), time) * len(labels) // len(time)
    return Slots(slot, time, labels, f"one for every {count} scripts that a rater reads", period)


def _by_calendar(frame: pd.DataFrame, time: NDArray[np.float64], rule: str) -> Slots:
    hours = frame["rated_at"].dt.tz_localize(None).to_numpy().astype("datetime64[h]")
    position, distinct = pd.factorize(hours)
    numbers = {unit: _calendar_numbers(distinct, unit) for unit in UNITS}
    first = _suitable_unit(frame, numbers, position) if rule == "auto" else rule
    for unit in list(UNITS)[list(UNITS).index(first) :]:
        slot, slot_numbers = _close_gaps(numbers[unit])
        if len(slot_numbers) <= MAX_SLOTS:
            labels = [_calendar_start(number, unit).strftime(UNITS[unit]) for number in slot_numbers]
            return Slots(slot[position], time, labels, f"one for each {unit} ({frame['rated_at'].dt.tz})")
    raise InputError(f"The ratings are dated in more than {MAX_SLOTS // 2} different years.")


def _calendar_numbers(hours: NDArray[np.datetime64], unit: str) -> NDArray[np.int64]:
    if unit == "week":
        return (_calendar_numbers(hours, "day") + 3) // 7  # 1970 began on a Thursday
    return hours.astype(NUMPY_UNITS[unit]).astype(np.int64)


def _calendar_start(number: int, unit: str) -> date:
    if unit == "week":
        return _calendar_start(7 * number - 3, "day")
    return cast(date, np.array(number, dtype=NUMPY_UNITS[unit]).item())


def _typical_load(frame: pd.DataFrame, slot: NDArray[np.int64]) -> float:
    """The median number of examinees that a rater reads in a slot."""
    rater_slot = distinct_rows(codes(frame, "rater"), slot - slot.min())[0]
    return float(np.median(np.bincount(rater_slot[distinct_rows(rater_slot, codes(frame, "examinee"))[1]])))


def _busy_periods(period: NDArray[np.int64], ratings: NDArray[np.intp]) -> int:
    """Leaves out those that hold only a stray rating or two, which must not change how the rest are slotted."""
    sizes = np.bincount(np.unique(period, return_inverse=True)[1], ratings)
    return int((sizes >= STRAY_SHARE * np.average(sizes, weights=sizes)).sum())


def _suitable_unit(frame: pd.DataFrame, numbers: dict[str, NDArray[np.int64]], position: NDArray[np.intp]) -> str:
    """The finest unit whose slots are few enough to fit quickly and full enough to say something."""
    used = {unit: _busy_periods(number, np.bincount(position)) for unit, number in numbers.items()}
    if used["day"] <= 2 and used["hour"] > 2 * used["day"] and _typical_load(frame, numbers["hour"][position]) >= 10:
        return "hour"
    for unit, wider in (("day", "week"), ("week", "month")):
        nothing_lost = used[wider] == used[unit] > 2
        thin = used[wider] >= 4 and _typical_load(frame, numbers[unit][position]) < 8
        if not (nothing_lost or thin or used[unit] > 40):
            return unit
    return "month"
