"""Time and peak memory of the whole `itembank calibrate` command on a simulated bank of 5,000 items.

Each examinee answers 100 items drawn at random, which is the sparsest design: no two share a form.
"""

import json
import multiprocessing
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import click
import numpy as np
import pandas as pd

from calibration.irt import ItemParameters
from calibration.irt.simulation import simulate_items, simulate_responses

ITEMS = 5000
TEST_LENGTH = 100


def bank() -> ItemParameters:
    return simulate_items(np.random.default_rng(0), ITEMS)


def write_responses(path: Path, count: int) -> None:
    rng, examinees = np.random.default_rng(count), count // TEST_LENGTH
    forms = np.array([rng.choice(ITEMS, TEST_LENGTH, replace=False) for _ in range(examinees)])
    responses = simulate_responses(rng, bank(), rng.normal(size=examinees), forms)
    item = pd.Categorical.from_codes(responses.item, responses.items)
    pd.DataFrame({"examinee": responses.examinee, "item": item, "score": responses.score}).to_csv(path, index=False)


@click.command()
@click.argument("millions", nargs=-1, type=float)
def main(millions: tuple[float, ...]) -> None:
    print("responses   command s   estimation s   peak GB   95% intervals that cover a, d")
    for count in [round(each * 1e6) for each in millions or (2.5, 5, 10)]:
        with tempfile.TemporaryDirectory() as name:
            folder = Path(name)
            # Simulating elsewhere keeps this process small: a child's peak starts from its parent's.
            writer = multiprocessing.Process(target=write_responses, args=(folder / "in.csv", count))
            writer.start()
            writer.join()
            started = time.perf_counter()
            command = [sys.executable, "-m", "itembank", "calibrate", str(folder / "in.csv"), "--out", name]
            usage = os.wait4(subprocess.Popen(command, stdout=subprocess.DEVNULL).pid, 0)[2]
            seconds = time.perf_counter() - started
            fit, truth = json.loads((folder / "fit.json").read_text()), bank()
            found = pd.read_csv(folder / "items.csv").set_index("item_id").loc[list(truth.items)]
        assert fit["converged"]
        slope, intercept = (
            ((found[column] - values).abs() < 1.96 * found[f"se_{column}"]).mean()
            for column, values in (("a", truth.slope), ("intercept", truth.intercept))
        )
        peak = usage.ru_maxrss * 1024 / 1e9
        print(f"{count:>10,} {seconds:10.1f} {fit['seconds']:14.1f} {peak:9.2f}   {slope:.1%}, {intercept:.1%}")


if __name__ == "__main__":
    main()
