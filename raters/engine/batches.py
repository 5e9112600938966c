"""Which scripts were handed out together, and so may share a mean ability.

A *batch* is the scripts that one rater first reads in one slot. Where the ratings do not say which of a script's
readers came first, it belongs to each one's batch by an equal share: its expected mean is then right either way.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from raters.engine.dealing import follows_dealing, shown_to_be_random
from raters.engine.design import ENOUGH_REPEATS, Design, groups, sums
from raters.engine.inputs import Indices

TEAM_OVERLAP = 0.7  # raters who share this much of their scripts in a slot were handed one batch
SAME_PARTITION = 0.9


@dataclass(frozen=True, kw_only=True)
class Batches:
    visit: Indices  # by batch
    shares: sparse.csr_array  # (examinees, batches); a row sums to 1, or is empty for an examinee in no batch
    group: Indices | None  # by examinee, -1 in no batch; None unless groups say more about dealing than batches do
    spread_assumed: bool  # too few second readings to estimate it


def find_batches(design: Design) -> Batches | None:
    """None where batches cannot differ: the scripts were dealt at random, or each period has only one batch."""
    ratings = design.ratings
    dealt = ~design.pinned if ratings.dealt_at_random is None else ~design.pinned & ~ratings.dealt_at_random
    first = design.reading_first[dealt[ratings.examinee[design.reading_first]]]
    if not len(first) or shown_to_be_random(design, first):
        return None

    moment = (ratings.slot if ratings.time is None else ratings.time)[first].astype(float)
    examinee, visit = ratings.examinee[first], design.visit[first]
    visit = _teams(examinee, visit)[visit]
    earliest = np.full(ratings.examinees, np.inf)
    np.minimum.at(earliest, examinee, moment)
    examinee, visit = _distinct(examinee[moment == earliest[examinee]], visit[moment == earliest[examinee]])

    group = ratings.group
    if group is not None and not follows_dealing(group[examinee], visit, design.visit_period[visit]):
        group = None
    likely = _likely_first(examinee, visit, group)
    examinee, (visits, batch) = examinee[likely], np.unique(visit[likely], return_inverse=True)
    if len(visits) == len(np.unique(design.visit_period[visits])):
        return None

    shape = (ratings.examinees, len(visits))
    return Batches(
        visit=visits,
        shares=sparse.csr_array((1 / np.bincount(examinee)[examinee], (examinee, batch)), shape=shape),
        group=None if group is None else _crossed_groups(group, examinee, batch),
        spread_assumed=_second_readings(design) < ENOUGH_REPEATS,
    )


def _distinct(examinee: Indices, other: Indices) -> tuple[Indices, Indices]:
    example = groups(examinee, other)[1]
    return examinee[example], other[example]


def _second_readings(design: Design) -> int:
    """Those by another rater or in another slot. Benchmark scripts count, as they show severity just as well."""
    ratings, first = design.ratings, design.reading_first
    return len(_distinct(ratings.examinee[first], design.visit[first])[0]) - ratings.examinees


def _teams(examinee: Indices, visit: Indices) -> Indices:
    """By visit: the first visit that reads much the same scripts."""
    examinee, visit = _distinct(examinee, visit)
    reads = sparse.csr_array((np.ones(len(visit)), (examinee, visit)))
    shared, size = (reads.T @ reads).tocoo(), np.bincount(visit)
    together = shared.data >= TEAM_OVERLAP * np.maximum(size[shared.row], size[shared.col])
    team = np.arange(len(size))
    np.minimum.at(team, shared.row[together], shared.col[together])
    return team


def _likely_first(examinee: Indices, visit: Indices, group: Indices | None) -> NDArray[np.bool_]:
    """Of readers who tie, drops any who has far fewer scripts of that group, or else far fewer that nobody shares."""
    alike = sums(visit, np.bincount(examinee)[examinee] == 1)[visit]
    if group is not None:
        cell = groups(visit, group[examinee] + 1)[0]
        alike = np.where(group[examinee] < 0, alike, sums(cell)[cell])
    most = np.zeros(examinee.max() + 1)
    np.maximum.at(most, examinee, alike)
    return np.asarray(alike >= most[examinee] / 3)


def _crossed_groups(group: Indices, examinee: Indices, batch: Indices) -> Indices | None:
    """Groups, unless they are the batches by another name. A batch's examinees without a group make one."""
    named = np.where(group[examinee] < 0, group.max() + 1 + batch, group[examinee])
    pairs = [(sums(groups(*columns)[0]) ** 2).sum() for columns in ((named, batch), (named,), (batch,))]
    if pairs[0] >= SAME_PARTITION * max(pairs[1:]):
        return None
    crossed = np.full(len(group), -1)
    crossed[examinee] = named
    return crossed
