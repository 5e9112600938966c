"""Names the constraints that cannot be met together, by a deletion filter."""

import time
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from itembank.assembly.solver.program import OutOfTimeError, Program
from itembank.assembly.solver.spec import Design
from itembank.errors import InputError

_SECONDS = 15.0


class NoFormError(InputError):
    """No form exists. `constraints` cannot be met together, though any fewer of them can."""

    code = "no_form"

    def __init__(self, constraints: list[str], advice: str = "") -> None:
        lead = "This cannot be met" if len(constraints) == 1 else "These cannot be met together"
        super().__init__(f"No form exists. {lead}: {'; '.join(constraints)}. {advice}".strip())
        self.constraints = constraints


def explain(program: Program, design: Design) -> NoFormError:
    program = replace(program, deadline=time.monotonic() + _SECONDS)
    points = [f"information within {design.tolerance:.0%} of {at:g} at θ = {theta:g}" for theta, at in design.target]
    separate = f"{design.forms} forms that share only their anchors"

    def keeping(names: Collection[str]) -> Program:
        kept = replace(
            program,
            rules=[rule for rule in program.rules if rule.name in names],
            shares=program.shares[[row for row, name in enumerate(points) if name in names]],
            least_miss=design.tolerance,  # any solution will do
        )
        return kept if separate in names else kept.alone()

    # Where even fractions of items cannot meet the design, the far quicker relaxation is enough.
    is_plain = program.relaxed() is None

    def is_impossible(names: Collection[str]) -> bool:
        try:
            trial = keeping(names)
            return trial.relaxed() is None or (not is_plain and trial.solve() is None)
        except OutOfTimeError:
            return False

    conflict = [*dict.fromkeys(rule.name for rule in program.rules), *points, separate]
    # Dropped from the end, so that the plainest of several causes is the one left.
    for name in conflict[::-1]:
        if is_impossible(rest := [each for each in conflict if each != name]):
            conflict = rest
    advice = ""
    if is_plain and set(conflict) & set(points):
        nearest = replace(program, most_miss=np.inf, deadline=time.monotonic() + _SECONDS).relaxed()
        advice = f"No form comes nearer to the target than {nearest.miss:.0%}." if nearest else ""
    return NoFormError(conflict, advice)
