"""Alerts and cautions in plain words."""

import re
from collections.abc import Iterator, Sequence

import numpy as np

from raters.analysis.design import Design
from raters.analysis.scores.weights import Weighting
from raters.analysis.statistics.linking import items_are_linked
from raters.engine import Alert, Fit
from raters.engine.inputs import Indices

FEW_RATINGS = 5
TASKS_APART = (
    "No examinee links some of the tasks to the others, so a hard task cannot be told apart from one that weaker "
    "examinees took. Abilities compare across those tasks only if examinees were given them at random."
)


def rater_title(name: str) -> str:
    return name[0].upper() + name[1:] if re.match(r"(?i)rater|judge|marker|reader", name) else f"Rater {name}"


def listing(names: Sequence[str], most: int = 10) -> str:
    if len(names) > most:
        return f"{', '.join(names[:most])} and {len(names) - most:,} more"
    return " and ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def alert_sentence(alert: Alert, who: str, since: str) -> str:
    points = f"{abs(alert.points):.{1 if abs(alert.points) >= 0.15 else 2}f} points"
    way, side = ("harsher", "lower") if alert.direction == "harsher" else ("more lenient", "higher")
    ratings = f"{alert.ratings:,} ratings"
    if alert.kind == "drift":
        return (
            f"{who} has grown {way} since {since}: scores are about {points} {side} than before for work of the "
            f"same quality ({abs(alert.size):.2f} logits, {ratings})."
        )
    if alert.kind == "severity":
        return (
            f"{who} has been {way} than the panel since {since}: scores average about {points} {side} than a typical "
            f"rater's for the same work ({abs(alert.size):.2f} logits, {ratings})."
        )
    if alert.kind == "inconsistency":
        return (
            f"{who} has been inconsistent since {since}: scores scatter about {points} more than usual, and "
            f"correlate {alert.observed:.2f} with other readings where {alert.expected:.2f} is usual ({ratings})."
        )
    spread = f"the spread of scores is {points} {'narrower' if alert.points < 0 else 'wider'}"
    if alert.direction == "uneven":
        return (
            f"{who} has avoided giving {listing([f'{score:g}' for score in alert.avoided])} since {since}: that makes "
            f"{alert.observed:.0%} of scores where {alert.expected:.0%} is usual, and {spread} ({ratings})."
        )
    habit = "kept to the middle of the scale" if alert.direction == "narrow" else "favoured the ends of the scale"
    return (
        f"{who} has {habit} since {since}: {alert.observed:.0%} of scores are at its ends where {alert.expected:.0%} "
        f"is usual, and {spread} ({ratings})."
    )


def cautions(design: Design, fit: Fit, groups: Indices) -> Iterator[str]:
    """What limits the use of these estimates. `groups` are the raters' linked groups."""
    if fit.diagnostics and not fit.diagnostics.converged:
        yield (
            f"This fit did not converge (R-hat {fit.diagnostics.rhat_max:.3f}, {fit.diagnostics.divergences} "
            "divergences). Do not report scores from it."
        )
    yield from _linking(design, groups)
    yield from _task_linking(design, groups)
    if design.ratings.slots > 1 and not fit.shift_separable:
        yield (
            "Too few scripts were rated in more than one period, so a shift of the whole panel cannot be told apart "
            "from a change in the examinees. Benchmark scripts that are rated again over time would show it."
        )
    if design.unused_anchors:
        unused = listing([f"{anchor.facet} {anchor.name}" for anchor in design.unused_anchors])
        yield f"Anchors with no ratings, or on only one of an item's task and criterion, were not used: {unused}."


def score_cautions(design: Design, weighting: Weighting) -> Iterator[str]:
    if unused := weighting.unused(design.items):
        yield f"Weights for tasks or criteria that have no ratings were not used: {listing(list(map(str, unused)))}."


def remarks(design: Design) -> Iterator[str]:
    """Oddities of the ratings that the models take in their stride."""
    ratings, names = design.ratings, np.array(design.raters, dtype=object)
    counts = np.bincount(ratings.rater)
    if design.monitored:
        why = "by choice or because they marked no live script"
        yield f"Raters who are monitored but not counted, {why}: {listing(design.monitored)}."
    if (few := counts < FEW_RATINGS).any():
        yield f"Raters with fewer than {FEW_RATINGS} ratings, too few to judge: {listing(names[few].tolist())}."
    mean = np.bincount(ratings.rater, ratings.score) / counts
    if (flat := ~few & (np.bincount(ratings.rater, (ratings.score - mean[ratings.rater]) ** 2) < 1e-9)).any():
        yield f"Raters who gave one score throughout: {listing(names[flat].tolist())}."
    used = np.zeros(ratings.points.shape, dtype=bool)
    used[ratings.item, ratings.category] = True
    unused = [
        ", ".join(f"{score:g}" for score in scores) + (f" ({item})" if len(design.items) > 1 else "")
        for item, scale, given in zip(design.items, ratings.scales, used, strict=True)
        if len(scores := scale[~given[: len(scale)]])
    ]
    if unused:
        yield f"Scores that nobody gave, which stay on the scale: {listing(unused)}."


def _linking(design: Design, groups: Indices) -> Iterator[str]:
    count = int(groups.max())
    if len(design.raters) == 1:
        yield "There is only one rater, whose severity cannot be told apart from the examinees' ability."
    elif count == len(design.raters):
        yield (
            "No examinee was rated by two raters, so the raters are not linked: a harsh rater cannot be told apart "
            "from one who had weak scripts. Severities and fair scores hold only if scripts were shared out at "
            "random. Have some scripts rated twice."
        )
    elif count > 1:
        names = np.array(design.raters, dtype=object)
        members = [f"group {n} has {listing(names[groups == n].tolist())}" for n in range(1, min(count, 10) + 1)]
        yield (
            f"The raters fall into {count:,} groups that are not linked by any script: {'; '.join(members)}. "
            "Do not compare severities or fair scores between groups until some scripts are rated across them."
        )


def _task_linking(design: Design, groups: Indices) -> Iterator[str]:
    ratings, anchors = design.ratings, design.anchors
    if len(design.items) == 1:
        return
    if not items_are_linked(ratings, anchors, ratings.examinee):
        yield TASKS_APART
    if groups.max() == 1 and not anchors.severity and not items_are_linked(ratings, anchors, ratings.rater):
        yield (
            "Some tasks or criteria have raters of their own, so a harsh team cannot be told apart from a hard task. "
            "Compare severities only between raters who marked the same one."
        )
