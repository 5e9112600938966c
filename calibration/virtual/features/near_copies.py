"""Which items are near copies of each other, by their wording."""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from calibration.virtual.items import Question

NEAR_COPY = 0.85
LONGEST_TEXT = 4000

_GRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**18, alternate_sign=False, norm=None)


def letter_runs(texts: Sequence[str]) -> Any:
    """Sparse counts of runs of 3 to 5 characters, which need no word boundaries or language."""
    return _GRAMS.transform([text[-LONGEST_TEXT:] or "∅" for text in texts])


def weighting(counts: Any) -> Any:
    """TF-IDF, under which the instructions that many items share count for little."""
    return TfidfTransformer(sublinear_tf=True).fit(counts)


def near_copies(questions: Sequence[Question]) -> NDArray[np.bool_]:
    """(items, items): nearly the same stem, with nearly the same key or the same set of options.

    One word is much of a short stem, so where key and options agree it is enough that the whole text nearly does.
    """

    def alike(texts: list[str]) -> NDArray[np.bool_]:
        counts = letter_runs(texts)
        vectors = weighting(counts).transform(counts)
        return np.asarray((vectors @ vectors.T).toarray() >= NEAR_COPY)

    stems = alike([question.stem for question in questions])
    keys = alike([" ".join(question.keys) for question in questions])
    options = alike([" ".join(question.options) for question in questions])
    return stems & (keys | options) | keys & options & alike([question.text for question in questions])


def copy_groups(questions: Sequence[Question]) -> NDArray[np.intp]:
    """A number shared by items that give each other away: versions, near copies, items on one passage."""
    linked = near_copies(questions)
    for codes in _shared(questions):
        linked |= (codes[:, None] == codes) & (codes >= 0)
    return np.asarray(connected_components(sparse.csr_array(linked))[1], np.intp)


def _shared(questions: Sequence[Question]) -> Iterator[NDArray[np.intp]]:
    for name in ("family", "passage_id", "passage"):
        yield pd.factorize(np.array([getattr(question, name) or None for question in questions], dtype=object))[0]
