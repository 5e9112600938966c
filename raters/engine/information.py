"""Roughly how much the ratings say about each parameter. That sets the grid and the likelihood's normal stand-ins."""

import numpy as np
from scipy import sparse

from raters.engine.cells import Natural
from raters.engine.graph import ZERO
from raters.engine.inputs import Floats
from raters.engine.kernel.density import hand_back_precision
from raters.engine.kernel.lanes import WIDTH
from raters.engine.posterior import Posterior
from raters.engine.results import category_probabilities

# A sum over points 1.3 posterior SDs apart misses a normal integral by 2 exp(-2π² / 1.3²) = 2e-5.
SPACING = 1.3
REACH = 5.0  # prior SDs
MOST_POINTS = 1024
PROBE = 0.02  # logits

_ABILITIES = np.linspace(-3, 3, 9)
_WEIGHTS = np.exp(-(_ABILITIES**2) / 2) / np.exp(-(_ABILITIES**2) / 2).sum()
_ERRORS, _ERROR_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


def refresh(posterior: Posterior, values: Floats, *, probe: bool) -> None:
    """Suits the grid and the stand-ins to these values. Probed precisions are kept unless `probe` is set."""
    network, nodes = posterior.network, posterior.nodes(values)
    natural = posterior.natural(nodes)
    location = _location_information(posterior, natural)
    posterior.use_grid(_grid(posterior, nodes, location.max(axis=1)))

    precision = _node_precision(posterior, natural, location @ _WEIGHTS)
    network.held_precision[:] = [1 / (shares**2 @ (1 / precision[terms])) for _, terms, shares in posterior.graph.held]
    gradient = posterior.likelihood(values)[1]
    for family, span in posterior.families:
        if not family.probed:
            network.precision[span] = precision[family.nodes]
        elif probe:
            for node in range(span.start, span.stop):
                moved = values.copy()
                moved[node] += PROBE
                network.precision[node] = abs(gradient[node] - posterior.likelihood(moved)[1][node]) / PROBE
    network.pull[:] = gradient + network.precision * values


def _pair_steps(posterior: Posterior, natural: Natural) -> Floats:
    points = posterior.design.ratings.points[posterior.cells.pair_item]
    return np.where(np.diff(points, axis=1) > 0, natural.steps, np.nan)


def _location_information(posterior: Posterior, natural: Natural) -> Floats:
    """(cells, abilities): in one rating, were ability known."""
    layout = posterior.cells.layout
    pair, pinned = layout.cell_pair, np.arange(len(layout.cell_pair)) >= layout.free_cells
    mean, sd = posterior.population(natural)
    gap = np.where(pinned[:, None], natural.halo * _ABILITIES, mean + sd * _ABILITIES) - natural.location[:, None]
    slope, category = np.exp(natural.log_slope)[pair, None], np.arange(layout.block)
    chances = category_probabilities(gap, slope, _pair_steps(posterior, natural)[pair, None, :])
    return np.asarray(slope**2 * np.maximum(chances @ category**2 - (chances @ category) ** 2, 0))


def _pair_information(posterior: Posterior, natural: Natural, location: Floats, unknown: Floats) -> Floats:
    """One rating's Fisher information on a pair's location, log slope and step coordinates, as a matrix.

    The examinee's other ratings leave `unknown` of the variance of ability, which blurs the category probabilities.
    """
    mean, sd = posterior.population(natural)
    known = np.sqrt(np.maximum(sd**2 + natural.halo**2 - unknown, 0))
    gap = (mean - location + known * _ABILITIES[:, None]).T[..., None] + np.sqrt(unknown)[:, None, None] * _ERRORS
    slope = np.exp(natural.log_slope)[:, None, None]
    chances = category_probabilities(gap, slope, _pair_steps(posterior, natural)[:, None, None, :]) + 1e-100

    passed = np.pad(posterior.parameters.step_basis.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))[posterior.cells.pair_item]
    linear = -slope * np.insert(passed, 0, np.arange(passed.shape[1]), axis=2)  # how each logit moves: (pairs, k, .)
    logs, weighted = np.log(chances), chances * (_ERROR_WEIGHTS / _ERROR_WEIGHTS.sum())[:, None]
    blurred = weighted.sum(axis=2)
    changes = blurred[..., None] * linear[:, None] - weighted.swapaxes(2, 3) @ (chances @ linear[:, None])
    by_slope = (weighted * (logs - (chances * logs).sum(axis=3, keepdims=True))).sum(axis=2)
    changes = np.insert(changes, 1, by_slope, axis=3) * np.sqrt(_WEIGHTS[:, None] / blurred)[..., None]
    changes = changes.reshape(len(changes), -1, changes.shape[3])
    return np.asarray(changes.swapaxes(1, 2) @ changes)


def _reading_information(posterior: Posterior, halo: float, location: Floats) -> tuple[Floats, Floats, Floats]:
    """On ability: each reading's without and with its halo, and each unit's."""
    layout = posterior.cells.layout
    plain = np.add.reduceat(location[posterior.cells.rating_cell], layout.reading_rating[:-1])
    blurred = plain / (1 + halo**2 * plain)
    return plain, blurred, np.add.reduceat(blurred, layout.unit_reading[:-1])


def _grid(posterior: Posterior, nodes: Floats, peak_information: Floats) -> Floats:
    natural, free_units = posterior.natural(nodes), posterior.cells.layout.free_units
    reading, _, unit = _reading_information(posterior, natural.halo, peak_information)
    # The very sharpest posteriors may be a little less exact (6e-3 at worst), or one in a million would set the cost.
    sharpest = max(max(np.quantile(each, 0.98), each.max() / 2) for each in (reading, unit[:free_units]) if len(each))
    spacing = SPACING / np.sqrt(1 + max(natural.spread, natural.halo) ** 2 * sharpest)

    mean, variance = posterior.abilities(nodes)
    mean, margin = mean[~posterior.design.pinned], 3.5 * np.sqrt(variance[~posterior.design.pinned]) + 2 * natural.halo
    reach = REACH * np.hypot(natural.spread, natural.halo)
    lowest = (mean - margin).min(initial=natural.cohort_mean.min() - reach + natural.spread / 2) / natural.spread - 0.5
    highest = (mean + margin).max(initial=natural.cohort_mean.max() + reach - natural.spread / 2) / natural.spread + 0.5
    return np.linspace(lowest, highest, min(MOST_POINTS, WIDTH * int(np.ceil((highest - lowest) / spacing / WIDTH))))


def _node_precision(posterior: Posterior, natural: Natural, location: Floats) -> Floats:
    """Discounts each cell's information for what is not known about abilities, and hands it back to every node."""
    cells, layout = posterior.cells, posterior.cells.layout
    plain, blurred, unit = _reading_information(posterior, natural.halo, location)
    others = unit.repeat(np.diff(layout.unit_reading)) - blurred
    unknown = np.full(len(plain), natural.halo**2)
    free_readings = layout.unit_reading[layout.free_units]
    unknown[:free_readings] += 1 / (natural.spread**-2 + others[:free_readings])

    marks = np.diff(layout.reading_rating)
    cell_ratings, kept, left = (
        np.bincount(cells.rating_cell, values.repeat(marks))
        for values in (
            np.ones(len(marks)),
            1 / (1 + plain * unknown),
            unknown / (1 + unknown * plain * (1 - 1 / marks)),
        )
    )
    free = np.arange(len(kept)) < layout.free_cells
    ratings, where, left = (
        np.bincount(layout.cell_pair, values) for values in (cell_ratings, cell_ratings * free * natural.location, left)
    )
    shape = _apart(
        posterior, ratings[:, None, None] * _pair_information(posterior, natural, where / ratings, left / ratings)
    )

    precision = np.zeros(posterior.graph.size)
    view = posterior.natural(precision)
    view.location[:], view.log_slope[:] = location * kept, shape[:, 0]
    view.cohort_mean[:] = np.bincount(layout.unit_cohort, unit / (1 + natural.spread**2 * unit), layout.cohorts)
    precision[cells.pair_steps] = shape[:, 1:]
    _uncouple_batches(posterior, precision, blurred / (1 + natural.spread**2 * (blurred + others)))
    hand_back_precision(posterior.address, precision)
    precision = np.maximum(precision, 1e-6)
    _discount_groups(posterior, precision)
    return precision


def _uncouple_batches(posterior: Posterior, precision: Floats, cross: Floats) -> None:
    """At a given apparent severity, a rater's severity and their batch's mean rise together, and partly cancel.

    `cross` is each reading's information on its severity and its examinee's prior mean jointly.
    """
    cohorts, design = posterior.parameters.cohorts, posterior.design
    if cohorts.batches is None or cohorts.batch_parent is None:
        return
    first = posterior.cells.order[posterior.cells.layout.reading_rating[:-1]]
    shape = (design.ratings.examinees, len(design.visit_rater))
    by_visit = sparse.csr_array((cross, (design.ratings.examinee[first], design.visit[first])), shape=shape)
    precision[cohorts.batch_parent] -= 2 * (by_visit[:, cohorts.batches.visit] * cohorts.batches.shares).sum(axis=0)


def _discount_groups(posterior: Posterior, precision: Floats) -> None:
    """A group's or a caseload's mean is known no better than its batches' means and its raters' severities.

    Taking those as known would make the estimate of its prior's SD collapse.
    """
    cohorts, design = posterior.parameters.cohorts, posterior.design
    if cohorts.batches is None or cohorts.batch_parent is None or len(cohorts.effects) < 2:
        return
    batches, wider = cohorts.effects
    variance = {family.name: np.exp(2 * posterior.network.log_sd[span].mean()) for family, span in posterior.families}
    rater, free = design.visit_rater[cohorts.batches.visit], cohorts.batch_parent != ZERO
    in_batch = wider.shares.T @ batches.shares / wider.shares.sum(axis=0)[:, None]
    by_rater = in_batch @ sparse.csr_array((free.astype(float), (np.arange(len(rater)), rater)))
    severity = 1 / (1 / variance.get("level", 1.0) + np.bincount(rater, precision[cohorts.batch_parent]))
    unknown = variance["batch"] * (in_batch**2).sum(axis=1) + by_rater**2 @ severity
    precision[wider.nodes] /= 1 + precision[wider.nodes] * unknown


def ability_information(posterior: Posterior, natural: Natural) -> Floats:
    """By reading: what it says about ability, its halo allowed for."""
    location = _location_information(posterior, natural) @ _WEIGHTS
    first = posterior.cells.order[posterior.cells.layout.reading_rating[:-1]]
    return _reading_information(posterior, natural.halo, location)[1][np.argsort(posterior.design.reading[first])]


def _apart(posterior: Posterior, information: Floats) -> Floats:
    """(pairs, log slope and step coordinates): what the pair's other parameters leave of each one's information."""
    cells, parameters, network = posterior.cells, posterior.parameters, posterior.network
    prior = np.full((posterior.design.ratings.raters, 3), [1.0, 1e6, 1e6])
    for family, span in posterior.families:
        if family.name == "consistency" or family.name.startswith("steps"):
            prior[family.rater, 1 if family.name == "consistency" else 2] = np.exp(-2 * network.log_sd[span])
    columns = np.minimum(np.arange(2 + parameters.step_basis.shape[2]), 2)
    prior = (prior / np.bincount(cells.pair_rater)[:, None])[cells.pair_rater][:, columns]
    covariance = np.linalg.inv(information + prior[..., None] * np.eye(len(columns)))
    return np.asarray(np.maximum(1 / covariance.diagonal(axis1=1, axis2=2) - prior, 0)[:, 1:])
