"""Responses as indicator matrices, so that the E-step is a matrix product over a block of examinees.

An examinee's likelihood is a product of *terms*: one for each item answered, and one for the ability density of their
population, which is entered as a response of score 0. Values on the quadrature grid are (scores, terms, θ). Examinees
who met the same items share a block, which is a small dense matrix when it is well filled and sparse otherwise.
"""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import sparse

from calibration.irt.arrays import Floats, Integers, Mask

BLOCK_RESPONSES = 50_000
BLOCK_EXAMINEES = 1_024
# A sparse block reads every item's curves, so it takes many more responses to repay that.
SPARSE_BLOCK_RESPONSES = 500_000
DENSE_FILL = 0.1
ALWAYS_DENSE_CELLS = 4_000_000


@dataclass(frozen=True, eq=False)
class Block:
    """Some examinees' responses. A cell is score × len(terms) + the term's position in `terms`."""

    examinees: Integers
    terms: Integers
    responses: Integers  # positions in the arrays given to `make_blocks`, by examinee
    starts: Integers  # where each examinee's responses begin, and where the last ends
    cells: Integers
    indicator: Mask | sparse.csr_array  # (examinees, cells)

    @property
    def dense(self) -> bool:
        return isinstance(self.indicator, np.ndarray)

    @property
    def rows(self) -> Integers:
        return np.repeat(np.arange(len(self.examinees)), np.diff(self.starts))

    def total(self, grid_values: Floats) -> Floats:
        """Sum grid values over each examinee's responses: (examinees, θ)."""
        return np.asarray(self.indicator @ grid_values[:, self.terms].reshape(-1, grid_values.shape[-1]))

    def accumulate(self, weights: Floats, into: Floats) -> None:
        """Add each examinee's weights over θ to the cells of their responses: the E-step's expected counts."""
        counts = self.indicator.T @ weights.astype(np.float32)  # twice as fast, and exact enough within one block
        into[:, self.terms] += counts.reshape(len(into), len(self.terms), -1)

    def average(self, grid_values: Floats, weights: Floats) -> Floats:
        """For each response, its cell's grid values averaged with its examinee's weights over θ."""
        cells = grid_values[:, self.terms].reshape(-1, grid_values.shape[-1])
        if self.dense:
            return np.asarray((weights @ cells.T)[self.rows, self.cells])
        from calibration.irt.sparse_loops import average_cells

        return np.asarray(average_cells(self.starts, self.cells, cells, weights))


def make_blocks(examinee: Integers, term: Integers, score: Integers, scores: int) -> list[Block]:
    """Cut responses into blocks. Examinees with no response are in none."""
    order = np.argsort(examinee, kind="stable").astype(np.int32)
    lengths = np.bincount(examinee)
    firsts = lengths.cumsum() - lengths
    present = np.flatnonzero(lengths)
    # Equal forms have equal sums of term numbers, and overlapping forms mostly near ones.
    centre = np.bincount(examinee, term)[present] / lengths[present]
    present = present[np.argsort(centre, kind="stable")]
    small = len(present) * scores * (term.max(initial=0) + 1.0) <= ALWAYS_DENSE_CELLS

    def block(members: Integers) -> Block:
        starts = np.concatenate([[0], lengths[members].cumsum()]).astype(np.int32)
        offsets = np.repeat(firsts[members] - starts[:-1], lengths[members])
        responses = order[offsets + np.arange(starts[-1])]
        met = term[responses]
        used = np.bincount(met) > 0
        terms = np.flatnonzero(used)
        cells = score[responses].astype(np.int32) * len(terms) + (used.cumsum() - 1)[met]
        cells = cells.astype(np.int32)
        shape = (len(members), scores * len(terms))
        dense = small or len(cells) >= DENSE_FILL * shape[0] * shape[1]
        ones = np.ones(len(cells), bool if dense else np.float32)
        matrix = sparse.csr_array((ones, cells, starts), shape=shape)
        return Block(members, terms, responses, starts, cells, matrix.toarray() if dense else matrix)

    blocks = [block(members) for members in _runs(present, lengths, BLOCK_RESPONSES, BLOCK_EXAMINEES)]
    scattered = [each.examinees for each in blocks if not each.dense]
    blocks = [each for each in blocks if each.dense]
    if scattered:
        runs = _runs(np.concatenate(scattered), lengths, SPARSE_BLOCK_RESPONSES, 16 * BLOCK_EXAMINEES)
        blocks.extend(map(block, runs))
    return blocks


def _runs(members: Integers, lengths: Integers, responses: int, most: int) -> Iterator[Integers]:
    """Consecutive runs of at most `most` examinees with about so many responses."""
    load = np.maximum(lengths[members], responses // most).cumsum() // responses
    yield from filter(len, np.split(members, np.flatnonzero(np.diff(load)) + 1))


def normalise(log_weights: Floats) -> tuple[Floats, Floats]:
    """Rows of log weights as probabilities, and the logarithm of each row's sum. Works in place."""
    peak = log_weights.max(axis=1, keepdims=True)
    log_weights -= peak
    # The floor keeps subnormal numbers, which are very slow, out of the products that follow.
    weights = np.exp(np.maximum(log_weights, -50.0, out=log_weights), out=log_weights)
    total = weights.sum(axis=1, keepdims=True)
    weights /= total
    return weights, (peak + np.log(total))[:, 0]
