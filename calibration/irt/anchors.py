"""Item parameter drift: find anchors whose responses no longer follow their approved parameters."""

from dataclasses import replace

import numpy as np

from calibration.irt.arrays import Integers, Mask
from calibration.irt.residuals import Residuals
from calibration.irt.responses import Responses

FALSE_ALARM_RATE = 0.005  # for each anchor, over all its cohorts
FEWEST_RESPONSES = 30
FEWEST_TO_CONFIRM = 100
# An anchor is itself an estimate. It may be off by this many logits however large the new sample,
# and the test widens up to threefold when the typical anchor is further off than chance.
TOLERATED_LOGITS = 0.1
MOST_OVERDISPERSION = 3.0


def find_moved(responses: Responses, residuals: Residuals, anchored: Mask) -> dict[int, Integers]:
    """The anchors that moved most, each with the cohorts in which it did.

    A score (Lagrange multiplier) test of intercept and slope, on 2 df, Bonferroni-corrected over an anchor's cohorts.
    A moved anchor biases the cohort's mean and so makes sound ones look moved: only the worst are named, for a refit.
    """
    cohorts = len(responses.cohorts)
    on = anchored[responses.item]
    cohort = responses.examinee_cohort[responses.examinee[on]]
    pairs, pair = np.unique(responses.item[on].astype(np.int64) * cohorts + cohort, return_inverse=True)
    residual, variance, ability = residuals.residual[on], residuals.variance[on], residuals.ability[on]

    ability = ability - (np.bincount(pair, variance * ability) / np.bincount(pair, variance))[pair]
    score = np.stack([np.bincount(pair, residual), np.bincount(pair, residual * ability)])
    information = np.stack([np.bincount(pair, variance), np.bincount(pair, variance * ability**2)])
    tested = np.bincount(pair) >= FEWEST_RESPONSES
    if not tested.any():
        return {}
    # The added 1 guards against the skew of counts when nearly all are right or wrong.
    pairs, score, information = pairs[tested], score[:, tested], information[:, tested] + 1
    item = pairs // cohorts

    typical = np.median((score**2 / information).sum(axis=0)) / (2 * np.log(2))
    overdispersion = np.clip(typical, 1, MOST_OVERDISPERSION)
    spread = overdispersion * information + (TOLERATED_LOGITS * information) ** 2
    chi_square = (score**2 / spread).sum(axis=0)
    moved = chi_square > -2 * np.log(FALSE_ALARM_RATE / np.bincount(item)[item])
    if not moved.any():
        return {}
    worst = item[moved & (chi_square >= 0.7 * chi_square[moved].max())]
    ranked = sorted(set(worst.tolist()), key=lambda anchor: -chi_square[item == anchor].max())
    return {anchor: pairs[moved & (item == anchor)] % cohorts for anchor in ranked}


def has_held_since(responses: Responses, item: int, moved_in: Integers) -> bool:
    """Whether later cohorts follow the anchor, as they do once a moved item's new values are approved."""
    cohort = responses.examinee_cohort[responses.examinee[responses.item == item]]
    return bool(np.count_nonzero(cohort > moved_in.max()) >= FEWEST_TO_CONFIRM)


def split_item(responses: Responses, item: int, cohorts: Integers) -> Responses:
    """Give the item's responses in these cohorts to a new last item, which is no anchor."""
    chosen = responses.item == item
    chosen &= np.isin(responses.examinee_cohort, cohorts)[responses.examinee]
    name = f"{responses.items[item]}\0{len(responses.items)}"
    renumbered = np.where(chosen, len(responses.items), responses.item).astype(np.int32)
    points = np.append(responses.max_scores, responses.max_scores[item])
    return replace(responses, items=(*responses.items, name), item=renumbered, points=points)
