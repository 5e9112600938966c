"""What every virtual examinee gives for new items, and how far off that has proved to be."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from calibration.irt.arrays import Floats
from calibration.virtual import curves
from calibration.virtual.bank import Sample
from calibration.virtual.items import Question
from calibration.virtual.results import root_mean_square

Arrays = Mapping[str, NDArray[Any]]

COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class Forecast:
    slope: Floats
    b: Floats
    guessing: Floats
    p_correct: Floats
    curve: Floats  # (items, abilities): the chance of a right answer at each of `curves.ABILITIES`

    @classmethod
    def from_difficulty(cls, difficulty: Floats, slope: Floats, sample: Sample) -> Self:
        """`difficulty` is on the scale of `sample.difficulty`."""
        slope = np.where(slope == 0, 1e-9, slope)
        intercept = -slope * difficulty if sample.published else curves.intercept_for(slope, expit(-difficulty))
        floor = np.full(len(slope), sample.guessing.mean())
        p_correct = curves.proportion_correct(slope, intercept, floor)
        return cls(slope, -intercept / slope, floor, p_correct, curves.probabilities(slope, intercept, floor))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def difficulty(self, published: bool) -> Floats:
        return self.b if published else -curves.log_odds(self.p_correct)

    def intercept(self, published: bool) -> Floats:
        return -self.slope * self.b if published else curves.intercept_for(self.slope, self.p_correct)

    def table(self, ids: Sequence[str], margins: Sequence["Margins"], published: bool) -> pd.DataFrame:
        """One row an item, with 90% intervals from each item's `margins`."""
        margin = pd.DataFrame(map(vars, margins))
        odds, difficulty = curves.log_odds(self.p_correct), self.difficulty(published)
        columns = {
            "item_id": ids,
            "a": self.slope,
            "b": self.b,
            "p_correct": self.p_correct,
            "p_lower": expit(odds - margin["log_odds"]),
            "p_upper": expit(odds + margin["log_odds"]),
            "a_lower": self.slope - margin["slope"],
            "a_upper": self.slope + margin["slope"],
            "c": self.guessing,
            "b_undetermined": np.abs(self.slope) < curves.FLAT_SLOPE,
            "difficulty": difficulty,
            "difficulty_lower": difficulty - margin["difficulty"],
            "difficulty_upper": difficulty + margin["difficulty"],
            "intercept": self.intercept(published),
            "sd_a": margin["slope_sd"],
            "sd_intercept": margin["intercept_sd"],
        }
        return pd.DataFrame(columns)


@dataclass(frozen=True)
class Margins:
    """Half-widths of 90% intervals, and the root mean square errors that make a prior."""

    difficulty: float
    log_odds: float
    slope: float
    slope_sd: float
    intercept_sd: float

    @classmethod
    def from_errors(cls, held_out: Forecast, sample: Sample, rows: NDArray[Any] | slice = slice(None)) -> Self:
        """From forecasts of every item in `sample` by examinees that never saw it; only `rows` count."""
        slope = (held_out.slope - sample.slope)[rows]
        return cls(
            difficulty=_bound((held_out.difficulty(sample.published) - sample.difficulty)[rows]),
            log_odds=_bound((curves.log_odds(held_out.p_correct) - curves.log_odds(sample.p_correct))[rows]),
            slope=_bound(slope),
            slope_sd=root_mean_square(slope),
            intercept_sd=root_mean_square((held_out.intercept(sample.published) - sample.intercept)[rows]),
        )


class VirtualExaminee(Protocol):
    """The one interface of every method. A class also has `train(sample, settings)` and
    `restore(arrays, sample, settings)`."""

    @property
    def margins(self) -> Margins | None:
        """From cross-validation within the training items, where the method can afford that."""

    def sit(self, questions: Sequence[Question]) -> Forecast: ...

    def arrays(self) -> Arrays: ...


def _bound(errors: Floats) -> float:
    """The conformal quantile, which a new error stays under nine times in ten."""
    return float(np.quantile(np.abs(errors), COVERAGE, method="weibull"))
