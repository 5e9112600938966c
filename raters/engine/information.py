"""Approximate Fisher information on each parameter. It sets the quadrature grid and the sites (see `kernel.density`).

Both affect how fast and how exactly the posterior is computed, and are no part of the model.
"""

import numpy as np
from scipy import sparse

from raters.engine.cells import Arguments
from raters.engine.graph import ZERO
from raters.engine.inputs import Floats
from raters.engine.kernel.density import backpropagate_precision
from raters.engine.kernel.simd import WIDTH
from raters.engine.posterior import Posterior
from raters.engine.results import category_probabilities

# The trapezoidal rule on points 1.3 posterior SDs apart misses a normal integral by 2 exp(-2π² / 1.3²) = 2e-5.
SPACING = 1.3
REACH = 5.0  # prior SDs
MOST_POINTS = 1024
DIFFERENCE_STEP = 0.02  # logits

_ABILITIES = np.linspace(-3, 3, 9)
_WEIGHTS = np.exp(-(_ABILITIES**2) / 2) / np.exp(-(_ABILITIES**2) / 2).sum()
_ERRORS, _ERROR_WEIGHTS = np.polynomial.hermite_e.hermegauss(5)


def update_sites(posterior: Posterior, values: Floats, *, differences: bool) -> None:
    """Chooses the grid, and makes each site a second-order expansion of the log-likelihood at these values.

    Precisions that come from finite differences are costly, and are kept as they are unless `differences` is set.
    """
    network, nodes = posterior.network, posterior.nodes(values)
    arguments = posterior.arguments(nodes)
    location = _location_information(posterior, arguments)
    posterior.use_grid(_grid(posterior, nodes, location.max(axis=1)))

    precision = _node_precision(posterior, arguments, location @ _WEIGHTS)
    for number, (_, terms, shares) in enumerate(posterior.graph.constrained):
        network.constraint_precision[number] = 1 / (shares**2 @ (1 / precision[terms]))
    gradient = posterior.likelihood(values)[1]
    for family, span in posterior.families:
        if not family.by_differences:
            network.precision[span] = precision[family.nodes]
        elif differences:
            for node in range(span.start, span.stop):
                moved = values.copy()
                moved[node] += DIFFERENCE_STEP
                network.precision[node] = abs(gradient[node] - posterior.likelihood(moved)[1][node]) / DIFFERENCE_STEP
    network.precision_mean[:] = gradient + network.precision * values


def _pair_steps(posterior: Posterior, arguments: Arguments) -> Floats:
    points = posterior.plan.ratings.points[posterior.cells.pair_item]
    return np.where(np.diff(points, axis=1) > 0, arguments.steps, np.nan)


def _location_information(posterior: Posterior, arguments: Arguments) -> Floats:
    """(cells, abilities): in one rating, were ability known."""
    layout = posterior.cells.layout
    pair, explicit = layout.cell_pair, np.arange(len(layout.cell_pair)) >= layout.marginal_cells
    mean, sd = posterior.population(arguments)
    gap = np.where(explicit[:, None], arguments.halo * _ABILITIES, mean + sd * _ABILITIES) - arguments.location[:, None]
    slope, category = np.exp(arguments.log_slope)[pair, None], np.arange(layout.block)
    probabilities = category_probabilities(gap, slope, _pair_steps(posterior, arguments)[pair, None, :])
    return np.asarray(slope**2 * np.maximum(probabilities @ category**2 - (probabilities @ category) ** 2, 0))


def _pair_information(posterior: Posterior, arguments: Arguments, location: Floats, unknown: Floats) -> Floats:
    """One rating's Fisher information on a pair's location, log slope and step coordinates, as a matrix.

    Given the examinee's other ratings, ability has variance `unknown`, over which the category probabilities are
    averaged.
    """
    mean, sd = posterior.population(arguments)
    known = np.sqrt(np.maximum(sd**2 + arguments.halo**2 - unknown, 0))
    gap = (mean - location + known * _ABILITIES[:, None]).T[..., None] + np.sqrt(unknown)[:, None, None] * _ERRORS
    slope = np.exp(arguments.log_slope)[:, None, None]
    probabilities = category_probabilities(gap, slope, _pair_steps(posterior, arguments)[:, None, None, :]) + 1e-100

    passed = np.pad(posterior.parameters.step_basis.cumsum(axis=1), ((0, 0), (1, 0), (0, 0)))[posterior.cells.pair_item]
    linear = -slope * np.insert(passed, 0, np.arange(passed.shape[1]), axis=2)  # how each logit moves: (pairs, k, .)
    logs, weighted = np.log(probabilities), probabilities * (_ERROR_WEIGHTS / _ERROR_WEIGHTS.sum())[:, None]
    averaged = weighted.sum(axis=2)
    changes = averaged[..., None] * linear[:, None] - weighted.swapaxes(2, 3) @ (probabilities @ linear[:, None])
    by_slope = (weighted * (logs - (probabilities * logs).sum(axis=3, keepdims=True))).sum(axis=2)
    changes = np.insert(changes, 1, by_slope, axis=3) * np.sqrt(_WEIGHTS[:, None] / averaged)[..., None]
    changes = changes.reshape(len(changes), -1, changes.shape[3])
    return np.asarray(changes.swapaxes(1, 2) @ changes)


def _reading_information(posterior: Posterior, halo: float, location: Floats) -> tuple[Floats, Floats, Floats]:
    """On ability: each reading's were its halo known, each reading's as it is, and each cluster's."""
    layout = posterior.cells.layout
    without_halo = np.add.reduceat(location[posterior.cells.rating_cell], layout.reading_rating[:-1])
    with_halo = without_halo / (1 + halo**2 * without_halo)
    return without_halo, with_halo, np.add.reduceat(with_halo, layout.cluster_reading[:-1])


def _grid(posterior: Posterior, nodes: Floats, peak_information: Floats) -> Floats:
    arguments, marginal_clusters = posterior.arguments(nodes), posterior.cells.layout.marginal_clusters
    reading, _, cluster = _reading_information(posterior, arguments.halo, peak_information)
    # The very sharpest posteriors may be a little less exact (6e-3 at worst), or one in a million would set the cost.
    informations = [each for each in (reading, cluster[:marginal_clusters]) if len(each)]
    sharpest = max(max(np.quantile(each, 0.98), each.max() / 2) for each in informations)
    spacing = SPACING / np.sqrt(1 + max(arguments.spread, arguments.halo) ** 2 * sharpest)

    mean, variance = posterior.abilities(nodes)
    marginal, spread = ~posterior.plan.explicit, arguments.spread
    mean, margin = mean[marginal], 3.5 * np.sqrt(variance[marginal]) + 2 * arguments.halo
    reach = REACH * np.hypot(arguments.spread, arguments.halo)
    lowest = (mean - margin).min(initial=arguments.cohort_mean.min() - reach + spread / 2) / spread - 0.5
    highest = (mean + margin).max(initial=arguments.cohort_mean.max() + reach - spread / 2) / spread + 0.5
    return np.linspace(lowest, highest, min(MOST_POINTS, WIDTH * int(np.ceil((highest - lowest) / spacing / WIDTH))))


def _node_precision(posterior: Posterior, arguments: Arguments, location: Floats) -> Floats:
    """By node: the cells' information, less what is lost because abilities are unknown, passed back along the sums."""
    cells, layout = posterior.cells, posterior.cells.layout
    without_halo, with_halo, cluster = _reading_information(posterior, arguments.halo, location)
    others = cluster.repeat(np.diff(layout.cluster_reading)) - with_halo
    unknown = np.full(len(without_halo), arguments.halo**2)
    marginal_readings = layout.cluster_reading[layout.marginal_clusters]
    unknown[:marginal_readings] += 1 / (arguments.spread**-2 + others[:marginal_readings])

    marks = np.diff(layout.reading_rating)
    cell_ratings, kept, left = (
        np.bincount(cells.rating_cell, values.repeat(marks))
        for values in (
            np.ones(len(marks)),
            1 / (1 + without_halo * unknown),
            unknown / (1 + unknown * without_halo * (1 - 1 / marks)),
        )
    )
    free = np.arange(len(kept)) < layout.marginal_cells
    by_cell = cell_ratings, cell_ratings * free * arguments.location, left
    ratings, where, left = (np.bincount(layout.cell_pair, values) for values in by_cell)
    of_one_rating = _pair_information(posterior, arguments, where / ratings, left / ratings)
    shape = _marginal_information(posterior, ratings[:, None, None] * of_one_rating)

    precision = np.zeros(posterior.graph.size)
    view = posterior.arguments(precision)
    view.location[:], view.log_slope[:] = location * kept, shape[:, 0]
    on_mean = cluster / (1 + arguments.spread**2 * cluster)
    view.cohort_mean[:] = np.bincount(layout.cluster_cohort, on_mean, layout.cohorts)
    precision[cells.pair_steps] = shape[:, 1:]
    _uncouple_batches(posterior, precision, with_halo / (1 + arguments.spread**2 * (with_halo + others)))
    backpropagate_precision(posterior.address, precision)
    precision = np.maximum(precision, 1e-6)
    _discount_groups(posterior, precision)
    return precision


def _uncouple_batches(posterior: Posterior, precision: Floats, cross: Floats) -> None:
    """At a given apparent severity, a rater's severity and their batch's mean rise together, and partly cancel.

    `cross` is each reading's information on its severity and its examinee's prior mean jointly.
    """
    cohorts, plan = posterior.parameters.cohorts, posterior.plan
    if cohorts.batches is None or cohorts.batch_parent is None:
        return
    first = posterior.cells.order[posterior.cells.layout.reading_rating[:-1]]
    shape = (plan.ratings.examinees, len(plan.rater_slots.rater))
    by_rater_slot = sparse.csr_array((cross, (plan.ratings.examinee[first], plan.rater_slot[first])), shape=shape)
    in_batch = by_rater_slot[:, cohorts.batches.rater_slot] * cohorts.batches.shares
    precision[cohorts.batch_parent] -= 2 * in_batch.sum(axis=0)


def _discount_groups(posterior: Posterior, precision: Floats) -> None:
    """A group's or a caseload's mean is known no better than its batches' means and its raters' severities.

    Taking those as known would make the estimate of its prior's SD collapse.
    """
    cohorts, plan = posterior.parameters.cohorts, posterior.plan
    if cohorts.batches is None or cohorts.batch_parent is None or len(cohorts.effects) < 2:
        return
    batches, wider = cohorts.effects
    variance = {family.name: np.exp(2 * posterior.network.log_sd[span].mean()) for family, span in posterior.families}
    rater, free = plan.rater_slots.rater[cohorts.batches.rater_slot], cohorts.batch_parent != ZERO
    in_batch = wider.shares.T @ batches.shares / wider.shares.sum(axis=0)[:, None]
    by_rater = in_batch @ sparse.csr_array((free.astype(float), (np.arange(len(rater)), rater)))
    severity = 1 / (1 / variance.get("level", 1.0) + np.bincount(rater, precision[cohorts.batch_parent]))
    unknown = variance["batch"] * (in_batch**2).sum(axis=1) + by_rater**2 @ severity
    precision[wider.nodes] /= 1 + precision[wider.nodes] * unknown


def ability_information(posterior: Posterior, arguments: Arguments) -> Floats:
    """By reading: what it says about ability, its halo allowed for."""
    location = _location_information(posterior, arguments) @ _WEIGHTS
    first = posterior.cells.order[posterior.cells.layout.reading_rating[:-1]]
    return _reading_information(posterior, arguments.halo, location)[1][np.argsort(posterior.plan.reading[first])]


def _marginal_information(posterior: Posterior, information: Floats) -> Floats:
    """(pairs, log slope and step coordinates): each one's information with the pair's other parameters marginalised."""
    cells, parameters, network = posterior.cells, posterior.parameters, posterior.network
    prior = np.full((posterior.plan.ratings.raters, 3), [1.0, 1e6, 1e6])
    for family, span in posterior.families:
        if family.name == "consistency" or family.name.startswith("steps"):
            prior[family.rater, 1 if family.name == "consistency" else 2] = np.exp(-2 * network.log_sd[span])
    columns = np.minimum(np.arange(2 + parameters.step_basis.shape[2]), 2)
    prior = (prior / np.bincount(cells.pair_rater)[:, None])[cells.pair_rater][:, columns]
    covariance = np.linalg.inv(information + prior[..., None] * np.eye(len(columns)))
    return np.asarray(np.maximum(1 / covariance.diagonal(axis1=1, axis2=2) - prior, 0)[:, 1:])
