"""Simulated responses to the demo's items, with three planted faults for the review to find."""

from datetime import timedelta
from string import ascii_uppercase

import numpy as np
import pandas as pd
from django.utils import timezone

from calibration.irt import ItemParameters
from calibration.irt.simulation import simulate_scores
from itembank.delivery.importing import import_responses
from itembank.delivery.models import Batch
from itembank.items.demo import intended_difficulties
from itembank.items.models import ItemVersion
from itembank.tables import Source, table_bytes

SOURCE = "simulated responses.csv"
EXAMINEES = 1200
FORM_LENGTH = 50
DAYS = 120


def load() -> None:
    if Batch.objects.filter(source=SOURCE).exists():
        return
    rng = np.random.default_rng(0)
    intended = intended_difficulties()
    versions = list(
        ItemVersion.objects.filter(item__code__in=intended, number=1).select_related("item").order_by("item__code")
    )
    codes = [version.item.code for version in versions]
    difficulty = np.array([intended[code] for code in codes]) + rng.normal(0, 0.3, len(codes))
    truth = ItemParameters.from_difficulties(codes, rng.lognormal(0.15, 0.2, len(codes)), difficulty)
    miskeyed, leaked, biased = np.argsort(np.abs(difficulty))[:3]

    # Overlapping forms, taken by two cohorts; the later one is a little abler.
    forms = np.resize(rng.permutation(len(codes)), (-(-2 * len(codes) // FORM_LENGTH), FORM_LENGTH // 2))
    forms = np.hstack([forms, np.roll(forms, 1, axis=0)])
    person = np.repeat(np.arange(EXAMINEES), FORM_LENGTH)
    item = forms[np.arange(EXAMINEES) % len(forms)].ravel()
    late, second_language = person >= 0.55 * EXAMINEES, (rng.random(EXAMINEES) < 0.4)[person]
    ability = rng.normal(size=EXAMINEES)[person] + 0.3 * late
    ability += 1.6 * ((item == leaked) & late) - 1.6 * ((item == biased) & second_language)

    options = np.array([len(version.options) for version in versions])
    best = np.array([ascii_uppercase.index(version.key[0]) for version in versions])
    best[miskeyed] = (best[miskeyed] + 1) % options[miskeyed]
    wrong_by = rng.integers(1, options[item]) * (1 - simulate_scores(rng, truth, item, ability))
    frame = pd.DataFrame(
        {
            "examinee": [f"simulated-{number + 1:04}" for number in person],
            "item": np.array(codes)[item],
            "chosen": np.array(list(ascii_uppercase))[(best[item] + wrong_by) % options[item]],
            "cohort": np.where(late, "Simulated, later", "Simulated, earlier"),
            "group": np.where(second_language, "second language", "first language"),
            "answered_at": timezone.now().replace(microsecond=0)
            - timedelta(days=DAYS)
            + pd.to_timedelta(person * DAYS // EXAMINEES, unit="D"),
        }
    )
    import_responses(
        source=Source(SOURCE, table_bytes(frame.drop_duplicates(["examinee", "item"]))), user=None, newest_versions=True
    )
