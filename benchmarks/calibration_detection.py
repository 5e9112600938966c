"""Simulated pre-tests with planted faults: bias of new difficulties, faults found, and sound items flagged.

Each replication has 40 four-option items. A first cohort calibrates 25 of them. A cohort 0.5 logits abler then takes
those, as anchors, with 15 new items. One anchor leaks between the two cohorts, one new item leaks halfway through the
pre-test, and one new item has a wrong key. A leak lowers b by 1.
"""

from dataclasses import replace

import click
import numpy as np
import pandas as pd

from calibration.irt import Responses, calibrate
from calibration.irt.linking import calibrate_and_link
from calibration.irt.review import Covariates, review_items
from calibration.irt.simulation import simulate_items, simulate_responses, simulate_scores

ITEMS, ANCHORS = 40, 25
LEAKED_ANCHOR, LEAKED_NEW, MISKEYED = 0, 25, 26


def replicate(seed: int, examinees: int) -> dict[str, float]:
    rng = np.random.default_rng(seed)
    truth = simulate_items(rng, ITEMS)
    anchors = calibrate(simulate_responses(rng, truth.take(range(ANCHORS)), rng.normal(size=examinees))).parameters

    person, item = np.divmod(np.arange(examinees * ITEMS, dtype=np.int32), ITEMS)
    leaked = (item == LEAKED_ANCHOR) | ((item == LEAKED_NEW) & (person >= examinees // 2))
    right = simulate_scores(rng, truth, item, rng.normal(0.5, 1, examinees)[person] + leaked)
    chosen = np.where(right, 0, rng.integers(1, 4, len(item)))
    score = (chosen == (item == MISKEYED)).astype(np.int8)
    responses = Responses(tuple(map(str, range(examinees))), truth.items, person, item, score)
    covariates = Covariates(
        pd.Categorical.from_codes(chosen, list("ABCD")), person * 600.0, ["x", "y"] * (examinees // 2)
    )

    found = calibrate(responses, anchors=anchors)
    flags = review_items(responses, found, covariates).table["flags"]
    without_options = review_items(responses, found, replace(covariates, chosen=None)).table["flags"]
    sound_new = np.arange(MISKEYED + 1, ITEMS)
    fits = {"fixed anchors": found}
    fits |= {method: calibrate_and_link(responses, anchors, method) for method in ("stocking-lord", "mean-sigma")}
    return {
        **{
            f"bias of b, {name}": (fit.parameters.difficulty - truth.difficulty)[sound_new].mean()
            for name, fit in fits.items()
        },
        "wrong key found": "wrong_key" in flags[MISKEYED],
        "wrong key found from scores alone": "wrong_key" in without_options[MISKEYED],
        "leaked anchor freed": "moved_anchor" in flags[LEAKED_ANCHOR],
        "leak during the pre-test found": "drift" in flags[LEAKED_NEW],
        "sound items flagged": (flags.drop([LEAKED_ANCHOR, LEAKED_NEW, MISKEYED]) != "").mean(),
    }


@click.command()
@click.option("--replications", default=60, show_default=True)
@click.argument("sizes", nargs=-1, type=int)
def main(replications: int, sizes: tuple[int, ...]) -> None:
    means = {
        f"{size:,} a cohort": pd.DataFrame(replicate(seed, size) for seed in range(replications)).mean()
        for size in sizes or (500, 1000)
    }
    print(pd.DataFrame(means).round(3).to_string())


if __name__ == "__main__":
    main()
