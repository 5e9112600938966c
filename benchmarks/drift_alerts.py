"""How soon alerts come and how often they are false, on simulated seasons of 40 raters with 400 ratings each.

The quick tier is refitted after every 25 ratings a rater, as in live scoring. A false alert at any look counts.
"""

import argparse
from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from raters.analysis.scores.fitted import plain_scores
from raters.engine import FittedModel, Ratings
from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate, so_far

SEASON = Season(examinees=8000, raters=40, slots=8)
SCALES = {"spread 1.0": replace(SEASON, spread=1.0, step_width=3.0), "spread 1.7": SEASON}
LOOKS, EVERY = 16, 25
JUMPS = {rater: (look / LOOKS, (-1.0) ** rater) for rater, look in enumerate([6, 7, 8, 8, 9, 10])}
FAULTS = {"severity": {6, 7}, "inconsistency": {8}, "range": {9, 10}}
FAULTY = {"severity": {6: 1.6, 7: -1.6}, "consistency": {8: 0.35}, "step_stretch": {9: 2.0, 10: 0.3}}


def live(ratings: Ratings, every: int = 1) -> Iterator[tuple[int, FittedModel]]:
    start = None
    for look in range(every, LOOKS + 1, every):
        fitted = fit(so_far(ratings, len(ratings) * look // LOOKS), tier="quick", warm_start=start)
        start = fitted.warm_start
        yield look, fitted


def alerts(name: str, season: Season, seeds: int) -> None:
    found, false, delays = Counter(), Counter(), []
    faulty = FAULTS | {"drift": set(JUMPS)}
    # A rater who has jumped by a logit may well have become severe, so is not counted either way for that.
    excused = faulty | {"severity": FAULTS["severity"] | set(JUMPS)}
    for seed in range(seeds):
        first = {}
        for look, fitted in live(simulate(replace(season, jumps=JUMPS, **FAULTY), seed=seed).ratings):
            for alert in fitted.alerts:
                if alert.kind != "drift" or look > JUMPS.get(alert.rater, [0])[0] * LOOKS:
                    first.setdefault((alert.kind, alert.rater), look)
        found.update(kind for kind, rater in first if rater in faulty[kind])
        false.update(kind for kind, rater in first if rater not in excused[kind])
        delays += [(first.get(("drift", rater), np.inf) - at * LOOKS) * EVERY for rater, (at, _) in JUMPS.items()]
    within = ", ".join(f"{count}: {np.mean(np.array(delays) <= count):.1%}" for count in (50, 75, 100))
    print(f"{name}, {seeds} seeds. Of {len(delays)} jumps of 1 logit, flagged within {within}")
    for kind, raters in faulty.items():
        others = seeds * (season.raters - len(excused[kind]))
        print(
            f"  {kind:14} found {found[kind] / seeds / len(raters):6.1%}, false {false[kind] / others:5.1%} of {others}"
        )


def halves(values: np.ndarray) -> float:
    early, late = np.array_split(values, 2)
    return late.mean() - early.mean()


def abler_cohort(seeds: int) -> None:
    flagged, moves, gaps = [], [], []
    for seed in range(seeds):
        ratings = simulate(replace(SEASON, cohort_shift=0.5), seed=seed).ratings
        fits = [fitted for _, fitted in live(ratings, every=2)]
        flagged.append(len({a.rater for fitted in fits for a in fitted.alerts if a.kind == "drift"}) / SEASON.raters)
        moves.append(abs(halves(fits[-1].panel_severity.mean)))
        # The same two scores from the same two raters, once in each half of the season.
        marks = np.sort((ratings.rater * 5 + ratings.category).reshape(-1, 2), axis=1) @ [1000, 1]
        _, early, late = np.intersect1d(*np.split(marks, 2), return_indices=True)
        fair = np.split(plain_scores(ratings, fits[-1])["fair_score"].to_numpy(), 2)
        gaps.append(abs(np.mean(fair[1][late] - fair[0][early])))
    print(f"Later half 0.5 abler, {seeds} seeds: drift alerts for {np.mean(flagged):.1%} of raters (8 looks);")
    print(f"  panel moves {max(moves):.3f} logits at most; equal ratings differ by {max(gaps):.4f} points at most")


def harsher_panel(examinees: int, seeds: int) -> None:
    shifts, raw, fair, told = [], [], [], []
    for seed in range(seeds):
        simulated = simulate(replace(SEASON, examinees=examinees, panel_shift=0.5, benchmark_share=0.05), seed=seed)
        fitted = fit(simulated.ratings, tier="quick")
        shifts.append(halves(fitted.panel_severity.mean))
        told.append(any(alert.rater is None for alert in fitted.alerts))
        truth, table = simulated.ability[:examinees], plain_scores(simulated.ratings, fitted)[:examinees]
        for gaps, scores in (raw, table["raw_mean"].to_numpy()), (fair, table["fair_score"].to_numpy()):
            gaps.append(halves(scores - np.polyval(np.polyfit(truth, scores, 3), truth)))
    close = np.mean(np.abs(np.array(shifts) - 0.5) < 0.15)
    print(f"Panel 0.5 harsher, {examinees} scripts, {seeds} seeds: shift {np.mean(shifts):.3f} ± {np.std(shifts):.3f},")
    print(f"  within 0.15 in {close:.0%}, panel alert in {np.mean(told):.0%}; at equal ability, late less early is")
    print(f"  {np.mean(raw):.3f} points raw and {np.mean(fair):.3f} fair")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=20)
    seeds = parser.parse_args().seeds
    harsher_panel(SEASON.examinees, 2 * seeds)
    harsher_panel(4 * SEASON.examinees, seeds)
    abler_cohort(seeds)
    for name, season in SCALES.items():
        alerts(name, season, seeds)


if __name__ == "__main__":
    main()
