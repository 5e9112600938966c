"""Roughly how much the ratings say about each parameter. That sets the grid and the likelihood's normal stand-ins."""

import numpy as np

from raters.engine.cells import Natural
from raters.engine.inputs import Floats
from raters.engine.kernel.density import hand_back_precision
from raters.engine.kernel.lanes import WIDTH
from raters.engine.posterior import Posterior
from raters.engine.results import category_probabilities

# A sum over points 1.3 posterior SDs apart misses a normal integral by 2 exp(-2π² / 1.3²) = 2e-5 at most.
SPACING = 1.3
REACH = 5.0  # prior SDs
MOST_POINTS = 1024
PROBE = 0.02  # logits

_ABILITIES = np.linspace(-2.4, 2.4, 7)
_WEIGHTS = np.exp(-(_ABILITIES**2) / 2) / np.exp(-(_ABILITIES**2) / 2).sum()


def refresh(posterior: Posterior, values: Floats, *, probe: bool) -> None:
    """Suits the grid and the stand-ins to these values. Probed precisions are kept unless `probe` is set."""
    network, nodes = posterior.network, posterior.nodes(values)
    natural = posterior.natural(nodes)
    location, slope, steps = _cell_information(posterior, natural)
    posterior.use_grid(_grid(posterior, nodes, location.max(axis=1)))

    precision = _node_precision(posterior, natural, location @ _WEIGHTS, slope, steps)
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


def _cell_information(posterior: Posterior, natural: Natural) -> tuple[Floats, Floats, Floats]:
    """In one rating of each cell, were ability known: on its location (by ability), log slope and step coordinates."""
    cells, layout = posterior.cells, posterior.cells.layout
    pair, pinned = layout.cell_pair, np.arange(len(layout.cell_pair)) >= layout.free_cells
    mean, sd = posterior.population(natural)
    gap = np.where(pinned[:, None], natural.halo * _ABILITIES, mean + sd * _ABILITIES) - natural.location[:, None]
    slope, category = np.exp(natural.log_slope)[pair, None], np.arange(layout.block)
    steps = np.where(category[1:] < np.diff(layout.cell_row)[:, None], natural.steps[pair], np.nan)
    chances = category_probabilities(gap, slope, steps[:, None, :])

    location = slope**2 * (chances @ category**2 - (chances @ category) ** 2)
    logs = np.log(chances + 1e-300)
    log_slope = ((chances * logs**2).sum(axis=2) - (chances * logs).sum(axis=2) ** 2) @ _WEIGHTS
    passed = posterior.parameters.step_basis.cumsum(axis=1)[cells.pair_item[pair]]
    coordinates = slope**2 * (_WEIGHTS @ (chances[..., 1:] @ passed**2 - (chances[..., 1:] @ passed) ** 2))
    return location, log_slope, coordinates


def _reading_information(posterior: Posterior, halo: float, location: Floats) -> tuple[Floats, Floats, Floats]:
    """On ability: each reading's without and with its halo, and each unit's."""
    layout = posterior.cells.layout
    plain = np.add.reduceat(location[posterior.cells.rating_cell], layout.reading_rating[:-1])
    blurred = plain / (1 + halo**2 * plain)
    return plain, blurred, np.add.reduceat(blurred, layout.unit_reading[:-1])


def _grid(posterior: Posterior, nodes: Floats, peak_information: Floats) -> Floats:
    natural, free_units = posterior.natural(nodes), posterior.cells.layout.free_units
    reading, _, unit = _reading_information(posterior, natural.halo, peak_information)
    sharpest = max(reading.max(), unit[:free_units].max(initial=0))
    spacing = SPACING / np.sqrt(1 + max(natural.spread, natural.halo) ** 2 * sharpest)

    mean, variance = posterior.abilities(nodes)
    mean, margin = mean[~posterior.design.pinned], 3.5 * np.sqrt(variance[~posterior.design.pinned]) + 2 * natural.halo
    reach = REACH * np.hypot(natural.spread, natural.halo)
    lowest = (mean - margin).min(initial=natural.cohort_mean.min() - reach + natural.spread / 2) / natural.spread - 0.5
    highest = (mean + margin).max(initial=natural.cohort_mean.max() + reach - natural.spread / 2) / natural.spread + 0.5
    return np.linspace(lowest, highest, min(MOST_POINTS, WIDTH * int(np.ceil((highest - lowest) / spacing / WIDTH))))


def _node_precision(posterior: Posterior, natural: Natural, location: Floats, slope: Floats, steps: Floats) -> Floats:
    """Discounts each cell's information for what is not known about abilities, and hands it back to every node."""
    cells, layout = posterior.cells, posterior.cells.layout
    plain, blurred, unit = _reading_information(posterior, natural.halo, location)
    others = unit.repeat(np.diff(layout.unit_reading)) - blurred
    unknown = np.full(len(plain), natural.halo**2)
    free_readings = layout.unit_reading[layout.free_units]
    unknown[:free_readings] += 1 / (natural.spread**-2 + others[:free_readings])

    def by_cell(reading_values: Floats) -> Floats:
        return np.bincount(cells.rating_cell, reading_values.repeat(np.diff(layout.reading_rating)))

    kept = 1 / (1 + plain * unknown)
    effective_ratings = np.bincount(cells.rating_cell) - location * by_cell(unknown * kept)
    precision = np.zeros(posterior.graph.size)
    view = posterior.natural(precision)
    view.location[:] = location * by_cell(kept)
    view.log_slope[:] = np.bincount(layout.cell_pair, slope * effective_ratings)
    view.cohort_mean[:] = np.bincount(layout.unit_cohort, unit / (1 + natural.spread**2 * unit), layout.cohorts)
    np.add.at(precision, cells.pair_steps[layout.cell_pair], steps * effective_ratings[:, None])
    hand_back_precision(posterior.address, precision)
    return np.maximum(precision, 1e-6)
