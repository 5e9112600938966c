"""The likelihood of the ratings and its gradient, with ability integrated out on a grid.

Ratings that share a rater, a severity and an item form a *cell*. Log-probabilities of each cell's categories are
tabulated over the grid once a call, so a rating costs one look-up. A *unit* is what is integrated as one: an examinee,
or one reading of a script whose ability is pinned (given as a parameter), for which only the halo is left to integrate.

The `natural` parameters, in logits, are laid out as: log spread, log halo, each cohort's mean, each cell's location
(severity plus difficulty, less a pinned ability), then a block of log slope and steps for each rater-item *pair*.
"""

import math
from typing import Any, NamedTuple

from raters.engine.kernel.compiling import Array, Positions, Singles, borrow, inner, unpacker
from raters.engine.kernel.lanes import WIDTH, divide, exp, largest, load, log, maximum, prefetch, repeat, store, total

LOG_SPREAD, LOG_HALO, COHORTS = 0, 1, 2

# Rows of scratch space, each as long as the grid. PADDED lies between rows of zeros; each reading has two at READINGS.
LOG_POSTERIOR, POSTERIOR, SHARE, TAPS, TAP_SLOPES, PADDED, READINGS = 0, 1, 2, 3, 4, 6, 8
# The chance that a halo has any size at all. It keeps flatly contradictory readings within single precision.
STRAY_HALO = 1e-14
# Rows of a table with more entries than this come from main memory, and are asked for some units ahead.
CACHED_ENTRIES, LOOK_AHEAD = 2**19, 12


class Layout(NamedTuple):
    grid: Singles  # evenly spaced abilities, in units of the spread; a multiple of WIDTH
    cohorts: int  # their priors are the table's first rows
    block: int  # length of a pair's block
    free_cells: int  # later cells and units belong to pinned scripts
    free_units: int
    has_halo: int
    most_readings: int
    cell_pair: Positions
    cell_row: Positions  # first table row of each cell, and the end of the last
    unit_cohort: Positions
    unit_reading: Positions  # first reading of each unit, and the end of the last
    reading_rating: Positions  # likewise, first rating of each reading
    rating_row: Positions


unpack_layout = unpacker(Layout)


@inner
def table_size(layout: Layout) -> int:
    return int(layout.cell_row[-1]) * len(layout.grid)


@inner
def work_size(layout: Layout) -> int:
    return (READINGS + 2 * layout.most_readings) * len(layout.grid)


@inner
def tabulate_prior(layout: Layout, table: Array, row: int, mean: float, sd: float) -> None:
    grid = layout.grid
    height = math.log((grid[-1] - grid[0]) / (len(grid) - 1) / (sd * math.sqrt(2 * math.pi)))
    for q in range(0, len(grid), WIDTH):
        distance = load(grid, q) - mean
        store(table, row * len(grid) + q, height - distance * distance * (0.5 / sd**2))


@inner
def tabulate(layout: Layout, natural: Array, table: Array) -> None:
    size = len(layout.grid)
    spread, halo = math.exp(natural[LOG_SPREAD]), math.exp(natural[LOG_HALO])
    for cohort in range(layout.cohorts):
        tabulate_prior(layout, table, cohort, natural[COHORTS + cohort] / spread, 1.0)
    locations = COHORTS + layout.cohorts
    for cell in range(len(layout.cell_pair)):
        block = locations + len(layout.cell_pair) + layout.cell_pair[cell] * layout.block
        slope = math.exp(natural[block])
        first, categories = layout.cell_row[cell] * size, layout.cell_row[cell + 1] - layout.cell_row[cell]
        stretch = slope * (spread if cell < layout.free_cells else halo)
        for q in range(0, size, WIDTH):
            gap = load(layout.grid, q) * stretch - slope * natural[locations + cell]
            logit = peak = repeat(0.0)
            store(table, first + q, logit)
            for k in range(1, categories):
                logit += gap - slope * natural[block + k]
                peak = maximum(peak, logit)
                store(table, first + k * size + q, logit)
            mass = repeat(0.0)
            for k in range(categories):
                mass += exp(load(table, first + k * size + q) - peak)
            log_mass = log(mass)
            for k in range(categories):
                store(table, first + k * size + q, load(table, first + k * size + q) - peak - log_mass)


@inner
def prepare_halo(layout: Layout, natural: Array, work: Array) -> int:
    """Writes the halo's normal weights on grid offsets, and their slopes in its log; returns how many matter."""
    grid, size = layout.grid, len(layout.grid)
    for q in range(0, READINGS * size, WIDTH):
        store(work, q, repeat(0.0))
    sd = math.exp(natural[LOG_HALO] - natural[LOG_SPREAD]) * (size - 1) / (grid[-1] - grid[0])
    reach = int(6 * sd) + 2 if 6 * sd < size - 2 else size
    mass, moment = 1.0, 0.0
    for offset in range(1, reach):
        square = (offset / sd) ** 2
        mass += 2 * math.exp(-square / 2)
        moment += 2 * math.exp(-square / 2) * square
    for offset in range(reach):
        square = (offset / sd) ** 2
        weight = math.exp(-square / 2) / mass if square < 80 else 0.0
        work[TAPS * size + offset] = weight
        work[TAP_SLOPES * size + offset] = weight * (square - moment / mass)
    return reach


@inner
def blurred(work: Array, size: int, taps: int, reach: int, q: int) -> Any:
    """The PADDED row convolved with a row of taps."""
    centre = PADDED * size + q
    value = load(work, centre) * work[taps * size]
    for offset in range(1, reach):
        value += (load(work, centre - offset) + load(work, centre + offset)) * work[taps * size + offset]
    return value


@inner
def add_ratings(layout: Layout, table: Array, first: int, last: int, q: int, value: Any) -> Any:
    for rating in range(first, last):
        value += load(table, layout.rating_row[rating] * len(layout.grid) + q)
    return value


@inner
def exponentiate(work: Array, size: int, source: int, target: int) -> tuple[float, float]:
    """Row `target` becomes exp(row `source` - its peak). Returns the peak and the new row's sum."""
    peaks = load(work, source * size)
    for q in range(WIDTH, size, WIDTH):
        peaks = maximum(peaks, load(work, source * size + q))
    peak, mass = largest(peaks), repeat(0.0)
    for q in range(0, size, WIDTH):
        value = exp(load(work, source * size + q) - peak)
        store(work, target * size + q, value)
        mass += value
    return peak, total(mass)


@inner
def is_blurred(layout: Layout, unit: int) -> bool:
    return layout.has_halo != 0 and unit < layout.free_units


@inner
def posterior(layout: Layout, table: Array, work: Array, reach: int, unit: int, prior: int) -> tuple[float, float]:
    """Fills POSTERIOR, which sums to `mass`. Returns (scale, mass); the unit's likelihood is exp(scale) · mass."""
    size, scale = len(layout.grid), 0.0
    first, last = layout.unit_reading[unit], layout.unit_reading[unit + 1]
    if is_blurred(layout, unit):
        for q in range(0, size, WIDTH):
            store(work, q, load(table, prior * size + q))
        for reading in range(first, last):
            scale += _add_blurred_reading(layout, table, work, reach, reading, READINGS + 2 * (reading - first))
    else:
        first, last = layout.reading_rating[first], layout.reading_rating[last]
        for q in range(0, size, WIDTH):
            store(work, q, add_ratings(layout, table, first, last, q, load(table, prior * size + q)))
    peak, mass = exponentiate(work, size, LOG_POSTERIOR, POSTERIOR)
    return scale + peak, mass


@inner
def _add_blurred_reading(layout: Layout, table: Array, work: Array, reach: int, reading: int, row: int) -> float:
    """Keeps the reading's likelihood in `row`, and in the next row with its halo integrated out."""
    size = len(layout.grid)
    first, last = layout.reading_rating[reading], layout.reading_rating[reading + 1]
    for q in range(0, size, WIDTH):
        store(work, row * size + q, add_ratings(layout, table, first, last, q, repeat(0.0)))
    peak, mass = exponentiate(work, size, row, PADDED)
    for q in range(0, size, WIDTH):
        value = blurred(work, size, TAPS, reach, q) + STRAY_HALO * mass
        store(work, row * size + q, load(work, PADDED * size + q))
        store(work, (row + 1) * size + q, value)
        store(work, q, load(work, q) + log(value))
    return peak


@inner
def share_with_halo(work: Array, size: int, reach: int, row: int, mass: float) -> float:
    """Fills SHARE with the posterior of ability plus one reading's halo. Returns the gradient in log halo."""
    strays = repeat(0.0)
    for q in range(0, size, WIDTH):
        ratio = divide(load(work, POSTERIOR * size + q), load(work, (row + 1) * size + q) * mass)
        store(work, PADDED * size + q, ratio)
        strays += ratio
    stray, gradient = STRAY_HALO * total(strays), repeat(0.0)
    for q in range(0, size, WIDTH):
        likelihood = load(work, row * size + q)
        store(work, SHARE * size + q, likelihood * (blurred(work, size, TAPS, reach, q) + stray))
        gradient += likelihood * blurred(work, size, TAP_SLOPES, reach, q)
    return float(total(gradient))


@inner
def _count(layout: Layout, counts: Array, first: int, last: int, q: int, share: Any) -> None:
    for rating in range(first, last):
        position = layout.rating_row[rating] * len(layout.grid) + q
        store(counts, position, load(counts, position) + share)


@inner
def _prefetch_unit(layout: Layout, table: Array, counts: Array, unit: int) -> None:
    size, first, last = len(layout.grid), layout.unit_reading[unit], layout.unit_reading[unit + 1]
    for rating in range(layout.reading_rating[first], layout.reading_rating[last]):
        for q in range(0, size, WIDTH):
            prefetch(table, layout.rating_row[rating] * size + q)
            prefetch(counts, layout.rating_row[rating] * size + q)


@inner
def log_likelihood(layout: Layout, natural: Array, gradient: Array, space: Array) -> float:
    """Adds the gradient to `gradient`. `space` has room for two tables and the scratch rows."""
    size, cells, space = len(layout.grid), table_size(layout), borrow(space)
    table, counts, work = space[:cells], space[cells : 2 * cells], space[2 * cells :]
    tabulate(layout, natural, table)
    reach = prepare_halo(layout, natural, work)
    for q in range(0, cells, WIDTH):
        store(counts, q, repeat(0.0))

    value, product, halo_gradient = 0.0, 1.0, 0.0
    for unit in range(len(layout.unit_cohort)):
        if cells > CACHED_ENTRIES and unit + LOOK_AHEAD < len(layout.unit_cohort):
            _prefetch_unit(layout, table, counts, unit + LOOK_AHEAD)
        prior = layout.unit_cohort[unit]
        scale, mass = posterior(layout, table, work, reach, unit, prior)
        value += scale
        product *= mass
        if product > 1e200:
            value, product = value + math.log(product), 1.0
        first, last = layout.unit_reading[unit], layout.unit_reading[unit + 1]
        for q in range(0, size, WIDTH):
            share = load(work, POSTERIOR * size + q) * (1 / mass)
            store(counts, prior * size + q, load(counts, prior * size + q) + share)
            if not is_blurred(layout, unit):
                _count(layout, counts, layout.reading_rating[first], layout.reading_rating[last], q, share)
        if is_blurred(layout, unit):
            for reading in range(first, last):
                halo_gradient += share_with_halo(work, size, reach, READINGS + 2 * (reading - first), mass)
                for q in range(0, size, WIDTH):
                    share = load(work, SHARE * size + q)
                    _count(layout, counts, layout.reading_rating[reading], layout.reading_rating[reading + 1], q, share)

    gradient[LOG_HALO] += halo_gradient
    gradient[LOG_SPREAD] -= halo_gradient
    _cohort_gradient(layout, natural, gradient, counts)
    for cell in range(len(layout.cell_pair)):
        _cell_gradient(layout, natural, gradient, table, counts, work, cell)
    return value + math.log(product)


@inner
def _cohort_gradient(layout: Layout, natural: Array, gradient: Array, counts: Array) -> None:
    size, spread = len(layout.grid), math.exp(natural[LOG_SPREAD])
    for cohort in range(layout.cohorts):
        mean, pulls = natural[COHORTS + cohort] / spread, repeat(0.0)
        for q in range(0, size, WIDTH):
            pulls += load(counts, cohort * size + q) * (load(layout.grid, q) - mean)
        gradient[COHORTS + cohort] += total(pulls) / spread
        gradient[LOG_SPREAD] -= total(pulls) * mean


@inner
def _cell_gradient(
    layout: Layout, natural: Array, gradient: Array, table: Array, counts: Array, work: Array, cell: int
) -> None:
    """A step's gradient is the posterior count of ratings that passed it, less the number expected to."""
    size, first, last = len(layout.grid), layout.cell_row[cell], layout.cell_row[cell + 1]
    location = COHORTS + layout.cohorts + cell
    block = COHORTS + layout.cohorts + len(layout.cell_pair) + layout.cell_pair[cell] * layout.block
    slope, tilt = math.exp(natural[block]), repeat(0.0)
    for q in range(0, size, WIDTH):
        ratings = repeat(0.0)
        for row in range(first, last):
            ratings += load(counts, row * size + q)
        store(work, POSTERIOR * size + q, ratings)
        store(work, SHARE * size + q, repeat(0.0))
    for row in range(last - 1, first, -1):
        surplus = repeat(0.0)
        for q in range(0, size, WIDTH):
            expected = load(work, POSTERIOR * size + q) * exp(load(table, row * size + q))
            passed = load(work, SHARE * size + q) + (load(counts, row * size + q) - expected)
            store(work, SHARE * size + q, passed)
            surplus += passed
            tilt += passed * load(layout.grid, q)
        pull = slope * total(surplus)
        gradient[block + row - first] -= pull
        gradient[location] -= pull
        gradient[block] -= pull * (natural[location] + natural[block + row - first])
    scale = LOG_SPREAD if cell < layout.free_cells else LOG_HALO
    pull = slope * math.exp(natural[scale]) * total(tilt)
    gradient[scale] += pull
    gradient[block] += pull
