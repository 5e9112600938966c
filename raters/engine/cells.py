"""Arranges ratings and parameters as the likelihood kernel reads them (see `kernel.likelihood` for the terms)."""

from dataclasses import dataclass

import numpy as np

from raters.engine.design import Design, combined, groups
from raters.engine.graph import ZERO, Graph
from raters.engine.inputs import Floats, Indices
from raters.engine.kernel.likelihood import COHORTS, LOG_HALO, LOG_SPREAD, Layout
from raters.engine.models import Parameters


class Natural:
    """Named views into one vector of natural parameters."""

    def __init__(self, vector: Floats, layout: Layout) -> None:
        self.vector = vector
        locations = COHORTS + layout.cohorts
        blocks = locations + len(layout.cell_pair)
        self.spread, self.halo = float(np.exp(vector[LOG_SPREAD])), float(np.exp(vector[LOG_HALO]))
        self.cohort_mean = vector[COHORTS:locations]  # the last, 0, is for the units of pinned scripts
        self.location = vector[locations:blocks]
        self.log_slope = vector[blocks :: layout.block]
        self.steps = vector[blocks:].reshape(-1, layout.block)[:, 1:]


@dataclass(frozen=True, kw_only=True)
class Cells:
    layout: Layout  # with no grid yet
    natural: int  # the first node of the natural parameters
    order: Indices  # the ratings, as the kernel meets them
    rating_cell: Indices  # in that order
    unit_examinee: Indices
    cell_visit: Indices
    pair_rater: Indices
    pair_item: Indices
    pair_steps: Indices  # nodes: (pairs, coordinates)


def arrange(graph: Graph, design: Design, parameters: Parameters) -> Cells:
    """Completes the graph with the natural parameters."""
    ratings = design.ratings
    order, unit_start, reading_start = _walk_order(design)
    examinee, visit, item = ratings.examinee[order], design.visit[order], ratings.item[order]
    ability = parameters.ability[examinee]

    # Cells that are used at the same time lie together, so that the table's live part stays in the cache.
    _, first_visit, visit_node = np.unique(parameters.severity, return_index=True, return_inverse=True)
    place = np.argsort(np.argsort(design.visit_slot[first_visit], kind="stable"))[visit_node]
    cell, example = groups(ability, place[visit], item)
    cell_visit, cell_item = visit[example], item[example]
    cell_pair, example_cell = groups(design.visit_rater[cell_visit], cell_item)
    pair_rater, pair_item = design.visit_rater[cell_visit[example_cell]], cell_item[example_cell]

    rater_steps = parameters.rater_steps[pair_rater, parameters.item_scale[pair_item]]
    pair_steps = graph.add(rater_steps, parameters.item_steps[pair_item])
    natural = graph.size
    graph.add(np.hstack([parameters.log_spread, parameters.log_halo, parameters.cohorts.mean, ZERO]))
    graph.add(parameters.severity[cell_visit], parameters.difficulty[cell_item], ability[example], weights=[1, 1, -1])
    block = _add_blocks(graph, parameters, pair_rater, pair_item, pair_steps)

    cohorts = len(parameters.cohorts.mean) + 1
    cell_row = cohorts + np.append(0, np.array([len(scale) for scale in ratings.scales])[cell_item].cumsum())
    unit_examinee = examinee[reading_start[unit_start[:-1]]]
    layout = Layout(
        grid=np.empty(0),
        cohorts=cohorts,
        block=block,
        free_cells=int((ability[example] == ZERO).sum()),
        free_units=int((~design.pinned).sum()),
        has_halo=int(design.has_halo),
        most_readings=int(np.diff(unit_start).max()),
        cell_pair=cell_pair.astype(np.int32),
        cell_row=cell_row.astype(np.int32),
        unit_cohort=np.where(design.pinned, cohorts - 1, parameters.cohorts.of_examinee)[unit_examinee].astype(
            np.int32
        ),
        unit_reading=unit_start.astype(np.int32),
        reading_rating=reading_start.astype(np.int32),
        rating_row=(cell_row[cell] + ratings.category[order]).astype(np.int32),
    )
    return Cells(
        layout=layout,
        natural=natural,
        order=order,
        rating_cell=cell.astype(np.int32),
        unit_examinee=unit_examinee,
        cell_visit=cell_visit,
        pair_rater=pair_rater,
        pair_item=pair_item,
        pair_steps=pair_steps,
    )


def _walk_order(design: Design) -> tuple[Indices, Indices, Indices]:
    """The ratings by unit and reading, with each unit's first reading and each reading's first rating."""
    examinee = design.ratings.examinee
    # Examinees of one period and one rater come together, for the cache's sake.
    a_rater = np.zeros(len(design.pinned), dtype=design.ratings.rater.dtype)
    np.maximum.at(a_rater, examinee, design.ratings.rater)
    key = combined(design.pinned.astype(np.int64), design.first_period, a_rater)
    place = np.argsort(np.argsort(key, kind="stable"))
    order = np.argsort(combined(place[examinee], design.reading), kind="stable")
    reading_start = np.flatnonzero(np.diff(design.reading[order], prepend=-1))
    reading_examinee = examinee[order[reading_start]].astype(np.int64)
    unit_start = np.flatnonzero((np.diff(reading_examinee, prepend=-1) != 0) | design.pinned[reading_examinee])
    return order, np.append(unit_start, len(reading_start)), np.append(reading_start, len(order))


def _add_blocks(graph: Graph, parameters: Parameters, rater: Indices, item: Indices, steps: Indices) -> int:
    """Each pair's log slope and steps, side by side. Returns how many those are."""
    basis = parameters.step_basis[item]
    terms = np.column_stack([parameters.log_consistency[rater], steps])
    weights = np.zeros((len(rater), 1 + basis.shape[1], terms.shape[1]))
    weights[:, 0, 0], weights[:, 1:, 1:] = 1, basis
    return int(graph.weighted(terms[:, None, :], weights).shape[1])
