"""Whether the default model's full fit converges on every real ratings file, over several seeds.

An assessment states one scale for all criteria, which may have scores that nobody gave: `--unused` adds some.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from benchmarks.drift_data import SHARED
from itembank.tables import Source
from raters.analysis.design import make_design
from raters.analysis.scales import Scale
from raters.engine import Ratings
from raters.engine.inference import fit
from raters.files import read_ratings


def files(pattern: str, *, unused: int = 0) -> Iterator[tuple[str, Ratings]]:
    for path in sorted((SHARED / "data/raters").glob(f"{pattern}*.csv")):
        if "published" in path.name:
            continue
        source = read_ratings(Source.open(path))
        if unused:
            scales = source.scales.values()
            stated = Scale(min(scale.lowest for scale in scales), max(scale.highest for scale in scales) + unused)
            source = replace(source, scales=dict.fromkeys(source.scales, stated))
        yield path.stem, make_design(source).ratings


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=10)
    parser.add_argument("--files", default="", help="the start of their names")
    parser.add_argument("--unused", type=int, default=0)
    options = parser.parse_args()
    if not (SHARED / "data").is_dir():
        raise SystemExit("Skipped: the real data sets are not in ../shared/data")
    print(f"{'file':26} converged  worst R-hat  least ESS  divergences  most draws  CPU seconds a fit")
    for name, ratings in files(options.files, unused=options.unused):
        started = time.process_time()
        checks = [fit(ratings, seed=seed).diagnostics for seed in range(options.seeds)]
        converged, rhat, ess, divergences, draws = np.array(
            [[each.converged, each.rhat_max, each.ess_min, each.divergences, each.draws] for each in checks]
        ).T
        print(
            f"{name:26} {converged.sum():3.0f} of {options.seeds:2} {rhat.max():12.4f} {ess.min():10.0f}"
            f" {divergences.sum():12.0f} {draws.max():11.0f} {(time.process_time() - started) / options.seeds:18.1f}",
            flush=True,
        )


if __name__ == "__main__":
    main()
