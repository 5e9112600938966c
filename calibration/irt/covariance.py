"""Standard errors from the observed information of all parameters together (Louis 1982).

Observed information is the complete-data information less, for each examinee, the posterior
covariance of their score function. That function is smooth in θ, so its covariance is carried by
its projections on the first few polynomials orthogonal under the posterior: four or eight outer
products an examinee, instead of one for every grid point.
"""

import numpy as np
from scipy.linalg import lapack

from calibration.irt.arrays import Floats, Integers
from calibration.irt.blocks import Block
from calibration.irt.likelihood import Evaluation

SHORT_TEST = 25
# The joint matrix of this many parameters takes 0.9 GB. Larger problems are split into parts.
LARGEST_MATRIX = 15_500


def unit_covariances(point: Evaluation) -> Floats:
    """Each unit's part of the inverse information: (units, parameters, parameters).

    Fixed parameters have 0. All is NaN where the point is no strict maximum.
    """
    free = point.model.free
    # In coordinates where complete information is 1, single precision is ample.
    whitening = np.linalg.inv(np.linalg.cholesky(point.complete_information)) * free[:, None, :]
    curvature = whitening @ _complete_curvature(point) @ whitening.mT
    derivatives = np.einsum("upr,rsuq->psuq", whitening, point.derivatives).astype(np.float32)
    derivatives[np.abs(derivatives) < 1e-12] = 0

    covariance = np.zeros_like(curvature)
    units = np.flatnonzero(free.any(axis=1))
    parts = -(-len(units) * free.shape[1] // LARGEST_MATRIX)
    for part in np.array_split(units, parts) if parts else []:
        own = curvature[part] + ~free[part, :, None] * np.eye(free.shape[1])
        covariance[part] = _inverse_blocks(_information(point, part, own, derivatives), len(part))
    return np.asarray(whitening.mT @ covariance @ whitening)


def _complete_curvature(point: Evaluation, step: float = 1e-4) -> Floats:
    """Minus the Hessian with the counts held still. Units do not interact, so all move at once."""
    columns = []
    for nudge in step * np.eye(point.values.shape[1]):
        below, above = (
            point.model.at(point.values + sign * nudge * point.model.free).gradient_given(point.counts)
            for sign in (-1, 1)
        )
        columns.append((below - above) / (2 * step))
    return np.stack(columns, axis=2) + 1e-7 * np.eye(len(columns))


def _information(point: Evaluation, units: Integers, own: Floats, derivatives: Floats) -> Floats:
    """The lower triangle of the observed information of these units, in unit order."""
    width = len(derivatives)
    matrix = np.zeros((len(units) * width,) * 2, np.float32)
    each = np.arange(len(units))
    matrix.reshape(len(units), width, len(units), width)[each, :, each, :] = own
    position = np.full(len(point.values), -1, np.int32)
    position[units] = each
    for block, posterior, _ in point.posteriors():
        if (position[block.units] < 0).all():
            continue
        degree = 8 if len(block.cells) < SHORT_TEST * len(block.examinees) else 4
        weights = _polynomial_weights(posterior, point.model.grid, degree)
        subtract = _subtract_dense if block.dense else _subtract_sparse
        subtract(matrix, block, position[block.units], derivatives, weights)
    return matrix


def _polynomial_weights(posterior: Floats, grid: Floats, degree: int) -> Floats:
    """The posterior times each of its orthonormal polynomials from degree 1 (Stieltjes)."""
    weights = np.empty((degree, *posterior.shape), np.float32)
    root = np.sqrt(posterior)
    previous, current, norm = np.zeros_like(root), root, np.zeros((len(root), 1))
    for weight in weights:
        following = grid * current
        following -= np.vecdot(following, current)[:, None] * current + norm * previous
        norm = np.sqrt(np.vecdot(following, following))[:, None]
        previous, current = current, following / norm
        weight[:] = current * root
    weights[np.abs(weights) < 1e-12] = 0
    return weights


def _subtract_dense(matrix: Floats, block: Block, position: Integers, derivatives: Floats, weights: Floats) -> None:
    wanted = position >= 0
    width, scores, _, points = derivatives.shape
    given = np.reshape(block.indicator, (len(block.examinees), scores, -1))[:, :, wanted]
    projections = np.zeros((len(weights), len(given), width, wanted.sum()), np.float32)
    for score in range(scores):
        table = derivatives[:, score, block.units[wanted]].reshape(-1, points)
        projected = (weights.reshape(-1, points) @ table.T).reshape(projections.shape)
        projected *= given[:, score, None, :].astype(np.float32)
        projections += projected
    columns = (position[wanted] * width + np.arange(width)[:, None]).ravel()
    flat = projections.reshape(-1, len(columns))
    matrix[np.ix_(columns, columns)] -= flat.T @ flat


def _subtract_sparse(matrix: Floats, block: Block, position: Integers, derivatives: Floats, weights: Floats) -> None:
    from calibration.irt.sparse_loops import subtract_outer_products

    width = len(derivatives)
    place, rows = position[block.cells % len(block.units)], block.rows
    order = np.argsort(rows * len(matrix) + place, kind="stable")
    order = order[place[order] >= 0]
    starts = np.searchsorted(rows[order], np.arange(len(block.starts))) * width
    columns = (place[order, None] * width + np.arange(width, dtype=np.int32)).ravel()
    for four in weights.reshape(-1, 4, *weights.shape[1:]):
        values = [block.average(table, weight)[order] for table in derivatives for weight in four]
        subtract_outer_products(matrix, starts, columns, np.stack(values, axis=1).reshape(-1, 4))


def _inverse_blocks(lower: Floats, units: int) -> Floats:
    """The diagonal blocks of a symmetric matrix's inverse. Overwrites the matrix."""
    width = len(lower) // units
    factor, failed = lapack.spotrf(lower.T, overwrite_a=True)
    if failed:
        return np.full((units, width, width), np.nan)
    inverse = lapack.strtri(factor, overwrite_c=True)[0].T.reshape(-1, units, width)
    blocks = np.empty((units, width, width))
    for row, column in zip(*np.tril_indices(width), strict=True):
        products = np.einsum("ru,ru->u", inverse[:, :, row], inverse[:, :, column])
        blocks[:, row, column] = blocks[:, column, row] = products
    return blocks
