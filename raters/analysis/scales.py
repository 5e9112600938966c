"""Rating scales: the scores that may be given, and the categories that the models count them in."""

import re
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike, NDArray

from itembank.errors import InputError

MAX_POINTS = 41  # 0 to 20 in half points
SCALE_RULE = f"A scale must run from its lowest score to its highest, and have 2 to {MAX_POINTS} possible scores."
LARGEST_SCORE = 100_000
SMALLEST_STEP = 0.01
TOLERANCE = 1e-4  # of a step: 3.0000001 is a 3
NUMBER = r"(-?\d+(?:\.\d+)?)"


@dataclass(frozen=True)
class Scale:
    lowest: float
    highest: float
    step: float = 1.0

    def __post_init__(self) -> None:
        if not (max(abs(self.lowest), abs(self.highest)) <= LARGEST_SCORE and self.step >= SMALLEST_STEP):
            raise InputError(f"Scores lie within {LARGEST_SCORE:,} of 0, and at least {SMALLEST_STEP} apart.")
        steps = (self.highest - self.lowest) / self.step
        if not 1 - TOLERANCE <= steps < MAX_POINTS:
            raise InputError(f"{SCALE_RULE} The scale {self} does not.")
        if abs(steps - round(steps)) > TOLERANCE:
            raise InputError(f"Steps of {self.step:g} do not lead from {self.lowest:g} to {self.highest:g}.")

    def __str__(self) -> str:
        return f"{self.lowest:g} to {self.highest:g}" + ("" if self.step == 1 else f" in steps of {self.step:g}")

    @classmethod
    def parse(cls, text: str) -> Self:
        """`1-5`, `-2..2` or `0-9/0.5`."""
        match = re.fullmatch(rf"{NUMBER} *(?:-|–|\.\.|:|to) *{NUMBER}(?: *[/:] *(\d*\.?\d+))?", text.strip())
        if not match:
            raise InputError(f"“{text}” is not a scale. Write it like 1-5, or 0-9/0.5 for half points.")
        return cls(float(match[1]), float(match[2]), float(match[3] or 1))

    @property
    def points(self) -> int:
        return round((self.highest - self.lowest) / self.step) + 1

    @property
    def scores(self) -> NDArray[np.float64]:
        return np.linspace(self.lowest, self.highest, self.points).round(10)

    def categories(self, scores: ArrayLike) -> NDArray[np.int64]:
        """Each score's category, counting from 0, or -1 where it is not on the scale."""
        steps = (np.asarray(scores, dtype=float).clip(-1e9, 1e9) - self.lowest) / self.step
        nearest = np.rint(steps)
        on_scale = (np.abs(steps - nearest) <= TOLERANCE) & (nearest >= 0) & (nearest < self.points)
        return np.where(on_scale, nearest, -1).astype(np.int64)
