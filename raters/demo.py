"""A simulated scoring season, in which a few raters have faults to be found."""

from datetime import timedelta

import numpy as np
from django.utils import timezone

from itembank.accounts.demo import demo_user
from itembank.accounts.roles import Role
from itembank.delivery.models import Examinee
from raters.engine.simulation import Season, simulate
from raters.services.assessments import create_assessment
from raters.services.ratings import NewRating, store_ratings

SLUG = "demo-writing"
CRITERIA = ("content", "language")
BIASED = 5  # who takes a point off most marks for the south
SEASON = Season(
    examinees=900,
    raters=12,
    slots=10,
    categories=(6, 6),
    halo=0.3,
    spread=2.2,
    step_width=6.5,
    benchmark_share=0.08,
    benchmarks=12,
    jumps={2: (0.5, 1.4), 7: (0.7, -1.5)},
    severity={4: 1.6},
    consistency={9: 0.25},
    step_stretch={10: 1.9},
)


def load() -> None:
    assessment, created = create_assessment(slug=SLUG, name="Writing (simulated ratings)", min_score=1, max_score=6)
    if not created:
        return
    ratings = simulate(SEASON, seed=1).ratings
    assert ratings.time is not None
    start = timezone.now().replace(hour=0, minute=0, second=0, microsecond=0) - timedelta(days=SEASON.slots)
    examinees = [
        f"sim-writer-{n + 1:03}" if n < SEASON.examinees else f"sim-benchmark-{n + 1 - SEASON.examinees}"
        for n in range(ratings.examinees)
    ]
    south = (ratings.examinee % 2 == 1) & (ratings.examinee < SEASON.examinees)
    docked = south & (ratings.rater == BIASED) & (np.random.default_rng(0).random(len(ratings)) < 0.7)
    scores = np.maximum(ratings.score - docked, 1)
    columns = zip(ratings.examinee, ratings.rater, ratings.item, scores.tolist(), ratings.time.tolist(), strict=True)
    batch = [
        NewRating(
            f"sim-{n}", examinees[who], f"S{rater + 1:02}", score, start + timedelta(seconds=time), "", CRITERIA[item]
        )
        for n, (who, rater, item, score, time) in enumerate(columns, 1)
    ]
    store_ratings(batches={assessment: batch}, user=demo_user(Role.SCORING_LEAD), source="simulated")
    for group, codes in (("north", examinees[: SEASON.examinees : 2]), ("south", examinees[1 : SEASON.examinees : 2])):
        Examinee.objects.filter(code__in=codes).update(group=group)
