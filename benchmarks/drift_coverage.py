"""How often 95% intervals hold the simulated truth, and how much error a model of drift takes out of abilities."""

import argparse
from dataclasses import replace

import numpy as np

from raters.analysis.scores.fitted import plain_scores
from raters.engine import Estimate, Tier
from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate

BASE = Season(examinees=1500, raters=20, slots=6)
SEASONS = {
    "steady": BASE,
    "walks": replace(BASE, walk_sd=0.15),
    "jumps": replace(BASE, walk_sd=0.05, jumps={rater: (0.3 + rater / 10, (-1.0) ** rater) for rater in range(4)}),
    "halo": replace(BASE, examinees=400, raters=12, slots=4, categories=(4,) * 5, halo=0.7, walk_sd=0.15),
}
DRIFTING = replace(BASE, walk_sd=0.3, benchmark_share=0.05)


def covered(estimate: Estimate, truth: np.ndarray) -> float:
    return np.nanmean((estimate.lower <= truth) & (truth <= estimate.upper))


def coverage(tier: Tier, seeds: int) -> None:
    for name, season in SEASONS.items():
        rows = []
        for seed in range(seeds):
            simulated = simulate(season, seed=seed)
            fitted = fit(simulated.ratings, tier=tier, seed=seed)
            converged = tier == "quick" or fitted.diagnostics.converged
            rows.append(
                [covered(fitted.severity, simulated.severity), covered(fitted.ability, simulated.ability), converged]
            )
        (severity, ability, converged), errors = np.mean(rows, axis=0), np.std(rows, axis=0, ddof=1) / np.sqrt(seeds)
        note = f", converged {converged:.0%}" if tier == "full" else ""
        print(
            f"{tier:5} {name:6} {seeds} seeds: severity {severity:.1%} ± {errors[0]:.1%}, ability {ability:.1%}{note}"
        )


def ability_error(seeds: int) -> None:
    rows = []
    for seed in range(seeds):
        simulated = simulate(DRIFTING, seed=seed)
        fits = [fit(simulated.ratings, model=model, tier="quick") for model in ("adaptive", "markov", "static")]
        # Raw means get the best straight line to the truth, which no user could know.
        means = plain_scores(simulated.ratings, fits[0])["raw_mean"].to_numpy()
        raw = np.polyval(np.polyfit(means, simulated.ability, 1), means)
        rows.append([np.std(values - simulated.ability) for values in (*(each.ability.mean for each in fits), raw)])
    errors = np.array(rows)
    print(
        "RMS error of ability under drift: adaptive {:.3f}, markov {:.3f}, static {:.3f}, raw means {:.3f}".format(
            *errors.mean(0)
        )
    )
    print(
        f"  adaptive beats static and raw means in {(errors[:, 0] < errors[:, 2:].min(axis=1)).sum()} of {seeds} seeds"
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick-seeds", type=int, default=60)
    parser.add_argument("--full-seeds", type=int, default=8)
    options = parser.parse_args()
    if options.quick_seeds:
        coverage("quick", options.quick_seeds)
        ability_error(options.quick_seeds)
    if options.full_seeds:
        coverage("full", options.full_seeds)


if __name__ == "__main__":
    main()
