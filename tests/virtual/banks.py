"""Simulated vocabulary banks, in which rarer words are harder."""

import functools
from dataclasses import replace

import numpy as np
import pandas as pd
import wordfreq

from calibration.irt import ItemParameters
from calibration.irt.simulation import simulate_responses
from calibration.virtual.bank import TrainingBank
from calibration.virtual.items import ItemText
from calibration.virtual.settings import NO_MODEL, SMALL_ENGLISH_ENCODER, PredictorSettings

SMALL = PredictorSettings(encoder=SMALL_ENGLISH_ENCODER, solver=NO_MODEL, language="en")
STEM = "Which of these is the word that fits?"


@functools.cache
def _words():
    return [word for word in wordfreq.top_n_list("en", 40_000)[200:] if word.isalpha() and len(word) > 3]


def vocabulary(count=48, seed=0, prefix="v"):
    """Items and their true parameters."""
    random = np.random.default_rng(seed)
    rarity = random.permutation(np.linspace(0, 1, count))
    items = []
    for number, rank in enumerate((150 * 200**rarity).astype(int)):
        key, *others = map(str, random.choice(_words()[rank // 2 : rank + 100], 4, replace=False))
        items.append(
            ItemText(id=f"{prefix}{number}", stem=STEM, keys=(key,), distractors=tuple(sorted(others)), key_letters="A")
        )
    difficulty = 4 * rarity - 2 + random.normal(0, 0.4, count)
    ids = [item.id for item in items]
    return items, ItemParameters.from_difficulties(ids, random.lognormal(0.1, 0.2, count), difficulty)


def answered(parameters, people=200, seed=0):
    random = np.random.default_rng(seed)
    return simulate_responses(random, parameters, random.normal(size=people))


def response_table(responses):
    columns = (responses.examinee, np.array(responses.items)[responses.item], responses.score)
    return pd.DataFrame(dict(zip(("examinee_id", "item_id", "correct"), columns, strict=True)))


def vocabulary_bank(count=48):
    items, parameters = vocabulary(count)
    return TrainingBank.from_responses(items, answered(parameters))


def shuffled(items, seed=0):
    texts = np.random.default_rng(seed).permutation(items)
    return [replace(text, id=item.id) for text, item in zip(texts, items, strict=True)]
