"""Items with a handful of responses, which are estimated from abilities but have no say in them.

Their parameters bend to fit whoever answered. Fitted jointly, a thousand items that one person alone has seen would
carry that person to any ability at all, and the shared items along with them.
"""

from dataclasses import replace

import numpy as np

from calibration.irt.arrays import Mask
from calibration.irt.optimiser import Climb
from calibration.irt.parameters import ItemParameters
from calibration.irt.responses import Responses
from calibration.irt.results import Calibration
from calibration.irt.specification import Specification

FEWEST_RESPONSES = 10
GRID = np.linspace(-8, 8, 81)


def find_thin_items(responses: Responses, anchored: Mask) -> Mask:
    """An item is not set aside if some examinee has nothing better to be scored on."""
    counts = responses.score_counts.sum(axis=1)
    thin: Mask = (counts > 0) & (counts < FEWEST_RESPONSES) & ~anchored
    if thin.any():
        others = np.bincount(responses.examinee, ~thin[responses.item])
        thin[responses.item[others[responses.examinee] < 2]] = False
    return thin


def add_thin_items(found: Calibration, responses: Responses, thin: Mask, specification: Specification) -> Calibration:
    known = found.parameters
    start, _ = specification.start(responses, known.take(np.flatnonzero(np.isfinite(known.slope))))
    rows, model = np.flatnonzero(thin), replace(start.model, grid=GRID)
    # With no slope, these items leave the posteriors as the others make them.
    flat = start.values.copy()
    flat[rows, 0] = 0
    free = np.zeros_like(model.free)
    free[rows] = model.free[rows]
    model = replace(model, fixed_counts=model.at(flat).counts, free=free, prior_precision=model.prior_precision * free)
    climb = Climb()
    point = climb.maximise(model.at(start.values))

    fitted = model.item_parameters(point.values)
    covariance, scale, linked_set = found.covariance.copy(), found.scale.copy(), found.linked_set.copy()
    covariance[rows] = np.linalg.inv(point.complete_information[rows]) * free[rows, :, None]
    on_thin = thin[responses.item]
    neighbour = responses.where(~on_thin).by_examinee(responses.item[~on_thin])[responses.examinee[on_thin]]
    scale[responses.item[on_thin]], linked_set[responses.item[on_thin]] = scale[neighbour], linked_set[neighbour]
    parameters = ItemParameters(
        known.items,
        np.where(thin, fitted.slope, known.slope),
        np.where(thin[:, None], fitted.intercepts, known.intercepts),
        known.guessing * ~thin + fitted.guessing * thin,
    )
    converged = found.converged and climb.converged
    return replace(
        found, parameters=parameters, covariance=covariance, scale=scale, linked_set=linked_set, converged=converged
    )
