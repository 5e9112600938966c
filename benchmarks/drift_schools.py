"""Whether a weak school passes for a harsh rater, on simulated seasons in which scripts are dealt by school.

Thirty identical raters each read one school's 40 scripts in each of 10 slots, and a random rater reads a fifth again.
"""

import argparse
import time
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from raters.engine import FittedModel, Ratings, Tier
from raters.engine.inference import fit
from raters.engine.simulation import Season, Simulated, simulate, so_far

SCHOOLS = Season(
    examinees=12_000,
    raters=30,
    readings=1,
    second_share=0.2,
    school_slots=1,
    school_sd=0.6,
    spread=1.3,
    severity_sd=0,
    consistency_sd=0,
    step_sd=0,
)
UNLIKE = replace(SCHOOLS, severity_sd=0.4, consistency_sd=0.15, step_sd=0.2)
JUMPS = {rater: (0.4 + 0.1 * (rater // 3), (-1.0) ** rater) for rater in range(6)}


class Case(NamedTuple):
    season: Season
    named: bool = False
    timed: bool = True

    def ratings(self, ratings: Ratings) -> Ratings:
        return replace(ratings, group=ratings.group if self.named else None, time=ratings.time if self.timed else None)


CASES = {
    "unnamed": Case(SCHOOLS),
    "named": Case(SCHOOLS, named=True),
    "slots only": Case(SCHOOLS, timed=False),
    "slots only, named": Case(SCHOOLS, named=True, timed=False),
    "pairs": Case(replace(SCHOOLS, examinees=6000, readings=2), timed=False),
    "pairs alone": Case(replace(SCHOOLS, examinees=6000, readings=2, second_share=0), timed=False),
    "all read twice": Case(replace(SCHOOLS, examinees=6000, second_share=1), timed=False),
    "all season": Case(replace(SCHOOLS, school_slots=10)),
    "all season, named": Case(replace(SCHOOLS, school_slots=10), named=True),
    "2.5 slots": Case(replace(SCHOOLS, school_slots=2.5)),
    "2.5 slots, named": Case(replace(SCHOOLS, school_slots=2.5), named=True),
    "5 slots": Case(replace(SCHOOLS, school_slots=5)),
    "5 slots, named": Case(replace(SCHOOLS, school_slots=5), named=True),
    "unlike": Case(UNLIKE),
    "unlike, slots only": Case(UNLIKE, timed=False),
    "unlike, all season": Case(replace(UNLIKE, school_slots=10)),
    "unlike, one slot": Case(replace(UNLIKE, examinees=1200, slots=1)),
    "none read twice": Case(replace(SCHOOLS, second_share=0)),
    "dealt at random": Case(replace(SCHOOLS, school_slots=None, school_sd=0)),
}


def severity_error(simulated: Simulated, fitted: FittedModel) -> np.ndarray:
    """By rating."""
    truth = simulated.severity[simulated.ratings.rater, simulated.ratings.slot]
    return fitted.relative_severity.mean - (truth - truth.mean())


def put_down_to_rater(simulated: Simulated, fitted: FittedModel) -> float:
    """The slope of the error in the first reader's leniency on the school's true level."""
    first = np.unique(simulated.ratings.examinee, return_index=True)[1]
    level = simulated.school_level - simulated.school_level.mean()
    return -(severity_error(simulated, fitted)[first] @ level) / max(level @ level, 1e-9)


def flagged(fitted: FittedModel, kind: str) -> set[int]:
    return {alert.rater for alert in fitted.alerts if alert.kind == kind}


def steady(name: str, tier: Tier, seeds: int) -> None:
    case, rows, started = CASES[name], [], time.process_time()
    for seed in range(seeds):
        simulated = simulate(case.season, seed=seed)
        fitted = fit(case.ratings(simulated.ratings), tier=tier, seed=seed)
        alerts = [len(flagged(fitted, kind)) / case.season.raters for kind in ("drift", "severity")]
        wrong = np.mean(np.abs(severity_error(simulated, fitted)) > 2 * fitted.relative_severity.sd)
        converged = tier == "quick" or fitted.diagnostics.converged
        rows.append([*alerts, put_down_to_rater(simulated, fitted), wrong, fitted.batch_spread, converged])
    drift, severity, share, wrong, spread, converged = np.mean(rows, axis=0)
    print(
        f"{name:18} {drift:6.1%} {severity:9.1%} {share:9.1%} {wrong:12.1%} {spread:7.2f}"
        f" {(time.process_time() - started) / seeds:6.1f}" + (f"  converged {converged:.0%}" if tier == "full" else ""),
        flush=True,
    )


def jumps(name: str, seeds: int) -> None:
    """The quick tier is refitted after every slot, and a false alert at any look counts."""
    case, delays, false = CASES[name], [], 0
    for seed in range(seeds):
        ratings, first, start = simulate(replace(case.season, jumps=JUMPS), seed=seed).ratings, {}, None
        for slots in range(2, case.season.slots + 1):
            seen = so_far(ratings, int((ratings.slot < slots).sum()))
            fitted = fit(case.ratings(seen), tier="quick", warm_start=start)
            start = fitted.warm_start
            for rater in flagged(fitted, "drift"):
                if slots > JUMPS.get(rater, [0])[0] * case.season.slots:
                    first.setdefault(rater, slots)
        delays += [first.get(rater, np.inf) - round(at * case.season.slots) for rater, (at, _) in JUMPS.items()]
        false += len(first.keys() - JUMPS.keys())
    within = ", ".join(f"{slots}: {np.mean(np.array(delays) <= slots):.0%}" for slots in range(1, 6))
    others = seeds * (case.season.raters - len(JUMPS))
    print(f"{name}: of {len(delays)} jumps of 1 logit, flagged within slots {within}; false {false / others:.1%}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--quick-seeds", type=int, default=10)
    parser.add_argument("--full-seeds", type=int, default=3)
    parser.add_argument("--jump-seeds", type=int, default=10)
    parser.add_argument("--cases", nargs="+", choices=CASES, help="by default all, and the first two in the full tier")
    options = parser.parse_args()
    for tier, seeds, names in ("quick", options.quick_seeds, CASES), ("full", options.full_seeds, list(CASES)[:2]):
        if seeds:
            print(f"{f'{tier}, {seeds} seeds':18}  drift  severity  to rater  beyond 2 SD  spread  CPU s")
            for name in options.cases or names:
                steady(name, tier, seeds)
    if options.jump_seeds:
        for name in options.cases or ("unnamed", "dealt at random"):
            jumps(name, options.jump_seeds)


if __name__ == "__main__":
    main()
