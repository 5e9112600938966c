"""Distractor analysis: who chose which option, and whether the abler examinees prefer one to the key."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from calibration.irt.arrays import Floats, Integers

MOST_OPTIONS = 8
FEWEST_CHOICES = 5


@dataclass(frozen=True)
class Option:
    label: str
    is_key: bool
    count: int
    share: float
    mean_ability: float
    shares: list[float]  # in each band of ability


def describe_options(
    chosen: Integers, labels: Sequence[str], score: Integers, ability: Floats, band: Integers
) -> list[Option]:
    """One item's most chosen options. The label "" is no answer, and the code -1 an answer not recorded."""
    bands, known = band.max() + 1, chosen >= 0
    chosen, score, ability, band = chosen[known], score[known], ability[known], band[known]
    counts, band_sizes = np.bincount(chosen), np.bincount(band, minlength=bands).astype(float)
    band_sizes[band_sizes == 0] = np.nan
    common = [code for code in np.argsort(-counts, kind="stable")[:MOST_OPTIONS] if counts[code]]
    options = []
    for code in {*common, *chosen[score > 0][:1]}:
        rows = chosen == code
        shares = np.bincount(band[rows], minlength=len(band_sizes)) / band_sizes
        is_key = bool(labels[code] and score[rows].mean() > 0.5)
        count, share, mean = int(rows.sum()), float(rows.mean()), float(ability[rows].mean())
        options.append(Option(labels[code], is_key, count, share, mean, shares.round(3).tolist()))
    options.sort(key=lambda option: (not option.label, option.label))
    return options if any(option.label for option in options) else []


def suggest_key(options: list[Option], ability_sd: float) -> str | None:
    """The distractor whose point-biserial with ability beats the key's, if its choosers are significantly abler."""
    distractors = [
        option for option in options if option.label and not option.is_key and option.count >= FEWEST_CHOICES
    ]
    if not distractors or not ability_sd:
        return None
    overall = np.average([option.mean_ability for option in options], weights=[option.count for option in options])

    def correlation(option: Option) -> float:
        return float((option.mean_ability - overall) / ability_sd * np.sqrt(option.share / (1.001 - option.share)))

    distractor = max(distractors, key=correlation)
    key = next((option for option in options if option.is_key), None)
    if key is None or key.count < FEWEST_CHOICES:
        return distractor.label if distractor.share > 0.5 else None
    z = (distractor.mean_ability - key.mean_ability) / (ability_sd * np.sqrt(1 / distractor.count + 1 / key.count))
    return distractor.label if z > 1.96 and correlation(distractor) > max(correlation(key), 0) else None
