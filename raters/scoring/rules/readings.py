"""What a script's ratings add up to."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import NamedTuple

from raters.analysis.scales import TOLERANCE, Scale

SCRIPT = ("examinee", "attempt", "task")
WITHDRAWN = "withdrawn"


class Mark(NamedTuple):
    """A current rating that has not been withdrawn."""

    rater: int
    criterion: str
    score: float | None
    condition: str
    counter: int
    adjudication: bool = False


class Tally(NamedTuple):
    readers: int = 0
    first_rater: int | None = None
    counter: int | None = None  # of the first rating
    condition: str = ""  # only where no mark that stands is a score
    adjudicated: bool = False


def tally_of(marks: Sequence[Mark]) -> Tally:
    """`marks` are one script's, in the order stored."""
    if not marks:
        return Tally()
    ruling = [mark for mark in marks if mark.adjudication]
    standing = ruling or marks
    condition = standing[-1].condition if all(mark.score is None for mark in standing) else ""
    return Tally(len({mark.rater for mark in marks}), marks[0].rater, marks[0].counter, condition, bool(ruling))


def is_discrepant(marks: Sequence[Mark], gap_of: Callable[[str], float]) -> bool:
    """Whether just two raters gave a criterion marks that are too far apart, or only one of them gave scores.

    A third reading is the cure, so three are never discrepant.
    """
    scores: dict[str, dict[int, float]] = defaultdict(dict)
    for mark in marks:
        if mark.score is not None:
            scores[mark.criterion][mark.rater] = mark.score
    readers, scorers = {mark.rater for mark in marks}, {rater for given in scores.values() for rater in given}
    if len(readers) == 2 and len(scorers) == 1:
        return True
    return any(
        len(given) == 2 and max(given.values()) - min(given.values()) > gap_of(criterion) + TOLERANCE
        for criterion, given in scores.items()
    )


def usual_gap(scale: Scale) -> float:
    """How far apart two scores may be: a quarter of the scale, and neighbours always."""
    return max(scale.step, (scale.highest - scale.lowest) / 4)
