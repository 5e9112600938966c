"""Which items are near copies of each other, by their wording."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from sklearn.feature_extraction.text import HashingVectorizer, TfidfTransformer

from calibration.virtual.items import ItemText

NEAR_COPY = 0.85
LONGEST_TEXT = 4000

_GRAMS = HashingVectorizer(analyzer="char_wb", ngram_range=(3, 5), n_features=2**18, alternate_sign=False, norm=None)


def character_ngrams(texts: Sequence[str]) -> Any:
    """Sparse counts of character 3- to 5-grams, which need no word boundaries or language."""
    return _GRAMS.transform([text[-LONGEST_TEXT:] or "∅" for text in texts])


def fit_tfidf(counts: Any) -> Any:
    """TF-IDF, under which the instructions that many items share count for little."""
    return TfidfTransformer(sublinear_tf=True).fit(counts)


def near_copies(items: Sequence[ItemText]) -> NDArray[np.bool_]:
    """(items, items): nearly the same stem, with nearly the same key or the same set of options.

    One word is much of a short stem, so where key and options agree it is enough that the whole text nearly does.
    """

    def alike(texts: list[str]) -> NDArray[np.bool_]:
        counts = character_ngrams(texts)
        vectors = fit_tfidf(counts).transform(counts)
        return np.asarray((vectors @ vectors.T).toarray() >= NEAR_COPY)

    stems = alike([item.stem for item in items])
    keys = alike([" ".join(item.keys) for item in items])
    options = alike([" ".join(item.options) for item in items])
    return stems & (keys | options) | keys & options & alike([item.text for item in items])


def copy_groups(items: Sequence[ItemText]) -> NDArray[np.intp]:
    """A number shared by items that would leak across folds: versions, near copies, items on one passage."""
    linked = near_copies(items)
    for name in ("family", "passage_id", "passage"):
        codes, _ = pd.factorize(np.array([getattr(item, name) or None for item in items], dtype=object))
        linked |= (codes[:, None] == codes) & (codes >= 0)
    return np.asarray(connected_components(sparse.csr_array(linked))[1], np.intp)
