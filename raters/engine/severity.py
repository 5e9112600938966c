"""Severity as it is reported: by rater and slot, by rater, and for the panel."""

import numpy as np
from scipy import sparse

from raters.engine.design import Design
from raters.engine.results import Estimate
from raters.engine.uncertainty import Uncertain


def by_slot(design: Design, visits: Uncertain) -> Estimate:
    """(raters, slots). Across a rater's empty slots the estimate runs straight, as uncertain as a walk between them."""
    known, shape = visits.estimate(), (design.ratings.raters, design.ratings.slots)
    visit = np.ravel_multi_index((design.visit_rater, design.visit_slot), shape)
    last = np.append(np.diff(design.visit_rater) != 0, True)
    span = np.where(last, 1, np.diff(visit, append=0))
    before = np.arange(len(visit)).repeat(span)
    after, elapsed = np.minimum(before + 1, len(visit) - 1), np.arange(len(before)) - (span.cumsum() - span)[before]
    share = elapsed / span[before]

    mean, sd, lower, upper = (
        (1 - share) * values[before] + share * values[after]
        for values in (known.mean, known.sd, known.lower - known.mean, known.upper - known.mean)
    )
    bridge = share * (1 - share) * (known.mean[after] - known.mean[before]) ** 2
    widening = np.sqrt(1 + bridge / np.maximum(sd**2, 1e-12))
    table = np.full((4, shape[0] * shape[1]), np.nan)
    table[:, visit[before] + elapsed] = mean, sd * widening, mean + lower * widening, mean + upper * widening
    return Estimate(*table.reshape(4, *shape))


def by_rater(design: Design, visits: Uncertain) -> Uncertain:
    shares = design.visit_ratings / np.bincount(design.ratings.rater)[design.visit_rater]
    return visits.times(sparse.csr_array((shares, (np.arange(len(shares)), design.visit_rater))))


def against_reference(design: Design, visits: Uncertain) -> tuple[float, Estimate]:
    """The reference severity, and each rating's distance from it. The panel's mean shares part of a rater's error."""
    reference, deviations = design.anchors.reference_severity, visits.deviations
    if reference is None:
        counts = np.bincount(design.visit, design.ratings.sets_standard)
        shares = (counts / counts.sum()).astype(deviations.dtype)
        reference, deviations = float(visits.mean @ counts / counts.sum()), deviations - (deviations @ shares)[:, None]
    distance = Uncertain(visits.mean - reference, deviations, visits.sampled)
    return reference, Estimate.normal(distance.mean[design.visit], distance.sd[design.visit])


def of_panel(design: Design, visits: Uncertain) -> Uncertain:
    """By slot with ratings. It adds up the mean move of the raters who carry on, so a change of staff moves nothing."""
    slots, position = np.unique(design.visit_slot, return_inverse=True)
    later = np.flatnonzero(np.diff(design.visit_rater) == 0) + 1
    arrival = position[later]
    share = (slots[arrival] - slots[arrival - 1]) / (design.visit_slot[later] - design.visit_slot[later - 1])
    weight = share / np.bincount(arrival)[arrival]
    entries = (np.append(later, later - 1), np.tile(arrival, 2))
    moves = visits.times(sparse.csr_array((np.append(weight, -weight), entries), shape=(len(position), len(slots))))

    ratings = design.visit_ratings / design.visit_ratings.sum()
    path = np.vstack([moves.mean, moves.deviations]).cumsum(axis=1)
    level = np.append(visits.mean @ ratings, visits.deviations @ ratings) - path @ np.bincount(position, ratings)
    path += level[:, None]
    return Uncertain(path[0], path[1:], visits.sampled)


def over_all_slots(design: Design, panel: Uncertain) -> Estimate:
    known, table = panel.estimate(), np.full((4, design.ratings.slots), np.nan)
    table[:, np.unique(design.visit_slot)] = known.mean, known.sd, known.lower, known.upper
    return Estimate(*table)
