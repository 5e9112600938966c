"""Gaussian-process regression of difficulty and slope on an item's features; `auto` averages four such models."""

from collections.abc import Callable, Sequence
from dataclasses import astuple, dataclass
from typing import Self

import numpy as np

from calibration.irt.arrays import Floats
from calibration.virtual.bank import TrainingSet
from calibration.virtual.features.extraction import Features, extract_features
from calibration.virtual.items import ItemText
from calibration.virtual.methods.base import Arrays, Margins, PredictedParameters
from calibration.virtual.methods.kernels import CONTEXT, STATED, SURFACE, Kernels, TextKernels, stated_kernels
from calibration.virtual.methods.regression import Regression, blend_weights, regress
from calibration.virtual.settings import PredictorSettings

# Each method's kernels, besides those on stated facts, and the prior SD of their log weights.
MEMBERS: dict[str, tuple[Callable[[str], bool], float]] = {
    "gaussian": (lambda kernel: True, 1.5),
    "semantic": (lambda kernel: kernel not in SURFACE, 0.7),
    "contextual": (lambda kernel: kernel in CONTEXT, 0.5),
    "surface": (lambda kernel: kernel in SURFACE, 1.5),
    "baseline": (lambda kernel: False, 1.5),
}
BLENDED = ("gaussian", "semantic", "contextual", "surface")
SLOPE_SCALE_MEDIANS = 3


class ItemKernels:
    """Called with items, gives each kernel's matrix against the training items: (items, training items)."""

    def __init__(self, training: TrainingSet, settings: PredictorSettings, features: Features) -> None:
        self.settings, self.features = settings, features
        self.facts = [self._facts(item) for item in training.items]
        self.text = TextKernels(training.items, features) if features else None

    def __call__(self, items: Sequence[ItemText]) -> Kernels:
        kernels = stated_kernels([self._facts(item) for item in items], self.facts)
        if self.text:
            kernels |= self.text(items, extract_features(items, self.settings))
        return kernels

    def _facts(self, item: ItemText) -> dict[str, str]:
        if self.settings.method == "baseline":
            return {**item.stated, "key": item.key_letters, "options": str(len(item.options))}
        return {} if self.settings.text_only else dict(item.stated)


@dataclass(frozen=True, eq=False)
class GaussianProcess:
    training: TrainingSet
    kernels: ItemKernels
    slope_scale: float  # the target is asinh(slope / slope_scale), which limits the leverage of very steep items
    constants: Floats  # for difficulty and for the slope
    coefficients: Floats  # (2, kernels, training items)
    margins: Margins

    @classmethod
    def train(cls, training: TrainingSet, settings: PredictorSettings) -> Self:
        features = {} if settings.method == "baseline" else extract_features(training.items, settings)
        item_kernels = ItemKernels(training, settings, features)
        kernels = item_kernels(training.items)
        members = BLENDED if settings.method == "auto" else (settings.method,)
        difficulty = _blend(members, kernels, training.difficulty, training.difficulty_variance, training)

        # Slope correlates with difficulty, which is easier to predict: regress it out, and model the residual.
        slope_scale = max(SLOPE_SCALE_MEDIANS * float(np.median(np.abs(training.slope))), 1.0)
        slope, centred = np.arcsinh(training.slope / slope_scale), training.difficulty - training.difficulty.mean()
        trend = float(centred @ slope / (centred @ centred + 1e-9))
        variance = training.slope_variance / (slope_scale**2 + training.slope**2)
        residual = _blend(members, kernels, slope - trend * training.difficulty, variance, training)

        held_out = PredictedParameters.from_difficulty(
            difficulty.held_out, slope_scale * np.sinh(residual.held_out + trend * difficulty.held_out), training
        )
        return cls(
            training,
            item_kernels,
            slope_scale,
            np.array([difficulty.constant, residual.constant + trend * difficulty.constant]),
            np.array([difficulty.coefficients, residual.coefficients + trend * difficulty.coefficients]),
            Margins.from_errors(held_out, training),
        )

    @classmethod
    def restore(cls, arrays: Arrays, training: TrainingSet, settings: PredictorSettings) -> Self:
        features = {name.removeprefix("read."): arrays[name] for name in arrays if name.startswith("read.")}
        kernels = ItemKernels(training, settings, features)
        margins = Margins(*arrays["margins"].tolist())
        return cls(training, kernels, arrays["steep"].item(), arrays["levels"], arrays["coefficients"], margins)

    def arrays(self) -> Arrays:
        features = {f"read.{name}": block for name, block in self.kernels.features.items()}
        numbers = {"steep": np.array([self.slope_scale]), "margins": np.array(astuple(self.margins))}
        return {"levels": self.constants, "coefficients": self.coefficients, **numbers, **features}

    def predict(self, items: Sequence[ItemText]) -> PredictedParameters:
        kernels = self.kernels(items)
        predicted = np.tile(self.constants, (len(items), 1))
        for position, name in enumerate(sorted(kernels)):
            predicted += kernels[name] @ self.coefficients[:, position].T
        return PredictedParameters.from_difficulty(
            predicted[:, 0], self.slope_scale * np.sinh(predicted[:, 1]), self.training
        )


def _blend(
    members: Sequence[str], kernels: Kernels, target: Floats, variance: Floats, training: TrainingSet
) -> Regression:
    """The members' average, weighted by their leave-one-group-out errors on the training items."""
    names = sorted(kernels)
    coefficients = np.zeros((len(members), len(names), len(training)))
    fits = []
    for member, (uses, log_weight_sd) in enumerate(MEMBERS[name] for name in members):
        chosen = [position for position, name in enumerate(names) if name.startswith(STATED) or uses(name)]
        fits.append(regress([kernels[names[at]] for at in chosen], target, variance, training.groups, log_weight_sd))
        coefficients[member, chosen] = fits[-1].coefficients
    held_out = np.array([fit.held_out for fit in fits])
    weights = blend_weights(held_out, target)
    constant = float(weights @ [fit.constant for fit in fits])
    return Regression(constant, np.tensordot(weights, coefficients, 1), weights @ held_out)
