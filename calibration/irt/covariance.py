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
from calibration.irt.likelihood import ParameterPoint

SHORT_TEST = 25
# The joint matrix of this many parameters takes 0.9 GB. Larger problems are split into parts.
LARGEST_MATRIX = 15_500


def term_covariances(point: ParameterPoint) -> Floats:
    """Each item's and population's diagonal block of the inverse information: (terms, parameters, parameters).

    Fixed parameters have 0. All is NaN where the point is no strict maximum.
    """
    free = point.model.free
    # In coordinates where complete information is 1, single precision is ample.
    whitening = np.linalg.inv(np.linalg.cholesky(point.complete_information)) * free[:, None, :]
    curvature = whitening @ _complete_curvature(point) @ whitening.mT
    derivatives = np.einsum("upr,rsuq->psuq", whitening, point.derivatives).astype(np.float32)
    derivatives[np.abs(derivatives) < 1e-12] = 0

    covariance = np.zeros_like(curvature)
    terms = np.flatnonzero(free.any(axis=1))
    parts = -(-len(terms) * free.shape[1] // LARGEST_MATRIX)
    for part in np.array_split(terms, parts) if parts else []:
        own = curvature[part] + ~free[part, :, None] * np.eye(free.shape[1])
        covariance[part] = _inverse_blocks(_information(point, part, own, derivatives), len(part))
    return np.asarray(whitening.mT @ covariance @ whitening)


def _complete_curvature(point: ParameterPoint, step: float = 1e-4) -> Floats:
    """Minus the Hessian at fixed expected counts, by central differences. Terms are separable, so all move at once."""
    columns = []
    for offset in step * np.eye(point.values.shape[1]):
        below, above = (
            point.model.at(point.values + sign * offset * point.model.free).gradient_given(point.counts)
            for sign in (-1, 1)
        )
        columns.append((below - above) / (2 * step))
    return np.stack(columns, axis=2) + 1e-7 * np.eye(len(columns))


def _information(point: ParameterPoint, terms: Integers, own: Floats, derivatives: Floats) -> Floats:
    """The lower triangle of the observed information of these terms, in their order."""
    width = len(derivatives)
    matrix = np.zeros((len(terms) * width,) * 2, np.float32)
    each = np.arange(len(terms))
    matrix.reshape(len(terms), width, len(terms), width)[each, :, each, :] = own
    position = np.full(len(point.values), -1, np.int32)
    position[terms] = each
    for block, posterior, _ in point.posteriors():
        if (position[block.terms] < 0).all():
            continue
        degree = 8 if len(block.cells) < SHORT_TEST * len(block.examinees) else 4
        weights = _polynomial_weights(posterior, point.model.grid, degree)
        subtract = _subtract_dense if block.dense else _subtract_sparse
        subtract(matrix, block, position[block.terms], derivatives, weights)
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
        grid_values = derivatives[:, score, block.terms[wanted]].reshape(-1, points)
        projected = (weights.reshape(-1, points) @ grid_values.T).reshape(projections.shape)
        projected *= given[:, score, None, :].astype(np.float32)
        projections += projected
    columns = (position[wanted] * width + np.arange(width)[:, None]).ravel()
    flat = projections.reshape(-1, len(columns))
    matrix[np.ix_(columns, columns)] -= flat.T @ flat


def _subtract_sparse(matrix: Floats, block: Block, position: Integers, derivatives: Floats, weights: Floats) -> None:
    from calibration.irt.sparse_loops import subtract_outer_products

    width = len(derivatives)
    place, rows = position[block.cells % len(block.terms)], block.rows
    order = np.argsort(rows * len(matrix) + place, kind="stable")
    order = order[place[order] >= 0]
    starts = np.searchsorted(rows[order], np.arange(len(block.starts))) * width
    columns = (place[order, None] * width + np.arange(width, dtype=np.int32)).ravel()
    for four in weights.reshape(-1, 4, *weights.shape[1:]):
        values = [block.average(grid_values, weight)[order] for grid_values in derivatives for weight in four]
        subtract_outer_products(matrix, starts, columns, np.stack(values, axis=1).reshape(-1, 4))


def _inverse_blocks(lower: Floats, terms: int) -> Floats:
    """The diagonal blocks of a symmetric matrix's inverse. Overwrites the matrix."""
    width = len(lower) // terms
    factor, failed = lapack.spotrf(lower.T, overwrite_a=True)
    if failed:
        return np.full((terms, width, width), np.nan)
    inverse = lapack.strtri(factor, overwrite_c=True)[0].T.reshape(-1, terms, width)
    blocks = np.empty((terms, width, width))
    for row, column in zip(*np.tril_indices(width), strict=True):
        products = np.einsum("ru,ru->u", inverse[:, :, row], inverse[:, :, column])
        blocks[:, row, column] = blocks[:, column, row] = products
    return blocks
