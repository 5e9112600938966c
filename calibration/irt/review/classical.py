"""Classical test theory: item-rest correlations and coefficient α (Cronbach 1951)."""

import numpy as np

from calibration.irt.arrays import Floats, Integers
from calibration.irt.responses import Responses


def mean_by(group: Integers, values: Floats | Integers, groups: int) -> Floats:
    """NaN for an empty group."""
    with np.errstate(invalid="ignore"):
        return np.bincount(group, values, groups) / np.bincount(group, minlength=groups)


def correlation_by(group: Integers, x: Floats | Integers, y: Floats | Integers, groups: int) -> Floats:
    x, y = (values - mean_by(group, values, groups)[group] for values in (x, y))
    spread = np.sqrt(np.bincount(group, x * x, groups) * np.bincount(group, y * y, groups))
    return np.asarray(np.bincount(group, x * y, groups) / np.where(spread > 1e-9, spread, np.nan))


def item_rest_correlations(responses: Responses, max_scores: Integers) -> Floats:
    """The rest score is a share of the examinee's other points, so forms may differ in length."""
    points = max_scores[responses.item]
    possible = np.bincount(responses.examinee, points)[responses.examinee] - points
    keep = possible > 0
    rest = (responses.total_scores[responses.examinee] - responses.score)[keep] / possible[keep]
    return correlation_by(responses.item[keep], responses.score[keep], rest, len(responses.items))


def cronbach_alpha(responses: Responses) -> float:
    """Among those who answered the most common set of items; NaN unless they are the majority."""
    members = responses.forms == np.bincount(responses.forms).argmax()
    counts = responses.where(members[responses.examinee]).score_counts
    counts = counts[counts.any(axis=1)]
    total_variance = responses.total_scores[members].var()
    if members.mean() <= 0.5 or len(counts) < 2 or total_variance == 0:
        return float("nan")
    shares, scores = counts / members.sum(), np.arange(counts.shape[1])
    item_variance = (shares @ scores**2 - (shares @ scores) ** 2).sum()
    return float(len(counts) / (len(counts) - 1) * (1 - item_variance / total_variance))
