"""What the grid posteriors say about examinees and single ratings, at one value of the natural parameters."""

import math

from numba import types

from raters.engine.kernel.compiling import ADDRESS, DOUBLES, SINGLES, Array, entry, inner
from raters.engine.kernel.lanes import WIDTH, exp, load, log, repeat, store, total
from raters.engine.kernel.likelihood import (
    LOG_POSTERIOR,
    LOG_SPREAD,
    PADDED,
    POSTERIOR,
    READINGS,
    SHARE,
    TAPS,
    Layout,
    add_ratings,
    blurred,
    exponentiate,
    is_blurred,
    posterior,
    prepare_halo,
    share_with_halo,
    table_size,
    tabulate,
    tabulate_prior,
    unpack_layout,
)


@entry(types.void(ADDRESS, DOUBLES, SINGLES, types.float64, types.float64, DOUBLES, DOUBLES))
def ability_moments(
    address: int, natural: Array, space: Array, prior_mean: float, prior_sd: float, mean: Array, variance: Array
) -> None:
    """Each free unit's posterior mean and variance in logits, all under the one given prior."""
    layout = unpack_layout(address)
    size, spread = len(layout.grid), math.exp(natural[LOG_SPREAD])
    table, work = space[: table_size(layout)], space[2 * table_size(layout) :]
    tabulate(layout, natural, table)
    tabulate_prior(layout, table, 0, prior_mean / spread, prior_sd / spread)
    reach = prepare_halo(layout, natural, work)
    for unit in range(layout.free_units):
        _, mass = posterior(layout, table, work, reach, unit, 0)
        first = second = repeat(0.0)
        for q in range(0, size, WIDTH):
            first += load(work, POSTERIOR * size + q) * load(layout.grid, q)
        centre = total(first) / mass
        for q in range(0, size, WIDTH):
            distance = load(layout.grid, q) - centre
            second += load(work, POSTERIOR * size + q) * distance * distance
        mean[unit], variance[unit] = centre * spread, total(second) / mass * spread**2


@entry(types.void(ADDRESS, DOUBLES, SINGLES, SINGLES, types.float64[:, ::1]))
def pointwise(address: int, natural: Array, space: Array, unit_log_likelihood: Array, sums: Array) -> None:
    """Writes each unit's log-likelihood, and adds each rating's E p, E log p and E log² p, given ability, to `sums`."""
    layout = unpack_layout(address)
    size = len(layout.grid)
    table, work = space[: table_size(layout)], space[2 * table_size(layout) :]
    tabulate(layout, natural, table)
    reach = prepare_halo(layout, natural, work)
    for unit in range(len(layout.unit_cohort)):
        scale, mass = posterior(layout, table, work, reach, unit, layout.unit_cohort[unit])
        unit_log_likelihood[unit] = scale + math.log(mass)
        for reading in range(layout.unit_reading[unit], layout.unit_reading[unit + 1]):
            weights, weight = POSTERIOR * size, 1 / mass
            if is_blurred(layout, unit):
                share_with_halo(work, size, reach, READINGS + 2 * (reading - layout.unit_reading[unit]), mass)
                weights, weight = SHARE * size, 1.0
            for rating in range(layout.reading_rating[reading], layout.reading_rating[reading + 1]):
                chance = first = second = repeat(0.0)
                for q in range(0, size, WIDTH):
                    share, log_chance = load(work, weights + q), load(table, layout.rating_row[rating] * size + q)
                    chance += share * exp(log_chance)
                    first += share * log_chance
                    second += share * log_chance * log_chance
                sums[rating, 0] += weight * total(chance)
                sums[rating, 1] += weight * total(first)
                sums[rating, 2] += weight * total(second)


@inner
def _leave_out(layout: Layout, table: Array, work: Array, reach: int, unit: int, reading: int) -> float:
    """Fills SHARE with what the unit's other readings say of ability plus this one's halo. Returns its sum."""
    size = len(layout.grid)
    first, last = layout.reading_rating[reading], layout.reading_rating[reading + 1]
    for q in range(0, size, WIDTH):
        if is_blurred(layout, unit):
            own = log(load(work, (READINGS + 2 * (reading - layout.unit_reading[unit]) + 1) * size + q))
        else:
            own = add_ratings(layout, table, first, last, q, repeat(0.0))
        store(work, SHARE * size + q, load(work, LOG_POSTERIOR * size + q) - own)
    if not is_blurred(layout, unit):
        return exponentiate(work, size, SHARE, SHARE)[1]
    exponentiate(work, size, SHARE, PADDED)
    mass = repeat(0.0)
    for q in range(0, size, WIDTH):
        value = blurred(work, size, TAPS, reach, q)
        store(work, SHARE * size + q, value)
        mass += value
    return float(total(mass))


@entry(types.void(ADDRESS, DOUBLES, DOUBLES, SINGLES, types.int32[::1], types.float32[:, ::1]))
def predictive_chances(
    address: int, natural: Array, supposed: Array, space: Array, rating_cell: Array, chances: Array
) -> None:
    """Each rating's category probabilities under `supposed` parameters, with ability from the other readings."""
    layout = unpack_layout(address)
    size, cells = len(layout.grid), table_size(layout)
    table, other, work = space[:cells], space[cells : 2 * cells], space[2 * cells :]
    tabulate(layout, natural, table)
    tabulate(layout, supposed, other)
    for q in range(layout.cohorts * size, cells, WIDTH):
        store(other, q, exp(load(other, q)))
    reach = prepare_halo(layout, natural, work)
    for unit in range(len(layout.unit_cohort)):
        posterior(layout, table, work, reach, unit, layout.unit_cohort[unit])
        for reading in range(layout.unit_reading[unit], layout.unit_reading[unit + 1]):
            mass = _leave_out(layout, table, work, reach, unit, reading)
            for rating in range(layout.reading_rating[reading], layout.reading_rating[reading + 1]):
                first = layout.cell_row[rating_cell[rating]]
                for row in range(first, layout.cell_row[rating_cell[rating] + 1]):
                    chance = repeat(0.0)
                    for q in range(0, size, WIDTH):
                        chance += load(work, SHARE * size + q) * load(other, row * size + q)
                    chances[rating, row - first] = total(chance) / mass
