"""What the ratings show of how scripts were dealt. These tests spare a fit the parameters that would buy nothing."""

import numpy as np
from scipy import special

from raters.engine.grouping import distinct_rows, sums
from raters.engine.inputs import Indices
from raters.engine.plan import JudgingPlan

MOST_DESIGN_EFFECT, CONFIDENCE = 1.5, 0.95
LEAST_EXCESS = 0.05  # of the chance that two scripts of one batch are of one group


def shown_to_be_random(plan: JudgingPlan, first: Indices) -> bool:
    """Whether *other* raters' scores rule out that one rater-slot's scripts differ much from another's.

    `first` has a rating of each reading to judge by. The test is a one-way analysis of variance within periods, whose
    F is the design effect (Kish 1965) of the scripts that are read twice. The fewer those are, the more of the whole
    effect it misses. Other raters' severities can only raise it, which errs towards keeping the batches.
    """
    ratings = plan.ratings
    cell = distinct_rows(plan.first_period[ratings.examinee], ratings.item)[0]
    residual = ratings.score - (sums(cell, ratings.score) / sums(cell))[cell]
    residual = (sums(plan.reading, residual) / sums(plan.reading))[plan.reading[first]]
    examinee = ratings.examinee[first]
    own = distinct_rows(examinee, ratings.rater[first])[0]
    count = sums(examinee)[examinee] - sums(own)[own]
    total = sums(examinee, residual)[examinee] - sums(own, residual)[own]
    reread = count > 0
    if not reread.any():
        return False

    others = total[reread] / count[reread]
    rater_slots, rater_slot = np.unique(plan.rater_slot[first[reread]], return_inverse=True)
    between = len(rater_slots) - len(np.unique(plan.rater_slots.period[rater_slots]))
    within = len(others) - len(rater_slots)
    if min(between, within) < 1:
        return False
    means = (sums(rater_slot, others) / sums(rater_slot))[rater_slot]
    ratio = (means @ means / between) / (((others - means) ** 2).sum() / within + 1e-12)
    upper = ratio / special.fdtri(between, within, 1 - CONFIDENCE)
    # A ratio that is low by chance must not excuse having few second readings.
    upper = max(upper, 1 + np.sqrt(2 / between) * (1 - reread.mean()))
    return bool(1 + (upper - 1) / reread.mean() ** 2 < MOST_DESIGN_EFFECT)


def follows_dealing(group: Indices, batch: Indices, period: Indices) -> bool:
    """Whether two scripts of one batch share a group more often than two of one period do: a school, not a gender."""
    named = group >= 0
    if not named.any():
        return False
    probabilities = []
    for stratum in batch[named], period[named]:
        alike, size = sums(distinct_rows(stratum, group[named])[0]), sums(stratum)
        probabilities.append(alike @ (alike - 1) / max(float(size @ (size - 1)), 1))
    return bool(probabilities[0] - probabilities[1] > LEAST_EXCESS)
