"""The interface of every method: what it predicts for new items, and the margins of error."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields
from typing import Any, Protocol, Self

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy.special import expit

from calibration.irt.arrays import Floats
from calibration.irt.dichotomous import intercept_for, log_odds, probability_correct, proportion_correct
from calibration.irt.parameters import FLAT_SLOPE
from calibration.virtual.ability_grid import ABILITIES
from calibration.virtual.bank import TrainingSet
from calibration.virtual.items import ItemText
from calibration.virtual.results import root_mean_square

Arrays = Mapping[str, NDArray[Any]]

COVERAGE = 0.9


@dataclass(frozen=True, eq=False)
class PredictedParameters:
    slope: Floats
    b: Floats
    guessing: Floats
    p_correct: Floats
    curve: Floats  # (items, abilities): the chance of a right answer at each of `ABILITIES`

    @classmethod
    def from_difficulty(cls, difficulty: Floats, slope: Floats, training: TrainingSet) -> Self:
        """`difficulty` is on the scale of `training.difficulty`."""
        slope = np.where(slope == 0, 1e-9, slope)
        intercept = -slope * difficulty if training.published else intercept_for(slope, expit(-difficulty))
        floor = np.full(len(slope), training.guessing.mean())
        p_correct = proportion_correct(slope, intercept, floor)
        return cls(slope, -intercept / slope, floor, p_correct, probability_correct(ABILITIES, slope, intercept, floor))

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        return cls(*(np.concatenate([getattr(part, field.name) for part in parts]) for field in fields(cls)))

    def take(self, rows: NDArray[Any]) -> Self:
        return type(self)(*(getattr(self, field.name)[rows] for field in fields(self)))

    def difficulty(self, published: bool) -> Floats:
        return self.b if published else -log_odds(self.p_correct)

    def intercept(self, published: bool) -> Floats:
        return -self.slope * self.b if published else intercept_for(self.slope, self.p_correct)

    def table(self, ids: Sequence[str], margins: Sequence["Margins"], published: bool) -> pd.DataFrame:
        """One row an item, with 90% intervals from each item's `margins`."""
        margin = pd.DataFrame(map(vars, margins))
        odds, difficulty = log_odds(self.p_correct), self.difficulty(published)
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
            "b_undetermined": np.abs(self.slope) < FLAT_SLOPE,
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
    def from_errors(
        cls, held_out: PredictedParameters, training: TrainingSet, rows: NDArray[Any] | slice = slice(None)
    ) -> Self:
        """From held-out predictions of every item in `training`; only `rows` count."""
        slope = (held_out.slope - training.slope)[rows]
        return cls(
            difficulty=_conformal_quantile((held_out.difficulty(training.published) - training.difficulty)[rows]),
            log_odds=_conformal_quantile((log_odds(held_out.p_correct) - log_odds(training.p_correct))[rows]),
            slope=_conformal_quantile(slope),
            slope_sd=root_mean_square(slope),
            intercept_sd=root_mean_square((held_out.intercept(training.published) - training.intercept)[rows]),
        )


class VirtualExaminee(Protocol):
    """The one interface of every method. A class also has `train(training, settings)` and
    `restore(arrays, training, settings)`."""

    @property
    def margins(self) -> Margins | None:
        """From cross-validation within the training items, where the method can afford that."""

    def predict(self, items: Sequence[ItemText]) -> PredictedParameters: ...

    def arrays(self) -> Arrays: ...


def _conformal_quantile(errors: Floats) -> float:
    """The 0.9 (n + 1)th smallest |error|, which bounds a new one nine times in ten, as in conformal prediction."""
    return float(np.quantile(np.abs(errors), COVERAGE, method="weibull"))
