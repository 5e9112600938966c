"""Time form assembly on a simulated bank: python -m benchmarks.assembly [--items N] [--banks N]."""

import argparse
import statistics
import time
from dataclasses import replace

import numpy as np

from itembank.assembly.solver.diagnosis import NoFormError
from itembank.assembly.solver.solve import assemble
from itembank.assembly.solver.spec import Candidate, FormSpec, PretestSlots, SubjectCount, information

SUBJECTS = [(f"Area {area}", f"Topic {topic}") for area in range(3) for topic in range(2)]
TARGET = ((-2.0, 7.0), (-1.0, 14.0), (0.0, 18.0), (1.0, 15.0), (2.0, 8.0))


def simulated_bank(size: int, seed: int) -> list[Candidate]:
    """3PL items: a fifth in passages of four, and a tenth awaiting pre-test."""
    rng = np.random.default_rng(seed)
    return [
        Candidate(
            id=str(number),
            a=rng.lognormal(0.3, 0.35),
            b=rng.normal(0, 1.2),
            c=rng.uniform(0, 0.25),
            subject=SUBJECTS[number // 4 % len(SUBJECTS)],
            passage=f"P{number // 4}" if number < size // 5 else None,
            pretest=number >= size - size // 10,
        )
        for number in range(size)
    ]


def designs(size: int, seed: int) -> dict[str, FormSpec]:
    rng = np.random.default_rng(seed)
    anchors = tuple(str(size // 2 + number) for number in range(6))
    pairs = ((str(one), str(other)) for one, other in rng.integers(size // 5, size, (size // 5, 2)))
    design = FormSpec(
        length=60,
        subjects=tuple(SubjectCount(subject, 9, 11) for subject in SUBJECTS),
        target=TARGET,
        tolerance=0.05,
        anchors=anchors,
        enemies=tuple(pair for pair in pairs if not set(pair) <= set(anchors)),
        pretest=(PretestSlots(2, upper=-1), PretestSlots(2, -1, 1), PretestSlots(2, lower=1)),
    )
    return {
        "One form": design,
        "One form, no target": replace(design, target=()),
        "One form, 2 or 3 items a passage": replace(design, passage_items=(2, 3)),
        "Four parallel forms": replace(design, forms=4),
        "Four parallel forms, no target": replace(design, forms=4, target=()),
        "Ten parallel forms": replace(design, forms=10),
        "Naming an impossible target": replace(design, target=(*TARGET, (3.0, 60.0))),
    }


def run(bank: list[Candidate], design: FormSpec) -> tuple[float, float]:
    """CPU seconds, and the largest share by which a form misses the target or, without one, the forms' mean."""
    start = time.process_time()
    try:
        forms = assemble(bank, design)
    except NoFormError:
        return time.process_time() - start, np.nan
    seconds = time.process_time() - start
    theta, wanted = np.array(TARGET).T
    curves = np.array([information(form, theta).sum(axis=0) for form in forms])
    return seconds, np.abs(curves / (wanted if design.target else curves.mean(axis=0)) - 1).max()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--items", type=int, default=5000)
    parser.add_argument("--banks", type=int, default=5)
    arguments = parser.parse_args()
    size, seeds = arguments.items, range(arguments.banks)
    print("| FormSpec | Median CPU seconds | Slowest | Largest miss |\n|---|---|---|---|")
    for name in designs(size, 0):
        seconds, misses = zip(
            *(run(simulated_bank(size, seed), designs(size, seed)[name]) for seed in seeds), strict=True
        )
        miss = "" if np.isnan(misses).any() else f"{max(misses):.1%}"
        print(f"| {name} | {statistics.median(seconds):.1f} | {max(seconds):.1f} | {miss} |", flush=True)


if __name__ == "__main__":
    main()
