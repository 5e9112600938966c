"""A calibration as plain data, the same for fit.json, report.html and the bank's pages. No Django."""

from collections import Counter
from dataclasses import asdict
from typing import Any

import numpy as np

from calibration.irt import CalibrationResult, Responses
from calibration.irt.review import Review
from itembank.json_values import json_value

THETA = np.linspace(-4, 4, 41)
ITEMS_NAMED = 8


def summarise(responses: Responses, calibration: CalibrationResult, review: Review, names: list[str]) -> dict[str, Any]:
    """`names` are the items as people know them."""
    summary = {
        "model": calibration.model,
        "log_likelihood": calibration.log_likelihood,
        "converged": calibration.converged,
        "seconds": calibration.seconds,
        "iterations": calibration.iterations,
        "free_parameters": calibration.free_parameters,
        "aic": 2 * calibration.free_parameters - 2 * calibration.log_likelihood,
        "bic": np.log(len(responses.examinees)) * calibration.free_parameters - 2 * calibration.log_likelihood,
        "examinees": len(responses.examinees),
        "items": len(responses.items),
        "responses": len(responses),
        "anchors": int(calibration.anchored.sum()),
        "moved_anchors": [names[responses.items.index(item)] for item in calibration.moved],
        "reliability": calibration.abilities.reliability,
        "alpha": review.alpha,
        "prior_sd": calibration.prior_sd,
        "cohorts": [asdict(cohort) for cohort in calibration.cohorts],
        "links": [asdict(link) for link in calibration.links],
        "scales": int(calibration.scale[np.isfinite(calibration.parameters.slope)].max()),
        "linked_sets": _linked_sets(responses, calibration, names),
        "flags": Counter(kind for record in review.records for kind in record["flags"]),
        "information": _information(responses, calibration),
    }
    return dict(json_value(summary))


def _linked_sets(responses: Responses, calibration: CalibrationResult, names: list[str]) -> list[dict[str, Any]]:
    estimated = np.isfinite(calibration.parameters.slope)
    sets = np.where(estimated, calibration.linked_set, 0)
    examinees = np.bincount(responses.by_examinee(sets[responses.item]), minlength=sets.max() + 1)
    members = (np.flatnonzero(sets == number) for number in np.unique(sets[estimated]))
    return [
        {
            "scale": int(calibration.scale[items[0]]),
            "items": len(items),
            "examinees": int(examinees[sets[items[0]]]),
            "first_items": [names[item] for item in items[:ITEMS_NAMED]],
        }
        for items in members
    ]


def _information(responses: Responses, calibration: CalibrationResult) -> list[float]:
    """Of the average test taken: each item counts by the share of examinees who answered it."""
    shares = responses.score_counts.sum(axis=1) / len(responses.examinees)
    return list(np.nansum(shares[:, None] * calibration.parameters.curves(THETA).information, axis=0).round(4))
