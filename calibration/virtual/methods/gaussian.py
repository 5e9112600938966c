"""Virtual examinees that regress an item's curve on what frozen models read in it, and their blend."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from calibration.irt.arrays import Floats
from calibration.virtual.bank import Sample
from calibration.virtual.features.extraction import Features, read
from calibration.virtual.items import Question
from calibration.virtual.methods.base import Arrays, Forecast, Margins
from calibration.virtual.methods.kernels import CONTEXT, STATED, SURFACE, Kernels, TextKernels, stated_kernels
from calibration.virtual.methods.regression import Regression, blend_weights, regress
from calibration.virtual.settings import Settings

# The kernels that each examinee uses, besides the stated facts, and how freely it weights them.
MEMBERS: dict[str, tuple[Callable[[str], bool], float]] = {
    "gaussian": (lambda kernel: True, 1.5),
    "semantic": (lambda kernel: kernel not in SURFACE, 0.7),
    "contextual": (lambda kernel: kernel in CONTEXT, 0.5),
    "surface": (lambda kernel: kernel in SURFACE, 1.5),
    "baseline": (lambda kernel: False, 1.5),
}
BLENDED = ("gaussian", "semantic", "contextual", "surface")
STEEP_MEDIANS = 3


class Likeness:
    """Every kernel between some items and the training items."""

    def __init__(self, sample: Sample, settings: Settings, features: Features) -> None:
        self.settings, self.features = settings, features
        self.facts = [self._facts(question) for question in sample.questions]
        self.text = TextKernels(sample.questions, features) if features else None

    def __call__(self, questions: Sequence[Question]) -> Kernels:
        kernels = stated_kernels([self._facts(question) for question in questions], self.facts)
        if self.text:
            # A stored predictor may have learned from fewer features than a new one would.
            kernels |= self.text(questions, read(questions, self.settings, like=self.features))
        return kernels

    def _facts(self, question: Question) -> dict[str, str]:
        if self.settings.method == "baseline":
            return {**question.stated, "key": question.key_letters, "options": str(len(question.options))}
        return {} if self.settings.text_only else dict(question.stated)


@dataclass(frozen=True, eq=False)
class Gaussian:
    sample: Sample
    likeness: Likeness
    steep: float  # a slope is learned as asinh(slope / steep), which keeps a few very steep items from ruling
    levels: Floats  # for difficulty and for the slope
    coefficients: Floats  # (2, kernels, training items)
    margins: Margins

    @classmethod
    def train(cls, sample: Sample, settings: Settings) -> Self:
        features = {} if settings.method == "baseline" else read(sample.questions, settings)
        likeness = Likeness(sample, settings, features)
        kernels = likeness(sample.questions)
        members = BLENDED if settings.method == "auto" else (settings.method,)
        difficulty = _blend(members, kernels, sample.difficulty, sample.difficulty_variance, sample)

        # Slope and difficulty go together in many banks, and difficulty is the easier to predict.
        steep = max(STEEP_MEDIANS * float(np.median(np.abs(sample.slope))), 1.0)
        slope, centred = np.arcsinh(sample.slope / steep), sample.difficulty - sample.difficulty.mean()
        trend = float(centred @ slope / (centred @ centred + 1e-9))
        variance = sample.slope_variance / (steep**2 + sample.slope**2)
        rest = _blend(members, kernels, slope - trend * sample.difficulty, variance, sample)

        held_out = Forecast.from_difficulty(
            difficulty.held_out, steep * np.sinh(rest.held_out + trend * difficulty.held_out), sample
        )
        return cls(
            sample,
            likeness,
            steep,
            np.array([difficulty.level, rest.level + trend * difficulty.level]),
            np.array([difficulty.coefficients, rest.coefficients + trend * difficulty.coefficients]),
            Margins.from_errors(held_out, sample),
        )

    @classmethod
    def restore(cls, arrays: Arrays, sample: Sample, settings: Settings) -> Self:
        features = {name.removeprefix("read."): arrays[name] for name in arrays if name.startswith("read.")}
        likeness = Likeness(sample, settings, features)
        steep = arrays["steep"].item() if "steep" in arrays else 1.0
        margins = Margins(*arrays["margins"].tolist())
        return cls(sample, likeness, steep, arrays["levels"], arrays["coefficients"], margins)

    def arrays(self) -> Arrays:
        features = {f"read.{name}": block for name, block in self.likeness.features.items()}
        numbers = {"steep": np.array([self.steep]), "margins": np.array(astuple(self.margins))}
        return {"levels": self.levels, "coefficients": self.coefficients, **numbers, **features}

    def sit(self, questions: Sequence[Question]) -> Forecast:
        kernels = self.likeness(questions)
        predicted = np.tile(self.levels, (len(questions), 1))
        for position, name in enumerate(sorted(kernels)):
            predicted += kernels[name] @ self.coefficients[:, position].T
        return Forecast.from_difficulty(predicted[:, 0], self.steep * np.sinh(predicted[:, 1]), self.sample)


def _blend(members: Sequence[str], kernels: Kernels, target: Floats, variance: Floats, sample: Sample) -> Regression:
    """The members, weighted by how they predict each training item from the items unrelated to it."""
    names = sorted(kernels)
    coefficients = np.zeros((len(members), len(names), len(sample)))
    fits = []
    for member, (uses, freedom) in enumerate(MEMBERS[name] for name in members):
        chosen = [position for position, name in enumerate(names) if name.startswith(STATED) or uses(name)]
        fits.append(regress([kernels[names[at]] for at in chosen], target, variance, sample.groups, freedom))
        coefficients[member, chosen] = fits[-1].coefficients
    held_out = np.array([fit.held_out for fit in fits])
    weights = blend_weights(held_out, target)
    level = float(weights @ [fit.level for fit in fits])
    return Regression(level, np.tensordot(weights, coefficients, 1), weights @ held_out)
