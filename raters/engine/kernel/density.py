"""The log posterior density and its gradient, in coordinates where the posterior is close to a standard normal.

Every prior is normal around a parent node: a severity around the one before, a rater's steps around the panel's.
The priors thus form a forest. Give each free node a normal stand-in for its likelihood (a `precision` and a `pull`,
which is precision times mean), and one sweep to the roots and one back turn standard normal coordinates into the
stand-in's exact posterior, whatever the priors' scales are. That removes the funnels of a hierarchical model. The
stand-ins only choose coordinates: the density is the model's own, Jacobian included.
"""

import math
from typing import NamedTuple

import numpy as np
from numba import types

from raters.engine.kernel.compiling import (
    ADDRESS,
    DOUBLES,
    SINGLES,
    Array,
    Doubles,
    Positions,
    Singles,
    entry,
    inner,
    unpacker,
)
from raters.engine.kernel.lanes import WIDTH
from raters.engine.kernel.likelihood import log_likelihood, table_size, unpack_layout, work_size

SCALE_LEVELS = 3  # a prior's log SD may depend on a scale of its family, of its rater and of its own
MATRIX = types.float64[:, ::1]


class Network(NamedTuple):
    """Nodes are constant, free, or a weighted sum of earlier nodes. The likelihood reads those from `natural` on."""

    layout: int  # address of the likelihood's Layout
    constants: Doubles  # by node; 0 unless constant
    natural: int
    free: Positions
    parent: Positions  # by free node, as a position in `free`; len(free) for a root
    root_mean: Doubles  # by free node; 0 unless a root
    sums: Positions  # nodes that are sums
    sum_start: Positions
    term_node: Positions
    term_weight: Doubles
    held: Positions  # means that centring hides from the likelihood, which a penalty holds near 0
    held_precision: Doubles
    capped: Positions  # nodes whose prior falls away above a ceiling, as a normal density of that precision does
    ceiling: Doubles
    ceiling_precision: Doubles
    tilt: Doubles  # by free node: a slope that the quick tier adds to the log-likelihood
    log_sd: Doubles  # by free node: of its prior, when all scales are 0
    scales: int
    scale_index: Positions  # (free nodes, SCALE_LEVELS)
    scale_weight: Doubles
    precision: Doubles
    pull: Doubles
    directions: Singles  # (count, free nodes), orthonormal
    stretches: Doubles  # coordinates are stretched by 1 + this along each direction


unpack_network = unpacker(Network)

# Rows of a sweep, by free node. The last column stands for the roots' parent.
SD, PRECISION, PULL, SHRINK, COORDINATE, INNOVATION, VALUE, D_VALUE, D_PRECISION, D_PULL, D_SHRINK, D_SD = range(12)
SWEEP_ROWS = 12


@entry(DOUBLES(ADDRESS, DOUBLES))
def all_nodes(address: int, values: Array) -> Array:
    network = unpack_network(address)
    nodes = network.constants.copy()
    for i in range(len(network.free)):
        nodes[network.free[i]] = values[i]
    for row in range(len(network.sums)):
        value = 0.0
        for term in range(network.sum_start[row], network.sum_start[row + 1]):
            value += network.term_weight[term] * nodes[network.term_node[term]]
        nodes[network.sums[row]] = value
    return nodes


@inner
def _hand_back(network: Network, amounts: Array, squared: bool) -> None:
    for row in range(len(network.sums) - 1, -1, -1):
        amount = amounts[network.sums[row]]
        for term in range(network.sum_start[row], network.sum_start[row + 1]):
            weight = network.term_weight[term]
            amounts[network.term_node[term]] += amount * (weight * weight if squared else weight)


@entry(types.float64(ADDRESS, DOUBLES, DOUBLES, SINGLES))
def likelihood_at(address: int, values: Array, gradient: Array, space: Array) -> float:
    """The log-likelihood and its gradient in the free nodes' values."""
    network = unpack_network(address)
    nodes, slopes = all_nodes(address, values), np.zeros(len(network.constants))
    value = log_likelihood(unpack_layout(network.layout), nodes[network.natural :], slopes[network.natural :], space)
    for i in range(len(network.held)):
        value -= 0.5 * network.held_precision[i] * nodes[network.held[i]] ** 2
        slopes[network.held[i]] -= network.held_precision[i] * nodes[network.held[i]]
    for i in range(len(network.capped)):
        excess = max(nodes[network.capped[i]] - network.ceiling[i], 0.0)
        value -= 0.5 * network.ceiling_precision[i] * excess**2
        slopes[network.capped[i]] -= network.ceiling_precision[i] * excess
    _hand_back(network, slopes, False)
    for i in range(len(network.free)):
        value += network.tilt[i] * values[i]
        gradient[i] = slopes[network.free[i]] + network.tilt[i]
    return value


@inner
def _stretch(network: Network, vector: Array) -> None:
    size = len(network.free)
    for direction in range(len(network.stretches)):
        along, length = network.directions[direction * size : (direction + 1) * size], 0.0
        for i in range(size):
            length += along[i] * vector[i]
        length *= network.stretches[direction]
        for i in range(size):
            vector[i] += length * along[i]


@inner
def _sweep_up(network: Network, scales: Array, sweep: Array) -> None:
    size = len(network.free)
    for i in range(size):
        log_sd = network.log_sd[i]
        if network.scales:
            for term in range(i * SCALE_LEVELS, (i + 1) * SCALE_LEVELS):
                log_sd += network.scale_weight[term] * scales[network.scale_index[term]]
        sweep[SD, i], sweep[PRECISION, i], sweep[PULL, i] = math.exp(log_sd), network.precision[i], network.pull[i]
    for i in range(size - 1, -1, -1):
        sweep[SHRINK, i] = shrink = 1 / (1 + sweep[SD, i] ** 2 * sweep[PRECISION, i])
        sweep[PRECISION, network.parent[i]] += shrink * sweep[PRECISION, i]
        sweep[PULL, network.parent[i]] += shrink * sweep[PULL, i]


@inner
def _sweep(network: Network, position: Array, sweep: Array) -> float:
    """Turns a position (scales, then coordinates) into the free nodes' values. Returns log prior + log Jacobian."""
    size = len(network.free)
    _sweep_up(network, position, sweep)
    for i in range(size):
        sweep[COORDINATE, i] = position[network.scales + i]
    _stretch(network, sweep[COORDINATE])
    value, product = 0.0, 1.0
    for i in range(size):
        sd, shrink, mean = sweep[SD, i], sweep[SHRINK, i], sweep[VALUE, network.parent[i]] + network.root_mean[i]
        innovation = sd * shrink * (sweep[PULL, i] - sweep[PRECISION, i] * mean) + sweep[COORDINATE, i] * math.sqrt(
            shrink
        )
        sweep[INNOVATION, i], sweep[VALUE, i] = innovation, mean + sd * innovation
        value -= 0.5 * innovation**2
        product *= shrink
        if product < 1e-200:
            value, product = value + 0.5 * math.log(product), 1.0
    return value + 0.5 * math.log(product)


@inner
def _sweep_gradient(network: Network, sweep: Array, gradient: Array) -> None:
    """`_sweep` in reverse, from the likelihood's gradient in D_VALUE."""
    size = len(network.free)
    for i in range(size - 1, -1, -1):
        sd, shrink, mean = sweep[SD, i], sweep[SHRINK, i], sweep[VALUE, network.parent[i]] + network.root_mean[i]
        residual, root = sweep[PULL, i] - sweep[PRECISION, i] * mean, math.sqrt(shrink)
        d_innovation = sweep[D_VALUE, i] * sd - sweep[INNOVATION, i]
        d_residual = d_innovation * sd * shrink
        gradient[network.scales + i] = d_innovation * root
        sweep[D_VALUE, network.parent[i]] += sweep[D_VALUE, i] - d_residual * sweep[PRECISION, i]
        sweep[D_SD, i] = sweep[D_VALUE, i] * sweep[INNOVATION, i] + d_innovation * shrink * residual
        sweep[D_SHRINK, i] = (
            d_innovation * sd * residual + 0.5 * (d_innovation * sweep[COORDINATE, i] * root + 1) / shrink
        )
        sweep[D_PULL, i], sweep[D_PRECISION, i] = d_residual, -d_residual * mean
    _stretch(network, gradient[network.scales :])
    for scale in range(network.scales):
        gradient[scale] = 0.0
    for i in range(size if network.scales else 0):
        sd, shrink, parent = sweep[SD, i], sweep[SHRINK, i], network.parent[i]
        d_shrink = sweep[D_SHRINK, i] + sweep[D_PRECISION, parent] * sweep[PRECISION, i]
        d_shrink = (d_shrink + sweep[D_PULL, parent] * sweep[PULL, i]) * (sd * shrink) ** 2
        sweep[D_PRECISION, i] += sweep[D_PRECISION, parent] * shrink - d_shrink
        sweep[D_PULL, i] += sweep[D_PULL, parent] * shrink
        d_log_sd = sweep[D_SD, i] * sd - 2 * d_shrink * sweep[PRECISION, i]
        for term in range(i * SCALE_LEVELS, (i + 1) * SCALE_LEVELS):
            gradient[network.scale_index[term]] += network.scale_weight[term] * d_log_sd


@entry(types.float64(ADDRESS, DOUBLES, DOUBLES, SINGLES))
def density_at(address: int, position: Array, gradient: Array, space: Array) -> float:
    """The log density of the ratings and the coordinates, given the scales, and its gradient in both."""
    network = unpack_network(address)
    sweep = np.zeros((SWEEP_ROWS, len(network.free) + 1))
    value = _sweep(network, position, sweep) + likelihood_at(address, sweep[VALUE], sweep[D_VALUE], space)
    _sweep_gradient(network, sweep, gradient)
    return value


@entry(SINGLES(ADDRESS))
def new_space(address: int) -> Array:
    """Room for the likelihood of a Layout, starting on a cache line."""
    layout = unpack_layout(address)
    space = np.empty(2 * table_size(layout) + work_size(layout) + WIDTH, np.float32)
    return space[-(np.int64(space.ctypes.data) // 4) % WIDTH :]


@entry(MATRIX(ADDRESS, DOUBLES))
def swept(address: int, position: Array) -> Array:
    network = unpack_network(address)
    sweep = np.zeros((SWEEP_ROWS, len(network.free) + 1))
    _sweep(network, position, sweep)
    return sweep


@entry(types.void(ADDRESS, DOUBLES, DOUBLES))
def cavities(address: int, precision: Array, pull: Array) -> None:
    """What the stand-ins and all other priors say about each free node's distance from its parent."""
    network = unpack_network(address)
    sweep = swept(address, np.zeros(len(network.free)))
    variance = np.zeros(len(network.free) + 1)
    for i in range(len(network.free)):
        parent, shrink = network.parent[i], sweep[SHRINK, i]
        variance[i] = shrink * (shrink * variance[parent] + sweep[SD, i] ** 2)
        widening = 1 / max(1 - variance[parent] * shrink * sweep[PRECISION, i], 1e-12)
        mean = (sweep[VALUE, parent] + network.root_mean[i] - variance[parent] * shrink * sweep[PULL, i]) * widening
        damping = 1 / (1 + sweep[PRECISION, i] * variance[parent] * widening)
        precision[i], pull[i] = sweep[PRECISION, i] * damping, (sweep[PULL, i] - sweep[PRECISION, i] * mean) * damping


@entry(types.void(ADDRESS, DOUBLES))
def hand_back_precision(address: int, precision: Array) -> None:
    """Adds the precision of each sum to its terms, as if sums were independent."""
    _hand_back(unpack_network(address), precision, True)
