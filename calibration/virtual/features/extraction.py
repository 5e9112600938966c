"""Numbers read from an item's text. None comes from responses, or depends on the options' order."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Any

import numpy as np
import regex
from numpy.typing import NDArray

from calibration.virtual.features.cache import Reader, remembered
from calibration.virtual.features.frozen import Vectors, embed, solve, states_in_context
from calibration.virtual.features.words import words, zipfs
from calibration.virtual.items import Question
from calibration.virtual.settings import NO_SOLVER, Settings

Features = dict[str, NDArray[Any]]

NEGATION = regex.compile(r"\b(not|never|except|cannot|no|incorrect)\b|ない|誤", regex.I)
WORDLESS_ZIPF = 5.0


def read(questions: Sequence[Question], settings: Settings, like: Features | None = None) -> Features:
    """Blocks of features by name, each (items, width). A reader runs only if `like`, when given, has its blocks."""
    features: Features = {}
    for first_block, reader, source in (
        ("passage", _embedded, settings.encoder),
        ("stem_frequency", _counted, settings.language),
        ("key_lemma_frequency", _counted_by_lemma, settings.language),
        ("context_stem", _in_context, settings.context_encoder_name()),
        ("solver_item", _solved, settings.solver),
    ):
        if source not in ("", NO_SOLVER) and (like is None or first_block in like):
            features |= _read(reader, questions, source)
    return features


def topics(questions: Sequence[Question], encoder: str) -> Vectors:
    """Unit vectors for what items are about, to find similar and unfamiliar ones."""
    features = _read(_embedded, questions, encoder)
    return _unit(features["stem"] + features["options"])


def _read(reader: Reader[Features], questions: Sequence[Question], source: str) -> Features:
    rows = remembered(reader, questions, source)
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


def _embedded(questions: Sequence[Question], encoder: str) -> list[Features]:
    texts = [text for question in questions for text in (question.passage, question.stem, *question.options)]
    vectors = embed(texts, encoder)
    return [_meaning(question, vectors) for question in questions]


def _counted(questions: Sequence[Question], language: str) -> list[Features]:
    return [_surface(question, language) for question in questions]


def _counted_by_lemma(questions: Sequence[Question], language: str) -> list[Features]:
    return [_frequencies(question, language, all_forms=True) for question in questions]


def _in_context(questions: Sequence[Question], encoder: str) -> list[Features]:
    return [
        {"context_stem": stem, "context_key": key, "context_distractors": distractors}
        for stem, key, distractors in states_in_context(questions, encoder)
    ]


def _solved(questions: Sequence[Question], solver: str) -> list[Features]:
    return [
        {"solver_item": whole, "solver_key": key, "solver_end": end, "confidence": confidence}
        for (whole, key, end), confidence in zip(*solve(questions, solver), strict=True)
    ]


def _meaning(question: Question, vectors: Mapping[str, Vectors]) -> Features:
    stem = vectors[question.stem]
    keys = np.array([vectors[key] for key in question.keys])
    distractors = np.array([vectors[option] for option in question.distractors or ("",)])
    key = _unit(keys.mean(axis=0))
    stem_words = set(words(question.stem))

    def overlap(option: str) -> float:
        own = set(words(option))
        return len(own & stem_words) / max(len(own), 1)

    similarities = [
        stem @ key,
        (distractors @ stem).mean(),
        stem @ key - (distractors @ stem).max(),
        (distractors @ key).mean(),
        (distractors @ key).max(),
        (keys @ keys.T).min() if len(keys) > 1 else 1.0,
        fmean(map(overlap, question.keys)) - max(map(overlap, question.distractors), default=0),
    ]
    return {
        "passage": vectors[question.passage] * bool(question.passage),
        "stem": stem,
        "key": key,
        "distractors": _unit(distractors.mean(axis=0)),
        "options": _unit(np.r_[keys, distractors].mean(axis=0)),
        "similarities": np.array(similarities),
    }


def _surface(question: Question, language: str) -> Features:
    stem = zipfs(question.stem, language) or [WORDLESS_ZIPF]
    key_length = fmean(math.log1p(len(key)) for key in question.keys)
    distractor_lengths = [math.log1p(len(option)) for option in question.distractors or ("",)]
    form = [
        math.log1p(len(question.passage)),
        math.log1p(len(question.stem)),
        key_length,
        fmean(distractor_lengths),
        key_length - max(distractor_lengths),
        math.log(len(question.options)),
        len(question.keys),
        fmean(any(character.isdigit() for character in option) for option in question.options),
        bool(NEGATION.search(question.stem)),
    ]
    features = {"stem_frequency": np.array([fmean(stem), min(stem)]), "form": np.array(form)}
    return features | _frequencies(question, language, all_forms=False)


def _frequencies(question: Question, language: str, *, all_forms: bool) -> Features:
    known = {text: zipfs(text, language, all_forms=all_forms) or [WORDLESS_ZIPF] for text in question.options}
    keys, options = ([known[text] for text in texts] for texts in (question.keys, question.options))
    name = "lemma_frequency" if all_forms else "frequency"
    return {
        f"key_{name}": np.array([fmean(map(fmean, keys)), min(map(min, keys))]),
        f"option_{name}": np.array([fmean(map(fmean, options)), median(map(min, options))]),
    }


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
