"""Differential item functioning by Mantel-Haenszel, with the ETS classes (Holland & Thayer 1988)."""

from collections.abc import Sequence

import numpy as np
import pandas as pd
from scipy.special import chdtrc

from calibration.irt.arrays import Floats, Integers
from calibration.irt.responses import Responses

FEWEST_IN_GROUP = 30
MOST_FOCAL_GROUPS = 12
SMALLEST_FORM = 100
ABILITY_STRATA = 20
STATISTICS = ["odds_ratio", "delta", "se_delta", "chi_square", "p", "ets_class"]
COLUMNS = ["item_id", "reference", "focal", "n_reference", "n_focal", *STATISTICS]


def mantel_haenszel(responses: Responses, groups: Sequence[str], abilities: Floats) -> pd.DataFrame:
    """Each right-or-wrong item, for each group against the largest. Negative delta disfavours the focal group.

    `groups` has a name for each examinee, "" where unknown.
    """
    group = np.array(groups, dtype=object)
    sizes = pd.Series(group[group != ""]).value_counts()
    names = sizes.index[sizes >= FEWEST_IN_GROUP][: MOST_FOCAL_GROUPS + 1]
    if len(names) < 2:
        return pd.DataFrame(columns=COLUMNS)
    stratum = _strata(responses, abilities)
    cell, cells = pd.factorize(stratum[responses.examinee] * len(responses.items) + responses.item)

    def counts(name: str) -> Integers:
        rows = (group == name)[responses.examinee]
        return np.bincount(2 * cell[rows] + (responses.score[rows] > 0), minlength=2 * len(cells)).reshape(-1, 2).T

    reference, frames = counts(names[0]), []
    for name in names[1:]:
        frame = _compare(reference, counts(name), cells % len(responses.items), len(responses.items))
        enough = (frame[["n_reference", "n_focal"]].min(axis=1) >= FEWEST_IN_GROUP) & (responses.max_scores == 1)
        frames.append(frame.assign(item_id=responses.items, reference=names[0], focal=name)[enough])
    return pd.DataFrame(pd.concat(frames, ignore_index=True), columns=COLUMNS)


def _strata(responses: Responses, abilities: Floats) -> Integers:
    """Total score within form where everyone took a well-used form; otherwise bands of ability."""
    if np.bincount(responses.forms).min() >= SMALLEST_FORM:
        return np.asarray(responses.forms * (responses.total_scores.max() + 1) + responses.total_scores)
    edges = np.nanquantile(abilities, np.linspace(0, 1, ABILITY_STRATA + 1)[1:-1])
    return np.searchsorted(edges, abilities)


def _compare(reference: Integers, focal: Integers, item: Integers, items: int) -> pd.DataFrame:
    size = reference.sum(axis=0) + focal.sum(axis=0)
    usable = size > 1
    (b, a), (d, c), n = reference[:, usable].astype(float), focal[:, usable].astype(float), size[usable]

    def total(values: Floats) -> Floats:
        return np.bincount(item[usable], values, items).astype(float)

    r, s, p, q = a * d / n, b * c / n, (a + d) / n, (b + c) / n
    with np.errstate(divide="ignore", invalid="ignore"):
        odds_ratio = total(r) / total(s)
        # Robins, Breslow & Greenland (1986).
        variance = (
            total(p * r) / total(r) ** 2 + total(p * s + q * r) / (total(r) * total(s)) + total(q * s) / total(s) ** 2
        ) / 2
        excess = np.abs(total(a - (a + b) * (a + c) / n))
        spread = total((a + b) * (c + d) * (a + c) * (b + d) / (n**2 * (n - 1)))
        chi_square = np.where(excess >= 0.5, excess - 0.5, excess) ** 2 / spread
        delta, se_delta = -2.35 * np.log(odds_ratio), 2.35 * np.sqrt(variance)
        beyond_one = ((np.abs(delta) - 1) / se_delta > 1.645) | (np.isinf(delta) & (chi_square > 10.83))
    significance = chdtrc(1, chi_square)
    moderate = (significance < 0.05) & (np.abs(delta) >= 1)
    return pd.DataFrame(
        {
            "n_reference": np.bincount(item, reference.sum(axis=0), items).astype(int),
            "n_focal": np.bincount(item, focal.sum(axis=0), items).astype(int),
            "odds_ratio": odds_ratio,
            "delta": delta,
            "se_delta": se_delta,
            "chi_square": chi_square,
            "p": significance,
            "ets_class": np.select([moderate & beyond_one & (np.abs(delta) >= 1.5), moderate], ["C", "B"], "A"),
        }
    )
