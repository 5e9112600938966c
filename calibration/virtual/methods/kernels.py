"""Covariance functions between items, each a matrix of (new items, training items).

Scalar *measures* get linear kernels, and embeddings and hidden states get radial basis function (RBF) kernels.
Stored coefficients follow the alphabetical order of the kernels' names, so a new name must keep its place.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from calibration.virtual.features.extraction import Features
from calibration.virtual.features.near_copies import character_ngrams, fit_tfidf
from calibration.virtual.items import ItemText

Kernels = dict[str, NDArray[np.float32]]

FREQUENCIES = ("key_frequency", "option_frequency", "key_lemma_frequency", "option_lemma_frequency")
MEASURES = (*FREQUENCIES, "stem_frequency", "form", "similarities")
EMBEDDINGS = ("passage", "stem", "key", "distractors", "options")
SURFACE = (*MEASURES, "measures_rbf", "frequencies_rbf")
CONTEXT = ("context_stem", "context_key", "context_distractors")
STATED = "stated:"
# Standardised features are clipped here, so that an outlier is not extrapolated.
FURTHEST_SD = 3.5


class TextKernels:
    """Centred and scaled by the training items alone. Each has a variance near 1 among them."""

    def __init__(self, items: Sequence[ItemText], features: Features) -> None:
        blocks = _blocks(features)
        self.centres = {name: block.mean(axis=0) for name, block in blocks.items()}
        self.scales = {name: _scale(name, block) for name, block in blocks.items()}
        self.training = self._standardised(features)
        ngrams = character_ngrams([item.text for item in items])
        self.tfidf = fit_tfidf(ngrams)
        self.wording = self.tfidf.transform(ngrams)

    def __call__(self, items: Sequence[ItemText], features: Features) -> Kernels:
        new = self._standardised(features)
        kernels = {}
        for name, training in self.training.items():
            product = new[name] @ training.T
            if name not in (*MEASURES, "measures", "confidence"):
                distance = (new[name] ** 2).sum(axis=1)[:, None] + (training**2).sum(axis=1) - 2 * product
                product = np.exp(-distance / (4 if name.endswith("_rbf") else 2))
            kernels[name] = product
        # What makes an item hard may depend on its key: a true statement and a false one differ.
        for name in ("stem", "measures", "solver_item", "solver_end"):
            if name in kernels:
                kernels[f"{name}_by_key"] = kernels[name] * kernels["key"]
        del kernels["measures"]
        ngrams = self.tfidf.transform(character_ngrams([item.text for item in items]))
        kernels["wording"] = (ngrams @ self.wording.T).toarray().astype(np.float32)
        return kernels

    def _standardised(self, features: Features) -> Features:
        blocks = _blocks(features)
        return {
            name: np.clip((blocks[name] - self.centres[name]) * by_column, -FURTHEST_SD, FURTHEST_SD) * overall
            for name, (by_column, overall) in self.scales.items()
            if overall or name == "key"
        }


def stated_kernels(new: Sequence[dict[str, str]], training: Sequence[dict[str, str]]) -> Kernels:
    """Delta kernels, 1 where two items state the same: for each fact on which training items differ, and for all.

    Two items that both leave a fact out have nothing in common by that.
    """
    kernels = {}
    for name in sorted({name for facts in training for name in facts}):
        values, known = (np.array([facts.get(name, "") for facts in side]) for side in (new, training))
        if len(set(known)) > 1:
            kernels[STATED + name] = (np.equal.outer(values, known) & (known != "")).astype(np.float32)
    if len(kernels) > 1:
        kernels[STATED] = np.prod(list(kernels.values()), axis=0)
    return kernels


def _blocks(features: Features) -> Features:
    measures, frequencies = (np.hstack([features[name] for name in names]) for names in (MEASURES, FREQUENCIES))
    return features | {"measures": measures, "measures_rbf": measures, "frequencies_rbf": frequencies}


def _scale(name: str, block: NDArray[Any]) -> tuple[NDArray[np.float32], float]:
    """A factor for each column, and one that brings the block's total variance to 1, or 0 if it has none."""
    sd = block.std(axis=0, dtype=float)
    varies = sd > 1e-5
    by_column = varies / (1.0 if name in EMBEDDINGS else np.maximum(sd, 1e-5))
    total = float(np.linalg.norm(sd * by_column))
    return by_column.astype(np.float32), 1 / total if total else 0.0
