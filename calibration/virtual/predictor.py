"""A trained virtual examinee with its held-out accuracy, which knows when not to trust itself."""

import json
from collections.abc import Callable, Sequence
from dataclasses import asdict, dataclass, fields
from typing import Any, Self

import numpy as np
import pandas as pd
import safetensors.numpy

from calibration.virtual.bank import Bank, Sample
from calibration.virtual.evaluation import FOLDS, HeldOut, cross_validate
from calibration.virtual.features.extraction import topics
from calibration.virtual.features.frozen import Vectors
from calibration.virtual.items import Question
from calibration.virtual.methods.base import Forecast, Margins, VirtualExaminee
from calibration.virtual.methods.registry import method_named
from calibration.virtual.results import Accuracy, Basis
from calibration.virtual.settings import FINE_TUNED, Settings

# Each fold of a fine-tuned method is a training of its own.
FINE_TUNED_FOLDS = 3
BATCH_ITEMS = 256
# An item is unfamiliar when it is further from the bank than nearly every bank item is from the rest.
UNFAMILIAR_QUANTILE, UNFAMILIAR_MARGIN = 0.01, 0.03


@dataclass(frozen=True, eq=False)
class Predictor:
    settings: Settings
    sample: Sample
    examinee: VirtualExaminee
    margins: Margins
    accuracy: Accuracy
    topics: Vectors  # of the sample's items
    least_familiar: float

    def predict(
        self, questions: Sequence[Question], batch_done: Callable[[int], object] = lambda _: None
    ) -> pd.DataFrame:
        """`Forecast.table` with each row's `basis` and `note`. Memory grows only by those rows."""
        tables = []
        for start in range(0, len(questions), BATCH_ITEMS):
            tables.append(self._predict(questions[start : start + BATCH_ITEMS]))
            batch_done(len(tables[-1]))
        return pd.concat(tables, ignore_index=True)

    def most_similar(self, questions: Sequence[Question], count: int) -> list[list[str]]:
        """For each item, the ids of the training items nearest in meaning."""
        nearest = np.argsort(-self._similarity(questions), axis=1)[:, :count]
        return [[self.sample.questions[row].id for row in rows] for rows in nearest]

    def _similarity(self, questions: Sequence[Question]) -> Vectors:
        return topics(questions, self.settings.encoder) @ self.topics.T

    def _predict(self, questions: Sequence[Question]) -> pd.DataFrame:
        bases = self._bases(questions)
        ids, published = [question.id for question in questions], self.sample.published
        bank_wide = Margins.from_errors(_bank_mean(self.sample, len(self.sample)), self.sample)
        table = _bank_mean(self.sample, len(ids)).table(ids, [bank_wide] * len(ids), published)
        if rows := [row for row, basis in enumerate(bases) if basis is Basis.TEXT]:
            forecast = self.examinee.sit([questions[row] for row in rows])
            predicted = forecast.table([ids[row] for row in rows], [self.margins] * len(rows), published)
            table.loc[rows] = predicted.set_axis(rows)
        return table.assign(basis=[basis.value for basis in bases], note=[basis.note for basis in bases])

    def _bases(self, questions: Sequence[Question]) -> list[Basis]:
        if not self.accuracy.learned:
            return [Basis.NOTHING_LEARNED] * len(questions)
        nearest = self._similarity(questions).max(axis=1)
        return [
            Basis.MEDIA if question.needs_media else Basis.UNFAMILIAR if near < self.least_familiar else Basis.TEXT
            for question, near in zip(questions, nearest, strict=True)
        ]

    def to_bytes(self) -> bytes:
        """A safetensors file of the model and all that it learned from. Loading one runs no code."""
        sample = {field.name: getattr(self.sample, field.name) for field in fields(Sample)}
        description = {
            "settings": asdict(self.settings),
            "margins": asdict(self.margins),
            "accuracy": asdict(self.accuracy),
            "least_familiar": self.least_familiar,
            "sample": {name: sample.pop(name) for name in ("published", "linked_sets")},
            "questions": [asdict(question) for question in sample.pop("questions")],
        }
        arrays = {
            "description": np.frombuffer(json.dumps(description).encode(), np.uint8),
            "topics": self.topics,
            **{f"sample.{name}": array for name, array in sample.items()},
            **{f"examinee.{name}": array for name, array in self.examinee.arrays().items()},
        }
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in arrays.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        arrays = safetensors.numpy.load(data)
        description = json.loads(arrays["description"].tobytes())

        def under(prefix: str) -> dict[str, Any]:
            return {name.removeprefix(prefix): array for name, array in arrays.items() if name.startswith(prefix)}

        questions = [
            Question(**stored | {"keys": tuple(stored["keys"]), "distractors": tuple(stored["distractors"])})
            for stored in description["questions"]
        ]
        sample = Sample(questions=questions, **description["sample"], **under("sample."))
        settings = Settings(**description["settings"])
        return cls(
            settings,
            sample,
            method_named(settings.method).restore(under("examinee."), sample, settings),
            Margins(**description["margins"]),
            Accuracy(**description["accuracy"]),
            arrays["topics"],
            description["least_familiar"],
        )


def default_folds(method: str) -> int:
    return FINE_TUNED_FOLDS if method in FINE_TUNED else FOLDS


def train(
    bank: Bank, settings: Settings, folds: int | None = None, fold_done: Callable[[], object] = lambda: None
) -> tuple[Predictor, HeldOut]:
    """Measure the method on held-out items, then train it on all. `settings` are resolved."""
    held_out = cross_validate(bank, settings, folds or default_folds(settings.method), fold_done)
    sample = bank.whole
    examinee = method_named(settings.method).train(sample, settings)
    vectors = topics(sample.questions, settings.encoder)
    nearest_other = np.where(sample.groups[:, None] == sample.groups, -1, vectors @ vectors.T).max(axis=1)
    least_familiar = float(np.quantile(nearest_other, UNFAMILIAR_QUANTILE)) - UNFAMILIAR_MARGIN
    margins = Margins.from_errors(held_out.forecast, sample)
    return Predictor(settings, sample, examinee, margins, held_out.accuracy(), vectors, least_familiar), held_out


def _bank_mean(sample: Sample, count: int) -> Forecast:
    return Forecast.from_difficulty(
        np.full(count, sample.difficulty.mean()), np.full(count, np.median(sample.slope)), sample
    )
