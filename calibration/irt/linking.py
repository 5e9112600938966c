"""Link a free calibration to the anchors' scale: θ* = Aθ + B, where A is called `stretch` and B `shift`."""

import time
from dataclasses import replace
from typing import Literal

import numpy as np

from calibration.irt.abilities import estimate_abilities
from calibration.irt.estimation import calibrate
from calibration.irt.parameters import ItemParameters
from calibration.irt.responses import Responses
from calibration.irt.results import CalibrationResult, Link
from calibration.irt.specification import ModelName
from itembank.errors import InputError

LinkingMethod = Literal["stocking-lord", "mean-sigma"]

THETA = np.linspace(-4, 4, 81)


def mean_sigma(new: ItemParameters, base: ItemParameters) -> tuple[float, float]:
    """The stretch and shift that match the mean and SD of the same items' difficulties (Marco 1977)."""
    new_steps, base_steps = (each.step_difficulties[np.isfinite(each.intercepts)] for each in (new, base))
    stretch = float(base_steps.std() / new_steps.std())
    return stretch, float(base_steps.mean() - stretch * new_steps.mean())


def stocking_lord(new: ItemParameters, base: ItemParameters) -> tuple[float, float]:
    """The stretch and shift that bring the test characteristic curves closest (Stocking & Lord 1983)."""
    from scipy.optimize import least_squares

    target = base.curves(THETA).expected_score.sum(axis=0)
    found = least_squares(
        lambda link: new.rescaled(np.exp(link[0]), link[1]).curves(THETA).expected_score.sum(axis=0) - target,
        x0=np.zeros(2),
    )
    return float(np.exp(found.x[0])), float(found.x[1])


def calibrate_and_link(
    responses: Responses,
    anchors: ItemParameters,
    method: LinkingMethod,
    *,
    model: ModelName = "2pl",
    priors: bool = True,
    free_moved_anchors: bool = True,
    equivalent_groups: bool = False,
) -> CalibrationResult:
    """Estimate every item afresh, then link through the anchors that have not moved."""
    started = time.perf_counter()
    moved = calibrate(responses, model=model, anchors=anchors, priors=priors).moved if free_moved_anchors else {}
    free = calibrate(responses, model=model, priors=priors, equivalent_groups=equivalent_groups)
    position = anchors.positions(responses.items)
    common = (position >= 0) & np.isfinite(free.parameters.slope) & ~free.undetermined
    common &= [item not in moved for item in responses.items]
    common[common] = free.parameters.max_scores[common] == anchors.max_scores[position[common]]

    links: dict[int, Link] = {}
    for scale in np.unique(free.scale[common]).tolist():
        rows = np.flatnonzero(common & (free.scale == scale))
        base = anchors.take(position[rows])
        if np.ptp(base.difficulty) > 0:
            find = stocking_lord if method == "stocking-lord" else mean_sigma
            links[scale] = Link(method, *find(free.parameters.take(rows), base), anchors=len(rows))
    if not links:
        raise InputError("Linking needs two anchors of different difficulty that discriminate and have not moved.")
    linked = _transformed(free, links)
    abilities = estimate_abilities(responses, linked.parameters)
    return replace(linked, moved=moved, abilities=abilities, prior_sd=1.0, seconds=time.perf_counter() - started)


def _transformed(free: CalibrationResult, links: dict[int, Link]) -> CalibrationResult:
    """Linked scales all become scale 1; the others keep their values and follow it."""
    stretches, shifts = np.ones(free.scale.max() + 1), np.zeros(free.scale.max() + 1)
    renumbered = np.cumsum([scale not in links for scale in range(len(shifts))])
    for scale, link in links.items():
        stretches[scale], shifts[scale], renumbered[scale] = link.stretch, link.shift, 1
    stretch, shift = stretches[free.scale], shifts[free.scale]

    jacobian = np.tile(np.eye(free.covariance.shape[1]), (len(stretch), 1, 1))
    jacobian[:, 0, 0] = 1 / stretch
    jacobian[:, 1 : 1 + free.parameters.intercepts.shape[1], 0] = (-shift / stretch)[:, None]
    cohorts = [
        replace(
            cohort,
            scale=int(renumbered[cohort.scale]),
            mean=stretches[cohort.scale] * cohort.mean + shifts[cohort.scale],
            sd=stretches[cohort.scale] * cohort.sd,
            se_mean=stretches[cohort.scale] * cohort.se_mean,
        )
        for cohort in free.cohorts
    ]
    return replace(
        free,
        parameters=free.parameters.rescaled(stretch, shift),
        covariance=jacobian @ free.covariance @ jacobian.mT,
        scale=renumbered[free.scale],
        examinee_scale=renumbered[free.examinee_scale],
        cohorts=cohorts,
        links=tuple(links.values()),
    )
