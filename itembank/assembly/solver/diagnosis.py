"""Names the constraints that cannot be met together, by a deletion filter (Chinneck and Dravnieks, 1991)."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from itembank.assembly.solver.program import OutOfTimeError, Program
from itembank.assembly.solver.rules import Rule
from itembank.assembly.solver.spec import FormSpec
from itembank.errors import InputError

_SECONDS = 15.0


class NoFormError(InputError):
    """No form exists. `constraints` cannot be met together, though any fewer of them can."""

    code = "no_form"

    def __init__(self, constraints: list[str], advice: str = "") -> None:
        lead = "This cannot be met" if len(constraints) == 1 else "These cannot be met together"
        super().__init__(f"No form exists. {lead}: {'; '.join(constraints)}. {advice}".strip())
        self.constraints = constraints


def explain(program: Program, spec: FormSpec) -> NoFormError:
    program = replace(program, deadline=time.monotonic() + _SECONDS)
    # A constraint is a rule, a point of the target by its row, or None for keeping the forms' items apart.
    names: dict[Rule | int | None, str] = {rule: rule.name for rule in program.rules}
    for row, (theta, at) in enumerate(spec.target):
        names[row] = f"information within {spec.tolerance:.0%} of {at:g} at θ = {theta:g}"
    names[None] = f"{spec.forms} forms that share only their anchors"
    # Where even fractions of items cannot meet the specification, the far quicker relaxation is enough.
    relaxation_fails = program.relaxed() is None

    def is_infeasible(kept: Collection[Rule | int | None]) -> bool:
        trial = replace(
            program if None in kept else program.single_form(),
            rules=[each for each in kept if isinstance(each, Rule)],
            info_ratios=program.info_ratios[[each for each in kept if isinstance(each, int)]],
            min_deviation=spec.tolerance,  # any solution will do
        )
        try:
            return trial.relaxed() is None or (not relaxation_fails and trial.solve() is None)
        except OutOfTimeError:
            return False

    conflict = list(names)
    # Dropped from the end, so that the plainest of several causes is the one left.
    for constraint in reversed(names):
        if is_infeasible(rest := [each for each in conflict if each != constraint]):
            conflict = rest
    advice = ""
    if relaxation_fails and any(isinstance(each, int) for each in conflict):
        nearest = replace(program, max_deviation=np.inf, deadline=time.monotonic() + _SECONDS).relaxed()
        advice = f"No form comes nearer to the target than {nearest.deviation:.0%}." if nearest else ""
    return NoFormError([names[each] for each in conflict], advice)
