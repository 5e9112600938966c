"""Numbers read from an item's text. None comes from responses, or depends on the options' order."""

import math
from collections.abc import Mapping, Sequence
from statistics import fmean, median
from typing import Any

import numpy as np
import regex
from cachetools import LRUCache
from numpy.typing import NDArray

from calibration.virtual.frozen import Vectors, embed, solve, states_in_context
from calibration.virtual.questions import Question
from calibration.virtual.settings import NO_SOLVER, Settings
from calibration.virtual.words import words, zipfs

Features = dict[str, NDArray[Any]]

NEGATION = regex.compile(r"\b(not|never|except|cannot|no|incorrect)\b|ない|誤", regex.I)
WORDLESS_ZIPF = 5.0

# Folds, and a worker's next training, read the same items again. About 30 kB an item.
_read: LRUCache[object, Features] = LRUCache(maxsize=4096)


def read(questions: Sequence[Question], settings: Settings) -> Features:
    """Blocks of features by name, each (items, width)."""
    reader = (settings.encoder, settings.context_encoder, settings.solver, settings.language)
    known = {question.content: _read.get((reader, question.content)) for question in questions}
    if new := list({question.content: question for question in questions if not known[question.content]}.values()):
        for question, features in zip(new, _features(new, settings), strict=True):
            known[question.content] = _read[reader, question.content] = features
    rows = [known[question.content] or {} for question in questions]
    return {name: np.array([row[name] for row in rows], np.float32) for name in rows[0]}


def topics(features: Features) -> Vectors:
    """Unit vectors for what items are about, to find similar and unfamiliar ones."""
    return _unit(features["stem"] + features["options"])


def _features(questions: Sequence[Question], settings: Settings) -> list[Features]:
    texts = [text for question in questions for text in (question.passage, question.stem, *question.options)]
    vectors = embed(texts, settings.encoder)
    rows = [_meaning(question, vectors) | _surface(question, settings.language) for question in questions]
    in_context = states_in_context(questions, settings.context_encoder_name())
    for row, (stem, key, distractors) in zip(rows, in_context, strict=True):
        row.update(context_stem=stem, context_key=key, context_distractors=distractors)
    if settings.solver != NO_SOLVER:
        for row, (whole, key, end), confidence in zip(rows, *solve(questions, settings.solver), strict=True):
            row.update(solver_item=whole, solver_key=key, solver_end=end, confidence=confidence)
    return rows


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
    for name, all_forms in (("frequency", False), ("lemma_frequency", True)):
        known = {text: zipfs(text, language, all_forms=all_forms) or [WORDLESS_ZIPF] for text in question.options}
        keys, options = ([known[text] for text in texts] for texts in (question.keys, question.options))
        features[f"key_{name}"] = np.array([fmean(map(fmean, keys)), min(map(min, keys))])
        features[f"option_{name}"] = np.array([fmean(map(fmean, options)), median(map(min, options))])
    return features


def _unit(vectors: Vectors) -> Vectors:
    return np.asarray(vectors / np.maximum(np.linalg.norm(vectors, axis=-1, keepdims=True), 1e-9))
