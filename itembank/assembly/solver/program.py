"""The mixed-integer program for some number of forms, as HiGHS takes it."""

import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
from scipy import sparse
from scipy.optimize import Bounds, LinearConstraint, milp

from itembank.assembly.solver.rules import Rule
from itembank.assembly.solver.spec import Floats, Integers

_INFEASIBLE = 2


class OutOfTimeError(Exception):
    """The search stopped with neither a solution nor a proof that there is none."""


@dataclass(frozen=True)
class Solution:
    chosen: Floats  # (forms, a form's variables)
    deviation: float


@dataclass(frozen=True, kw_only=True)
class Program:
    """Minimise the largest relative deviation of any form's information from the target (van der Linden, 2005)."""

    rules: Sequence[Rule]
    info_ratios: Floats  # (points, a form's variables): each item's information divided by the target
    max_deviation: float = np.inf
    min_deviation: float = 0.0  # the search stops on reaching it
    may_exceed: bool = False
    forms: int = 1
    uses: Floats | None = None  # by item, over all forms
    deadline: float = field(compare=False)

    def relaxed(self) -> Solution | None:
        """The best solution in fractions of items. Forms are alike, so one with 1/forms of each item stands for all."""
        upper = np.ones(self.info_ratios.shape[1])
        if self.uses is not None:
            upper[: len(self.uses)] = np.minimum(self.uses / self.forms, 1)
        return self.single_form().solve(upper=upper, integer=False)

    def single_form(self) -> Self:
        return replace(self, forms=1, uses=None)

    def solve(self, *, upper: Floats | None = None, integer: bool = True, nodes: int | None = None) -> Solution | None:
        """None where there is provably no solution. `upper` bounds each of a form's variables."""
        width = self.info_ratios.shape[1]
        upper = np.ones(width) if upper is None else upper
        kept = np.flatnonzero(upper > 0)
        size = self.forms * len(kept)
        result = milp(
            np.r_[np.zeros(size), 1],
            integrality=np.r_[np.full(size, integer), 0],
            bounds=Bounds(
                np.r_[np.zeros(size), min(self.min_deviation, self.max_deviation)],
                np.r_[np.tile(upper[kept], self.forms), self.max_deviation],
            ),
            constraints=self._constraints(kept),
            options={"time_limit": max(self.deadline - time.monotonic(), 0.01), "node_limit": nodes},
        )
        if result.status == _INFEASIBLE:
            return None
        if result.x is None:
            raise OutOfTimeError
        chosen = np.zeros((self.forms, width))
        chosen[:, kept] = result.x[:-1].reshape(self.forms, -1)
        return Solution(chosen.round() if integer else chosen, float(result.x[-1]))

    def _constraints(self, kept: Integers) -> list[LinearConstraint]:
        def each_form(matrix: sparse.csr_array, lower: Floats, upper: Floats, deviation: float = 0) -> LinearConstraint:
            rows = sparse.block_diag([sparse.csr_array(matrix)[:, kept]] * self.forms)
            with_deviation = sparse.hstack([rows, np.full((rows.shape[0], 1), deviation)])
            return LinearConstraint(with_deviation, np.tile(lower, self.forms), np.tile(upper, self.forms))

        constraints = [each_form(rule.matrix, rule.lower, rule.upper) for rule in self.rules]
        if points := len(self.info_ratios):
            constraints.append(each_form(self.info_ratios, np.ones(points), np.full(points, np.inf), deviation=1))
            if not self.may_exceed:
                constraints.append(each_form(self.info_ratios, np.full(points, -np.inf), np.ones(points), deviation=-1))
        if self.uses is not None and self.forms > 1:
            items = sparse.eye_array(len(self.uses), self.info_ratios.shape[1], format="csr")[:, kept]
            over_forms = sparse.hstack([*[items] * self.forms, np.zeros((len(self.uses), 1))])
            constraints.append(LinearConstraint(over_forms, 0, self.uses))
        return constraints
