"""The marginal likelihood of the ratings and its gradient, with ability integrated out on a grid.

As in Bock and Aitkin (1981), the gradient comes from the expected counts of each category at each point of the grid.

- A *cell* is the ratings that share a rater, a severity and an item. The log-probabilities of its categories are
  tabulated over the grid once a call, so a rating costs one look-up.
- A *pair* is a rater and an item. Its cells share a slope α and steps.
- A *cluster* is the ratings under one integral: an examinee's, or one reading of a script whose ability is an explicit
  parameter, where only the halo is left to integrate. Other readings are each convolved with the halo's density.

The likelihood's `arguments`, in logits, are laid out as: log spread, log halo, each cohort's mean, each cell's location
(severity plus difficulty, less any explicit ability), then a block of log slope and steps for each pair.
"""

import math
from typing import Any, NamedTuple

from raters.engine.kernel.compiling import Array, Positions, Singles, borrow, inner, unpacker
from raters.engine.kernel.simd import WIDTH, divide, exp, largest, load, log, maximum, prefetch, repeat, store, total

LOG_SPREAD, LOG_HALO, COHORTS = 0, 1, 2

# Rows of scratch space, each as long as the grid. PADDED lies between rows of zeros; each reading has two at READINGS.
LOG_POSTERIOR, POSTERIOR, SHARE, HALO_WEIGHTS, HALO_DERIVATIVES, PADDED, READINGS = 0, 1, 2, 3, 4, 6, 8
# The weight of a flat component in the halo's density. It keeps contradictory readings within single precision.
FLAT_WEIGHT = 1e-14
# Rows of a table with more entries than this come from main memory, and are prefetched some clusters ahead.
CACHED_ENTRIES, LOOK_AHEAD = 2**19, 12


class KernelLayout(NamedTuple):
    grid: Singles  # evenly spaced abilities, in units of the spread; a multiple of WIDTH
    cohorts: int  # their priors are the table's first rows
    block: int  # length of a pair's block
    marginal_cells: int  # later cells and clusters belong to scripts with explicit abilities
    marginal_clusters: int
    has_halo: int
    most_readings: int
    cell_pair: Positions
    cell_row: Positions  # first table row of each cell, and the end of the last
    cluster_cohort: Positions
    cluster_reading: Positions  # first reading of each cluster, and the end of the last
    reading_rating: Positions  # likewise, first rating of each reading
    rating_row: Positions


unpack_layout = unpacker(KernelLayout)


@inner
def table_size(layout: KernelLayout) -> int:
    return int(layout.cell_row[-1]) * len(layout.grid)


@inner
def work_size(layout: KernelLayout) -> int:
    return (READINGS + 2 * layout.most_readings) * len(layout.grid)


@inner
def tabulate_prior(layout: KernelLayout, table: Array, row: int, mean: float, sd: float) -> None:
    grid = layout.grid
    height = math.log((grid[-1] - grid[0]) / (len(grid) - 1) / (sd * math.sqrt(2 * math.pi)))
    for q in range(0, len(grid), WIDTH):
        distance = load(grid, q) - mean
        store(table, row * len(grid) + q, height - distance * distance * (0.5 / sd**2))


@inner
def tabulate(layout: KernelLayout, arguments: Array, table: Array) -> None:
    size = len(layout.grid)
    spread, halo = math.exp(arguments[LOG_SPREAD]), math.exp(arguments[LOG_HALO])
    for cohort in range(layout.cohorts):
        tabulate_prior(layout, table, cohort, arguments[COHORTS + cohort] / spread, 1.0)
    locations = COHORTS + layout.cohorts
    for cell in range(len(layout.cell_pair)):
        block = locations + len(layout.cell_pair) + layout.cell_pair[cell] * layout.block
        slope = math.exp(arguments[block])
        first, categories = layout.cell_row[cell] * size, layout.cell_row[cell + 1] - layout.cell_row[cell]
        gain = slope * (spread if cell < layout.marginal_cells else halo)
        for q in range(0, size, WIDTH):
            gap = load(layout.grid, q) * gain - slope * arguments[locations + cell]
            logit = peak = repeat(0.0)
            store(table, first + q, logit)
            for k in range(1, categories):
                logit += gap - slope * arguments[block + k]
                peak = maximum(peak, logit)
                store(table, first + k * size + q, logit)
            mass = repeat(0.0)
            for k in range(categories):
                mass += exp(load(table, first + k * size + q) - peak)
            log_mass = log(mass)
            for k in range(categories):
                store(table, first + k * size + q, load(table, first + k * size + q) - peak - log_mass)


@inner
def prepare_halo(layout: KernelLayout, arguments: Array, work: Array) -> int:
    """Writes the halo's normal weights on grid offsets, and their derivatives in log halo; returns how many matter."""
    grid, size = layout.grid, len(layout.grid)
    for q in range(0, READINGS * size, WIDTH):
        store(work, q, repeat(0.0))
    sd = math.exp(arguments[LOG_HALO] - arguments[LOG_SPREAD]) * (size - 1) / (grid[-1] - grid[0])
    width = int(6 * sd) + 2 if 6 * sd < size - 2 else size
    mass, moment = 1.0, 0.0
    for lag in range(1, width):
        square = (lag / sd) ** 2
        mass += 2 * math.exp(-square / 2)
        moment += 2 * math.exp(-square / 2) * square
    for lag in range(width):
        square = (lag / sd) ** 2
        weight = math.exp(-square / 2) / mass if square < 80 else 0.0
        work[HALO_WEIGHTS * size + lag] = weight
        work[HALO_DERIVATIVES * size + lag] = weight * (square - moment / mass)
    return width


@inner
def convolved(work: Array, size: int, weights: int, width: int, q: int) -> Any:
    """The PADDED row convolved with a row of weights."""
    centre = PADDED * size + q
    value = load(work, centre) * work[weights * size]
    for lag in range(1, width):
        value += (load(work, centre - lag) + load(work, centre + lag)) * work[weights * size + lag]
    return value


@inner
def add_ratings(layout: KernelLayout, table: Array, first: int, last: int, q: int, value: Any) -> Any:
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
def is_convolved(layout: KernelLayout, cluster: int) -> bool:
    return layout.has_halo != 0 and cluster < layout.marginal_clusters


@inner
def posterior(
    layout: KernelLayout, table: Array, work: Array, width: int, cluster: int, prior: int
) -> tuple[float, float]:
    """Fills POSTERIOR, which sums to `mass`. Returns (offset, mass): the likelihood is exp(offset) · mass."""
    size, offset = len(layout.grid), 0.0
    first, last = layout.cluster_reading[cluster], layout.cluster_reading[cluster + 1]
    if is_convolved(layout, cluster):
        for q in range(0, size, WIDTH):
            store(work, q, load(table, prior * size + q))
        for reading in range(first, last):
            offset += _add_convolved_reading(layout, table, work, width, reading, READINGS + 2 * (reading - first))
    else:
        first, last = layout.reading_rating[first], layout.reading_rating[last]
        for q in range(0, size, WIDTH):
            store(work, q, add_ratings(layout, table, first, last, q, load(table, prior * size + q)))
    peak, mass = exponentiate(work, size, LOG_POSTERIOR, POSTERIOR)
    return offset + peak, mass


@inner
def _add_convolved_reading(
    layout: KernelLayout, table: Array, work: Array, width: int, reading: int, row: int
) -> float:
    """Keeps the reading's likelihood in `row`, and in the next row with its halo integrated out."""
    size = len(layout.grid)
    first, last = layout.reading_rating[reading], layout.reading_rating[reading + 1]
    for q in range(0, size, WIDTH):
        store(work, row * size + q, add_ratings(layout, table, first, last, q, repeat(0.0)))
    peak, mass = exponentiate(work, size, row, PADDED)
    for q in range(0, size, WIDTH):
        value = convolved(work, size, HALO_WEIGHTS, width, q) + FLAT_WEIGHT * mass
        store(work, row * size + q, load(work, PADDED * size + q))
        store(work, (row + 1) * size + q, value)
        store(work, q, load(work, q) + log(value))
    return peak


@inner
def share_with_halo(work: Array, size: int, width: int, row: int, mass: float) -> float:
    """Fills SHARE with the posterior of ability plus one reading's halo. Returns the gradient in log halo."""
    ratios = repeat(0.0)
    for q in range(0, size, WIDTH):
        ratio = divide(load(work, POSTERIOR * size + q), load(work, (row + 1) * size + q) * mass)
        store(work, PADDED * size + q, ratio)
        ratios += ratio
    flat, gradient = FLAT_WEIGHT * total(ratios), repeat(0.0)
    for q in range(0, size, WIDTH):
        likelihood = load(work, row * size + q)
        store(work, SHARE * size + q, likelihood * (convolved(work, size, HALO_WEIGHTS, width, q) + flat))
        gradient += likelihood * convolved(work, size, HALO_DERIVATIVES, width, q)
    return float(total(gradient))


@inner
def _count(layout: KernelLayout, counts: Array, first: int, last: int, q: int, share: Any) -> None:
    for rating in range(first, last):
        position = layout.rating_row[rating] * len(layout.grid) + q
        store(counts, position, load(counts, position) + share)


@inner
def _prefetch_cluster(layout: KernelLayout, table: Array, counts: Array, cluster: int) -> None:
    size, first, last = len(layout.grid), layout.cluster_reading[cluster], layout.cluster_reading[cluster + 1]
    for rating in range(layout.reading_rating[first], layout.reading_rating[last]):
        for q in range(0, size, WIDTH):
            prefetch(table, layout.rating_row[rating] * size + q)
            prefetch(counts, layout.rating_row[rating] * size + q)


@inner
def log_likelihood(layout: KernelLayout, arguments: Array, gradient: Array, workspace: Array) -> float:
    """Adds the gradient to `gradient`. `workspace` has room for two tables and the scratch rows."""
    size, cells, workspace = len(layout.grid), table_size(layout), borrow(workspace)
    table, counts, work = workspace[:cells], workspace[cells : 2 * cells], workspace[2 * cells :]
    tabulate(layout, arguments, table)
    width = prepare_halo(layout, arguments, work)
    for q in range(0, cells, WIDTH):
        store(counts, q, repeat(0.0))

    value, product, halo_gradient = 0.0, 1.0, 0.0
    for cluster in range(len(layout.cluster_cohort)):
        if cells > CACHED_ENTRIES and cluster + LOOK_AHEAD < len(layout.cluster_cohort):
            _prefetch_cluster(layout, table, counts, cluster + LOOK_AHEAD)
        prior = layout.cluster_cohort[cluster]
        offset, mass = posterior(layout, table, work, width, cluster, prior)
        value += offset
        product *= mass
        if product > 1e200:
            value, product = value + math.log(product), 1.0
        first, last = layout.cluster_reading[cluster], layout.cluster_reading[cluster + 1]
        for q in range(0, size, WIDTH):
            share = load(work, POSTERIOR * size + q) * (1 / mass)
            store(counts, prior * size + q, load(counts, prior * size + q) + share)
            if not is_convolved(layout, cluster):
                _count(layout, counts, layout.reading_rating[first], layout.reading_rating[last], q, share)
        if is_convolved(layout, cluster):
            for reading in range(first, last):
                halo_gradient += share_with_halo(work, size, width, READINGS + 2 * (reading - first), mass)
                for q in range(0, size, WIDTH):
                    share = load(work, SHARE * size + q)
                    _count(layout, counts, layout.reading_rating[reading], layout.reading_rating[reading + 1], q, share)

    gradient[LOG_HALO] += halo_gradient
    gradient[LOG_SPREAD] -= halo_gradient
    _cohort_gradient(layout, arguments, gradient, counts)
    for cell in range(len(layout.cell_pair)):
        _cell_gradient(layout, arguments, gradient, table, counts, work, cell)
    return value + math.log(product)


@inner
def _cohort_gradient(layout: KernelLayout, arguments: Array, gradient: Array, counts: Array) -> None:
    size, spread = len(layout.grid), math.exp(arguments[LOG_SPREAD])
    for cohort in range(layout.cohorts):
        mean, deviations = arguments[COHORTS + cohort] / spread, repeat(0.0)
        for q in range(0, size, WIDTH):
            deviations += load(counts, cohort * size + q) * (load(layout.grid, q) - mean)
        gradient[COHORTS + cohort] += total(deviations) / spread
        gradient[LOG_SPREAD] -= total(deviations) * mean


@inner
def _cell_gradient(
    layout: KernelLayout, arguments: Array, gradient: Array, table: Array, counts: Array, work: Array, cell: int
) -> None:
    """A step's gradient is the posterior count of ratings that passed it, less the number expected to."""
    size, first, last = len(layout.grid), layout.cell_row[cell], layout.cell_row[cell + 1]
    location = COHORTS + layout.cohorts + cell
    block = COHORTS + layout.cohorts + len(layout.cell_pair) + layout.cell_pair[cell] * layout.block
    slope, moment = math.exp(arguments[block]), repeat(0.0)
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
            moment += passed * load(layout.grid, q)
        derivative = slope * total(surplus)
        gradient[block + row - first] -= derivative
        gradient[location] -= derivative
        gradient[block] -= derivative * (arguments[location] + arguments[block + row - first])
    log_sd = LOG_SPREAD if cell < layout.marginal_cells else LOG_HALO
    derivative = slope * math.exp(arguments[log_sd]) * total(moment)
    gradient[log_sd] += derivative
    gradient[block] += derivative
