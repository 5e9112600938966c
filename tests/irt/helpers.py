import json
from dataclasses import replace
from pathlib import Path

import numpy as np

from calibration.irt import ItemParameters, Responses
from calibration.irt.simulation import simulate_items, simulate_responses

REFERENCE = json.loads((Path(__file__).parent / "reference.json").read_text())


def from_rows(rows):
    """A string for each examinee, with a digit for each item or a dot where it was not shown."""
    cells = np.array([list(row) for row in rows])
    examinee, item = np.nonzero(cells != ".")
    names = [tuple(f"{prefix}{n + 1}" for n in range(size)) for prefix, size in zip("pi", cells.shape, strict=True)]
    return Responses(*names, examinee.astype(np.int32), item.astype(np.int32), cells[examinee, item].astype(np.int8))


def simulated(seed, examinees, items, mean=0.0):
    rng = np.random.default_rng(seed)
    truth = simulate_items(rng, items)
    return truth, simulate_responses(rng, truth, rng.normal(mean, 1, examinees))


def with_cohorts(responses, *sizes):
    names = tuple(f"c{number + 1}" for number in range(len(sizes)))
    return replace(responses, cohorts=names, cohort=np.repeat(np.arange(len(sizes)), sizes))


def made_easier(parameters, item, logits):
    difficulty = parameters.difficulty - logits * (np.arange(len(parameters)) == item)
    return ItemParameters.from_difficulties(parameters.items, parameters.slope, difficulty)


def stacked(first, second):
    """Two sets of examinees on the same items, as cohorts c1 and c2."""
    people = len(first.examinees)
    both = Responses(
        (*first.examinees, *(f"late-{name}" for name in second.examinees)),
        first.items,
        np.r_[first.examinee, second.examinee + people],
        np.r_[first.item, second.item],
        np.r_[first.score, second.score],
    )
    return with_cohorts(both, people, len(second.examinees))
