"""What the grid posteriors say about examinees and single ratings, at one value of the likelihood's arguments."""

import math

from numba import types

from raters.engine.kernel.compiling import ADDRESS, DOUBLES, SINGLES, Array, entry, inner
from raters.engine.kernel.likelihood import (
    HALO_WEIGHTS,
    LOG_POSTERIOR,
    LOG_SPREAD,
    PADDED,
    POSTERIOR,
    READINGS,
    SHARE,
    KernelLayout,
    add_ratings,
    convolved,
    exponentiate,
    is_convolved,
    posterior,
    prepare_halo,
    share_with_halo,
    table_size,
    tabulate,
    tabulate_prior,
    unpack_layout,
)
from raters.engine.kernel.simd import WIDTH, exp, load, log, repeat, store, total


@entry(types.void(ADDRESS, DOUBLES, SINGLES, types.float64, types.float64, DOUBLES, DOUBLES))
def ability_moments(
    address: int, arguments: Array, workspace: Array, prior_mean: float, prior_sd: float, mean: Array, variance: Array
) -> None:
    """Each marginal cluster's posterior mean and variance in logits, all under the one given prior."""
    layout = unpack_layout(address)
    size, spread = len(layout.grid), math.exp(arguments[LOG_SPREAD])
    table, work = workspace[: table_size(layout)], workspace[2 * table_size(layout) :]
    tabulate(layout, arguments, table)
    tabulate_prior(layout, table, 0, prior_mean / spread, prior_sd / spread)
    width = prepare_halo(layout, arguments, work)
    for cluster in range(layout.marginal_clusters):
        _, mass = posterior(layout, table, work, width, cluster, 0)
        first = second = repeat(0.0)
        for q in range(0, size, WIDTH):
            first += load(work, POSTERIOR * size + q) * load(layout.grid, q)
        centre = total(first) / mass
        for q in range(0, size, WIDTH):
            distance = load(layout.grid, q) - centre
            second += load(work, POSTERIOR * size + q) * distance * distance
        mean[cluster], variance[cluster] = centre * spread, total(second) / mass * spread**2


@entry(types.void(ADDRESS, DOUBLES, SINGLES, SINGLES, types.float64[:, ::1]))
def pointwise(address: int, arguments: Array, workspace: Array, cluster_log_likelihood: Array, sums: Array) -> None:
    """Writes each cluster's log-likelihood. Adds each rating's E p, E log p and E log² p, given ability, to `sums`."""
    layout = unpack_layout(address)
    size = len(layout.grid)
    table, work = workspace[: table_size(layout)], workspace[2 * table_size(layout) :]
    tabulate(layout, arguments, table)
    width = prepare_halo(layout, arguments, work)
    for cluster in range(len(layout.cluster_cohort)):
        offset, mass = posterior(layout, table, work, width, cluster, layout.cluster_cohort[cluster])
        cluster_log_likelihood[cluster] = offset + math.log(mass)
        for reading in range(layout.cluster_reading[cluster], layout.cluster_reading[cluster + 1]):
            weights, weight = POSTERIOR * size, 1 / mass
            if is_convolved(layout, cluster):
                share_with_halo(work, size, width, READINGS + 2 * (reading - layout.cluster_reading[cluster]), mass)
                weights, weight = SHARE * size, 1.0
            for rating in range(layout.reading_rating[reading], layout.reading_rating[reading + 1]):
                probability = first = second = repeat(0.0)
                for q in range(0, size, WIDTH):
                    share, log_probability = load(work, weights + q), load(table, layout.rating_row[rating] * size + q)
                    probability += share * exp(log_probability)
                    first += share * log_probability
                    second += share * log_probability * log_probability
                sums[rating, 0] += weight * total(probability)
                sums[rating, 1] += weight * total(first)
                sums[rating, 2] += weight * total(second)


@inner
def _leave_out(layout: KernelLayout, table: Array, work: Array, width: int, cluster: int, reading: int) -> float:
    """Fills SHARE with what the cluster's other readings say of ability plus this one's halo. Returns its sum."""
    size = len(layout.grid)
    first, last = layout.reading_rating[reading], layout.reading_rating[reading + 1]
    for q in range(0, size, WIDTH):
        if is_convolved(layout, cluster):
            own = log(load(work, (READINGS + 2 * (reading - layout.cluster_reading[cluster]) + 1) * size + q))
        else:
            own = add_ratings(layout, table, first, last, q, repeat(0.0))
        store(work, SHARE * size + q, load(work, LOG_POSTERIOR * size + q) - own)
    if not is_convolved(layout, cluster):
        return exponentiate(work, size, SHARE, SHARE)[1]
    exponentiate(work, size, SHARE, PADDED)
    mass = repeat(0.0)
    for q in range(0, size, WIDTH):
        value = convolved(work, size, HALO_WEIGHTS, width, q)
        store(work, SHARE * size + q, value)
        mass += value
    return float(total(mass))


@entry(types.void(ADDRESS, DOUBLES, DOUBLES, SINGLES, types.int32[::1], types.float32[:, ::1]))
def predictive_probabilities(
    address: int, arguments: Array, supposed: Array, workspace: Array, rating_cell: Array, probabilities: Array
) -> None:
    """Each rating's category probabilities under `supposed` parameters, with ability from the other readings."""
    layout = unpack_layout(address)
    size, cells = len(layout.grid), table_size(layout)
    table, other, work = workspace[:cells], workspace[cells : 2 * cells], workspace[2 * cells :]
    tabulate(layout, arguments, table)
    tabulate(layout, supposed, other)
    for q in range(layout.cohorts * size, cells, WIDTH):
        store(other, q, exp(load(other, q)))
    width = prepare_halo(layout, arguments, work)
    for cluster in range(len(layout.cluster_cohort)):
        posterior(layout, table, work, width, cluster, layout.cluster_cohort[cluster])
        for reading in range(layout.cluster_reading[cluster], layout.cluster_reading[cluster + 1]):
            mass = _leave_out(layout, table, work, width, cluster, reading)
            for rating in range(layout.reading_rating[reading], layout.reading_rating[reading + 1]):
                first = layout.cell_row[rating_cell[rating]]
                for row in range(first, layout.cell_row[rating_cell[rating] + 1]):
                    probability = repeat(0.0)
                    for q in range(0, size, WIDTH):
                        probability += load(work, SHARE * size + q) * load(other, row * size + q)
                    probabilities[rating, row - first] = total(probability) / mass
