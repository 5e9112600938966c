from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.drift_schools import CASES, SCHOOLS, UNLIKE, flagged, put_down_to_rater, severity_error
from raters.engine import MODELS, Anchors, Ratings
from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate

SMALL = replace(UNLIKE, examinees=1600, raters=10, slots=4)


def quick_fit(ratings, **options):
    return fit(ratings, tier="quick", **options)


@pytest.mark.parametrize("name", ["unnamed", "named", "slots only", "pairs", "all season", "2.5 slots, named"])
def test_a_weak_school_is_not_a_harsh_rater(name):
    case = CASES[name]
    seasons = [simulate(case.season, seed=seed) for seed in range(2)]
    fits = [quick_fit(case.ratings(simulated.ratings)) for simulated in seasons]
    assert sum(len(flagged(fitted, "drift") | flagged(fitted, "severity")) for fitted in fits) <= 0.05 * 60
    for simulated, fitted in zip(seasons, fits, strict=True):
        assert put_down_to_rater(simulated, fitted) < 0.1
        assert fitted.batch_spread == pytest.approx(simulated.school_level.std(), abs=0.12)
        assert fitted.spread == pytest.approx(1.3, abs=0.15)
        assert not fitted.batch_spread_assumed


def test_schools_taken_to_be_dealt_at_random_do_pass_for_raters():
    simulated = simulate(SCHOOLS)
    fitted = quick_fit(replace(simulated.ratings, dealt_at_random=np.ones(SCHOOLS.examinees, dtype=bool)))
    assert (fitted.batch_spread, fitted.batch_spread_assumed) == (0, False)
    assert put_down_to_rater(simulated, fitted) > 0.3


def test_raters_who_do_differ_are_measured_with_honest_errors():
    simulated = simulate(UNLIKE)
    fitted = quick_fit(simulated.ratings)
    assert np.std(severity_error(simulated, fitted) / fitted.relative_severity.sd) == pytest.approx(1, abs=0.25)
    assert np.polyfit(simulated.severity[:, 0], fitted.mean_severity.mean, 1)[0] > 0.85


def test_a_real_jump_is_found_among_schools():
    fitted = quick_fit(simulate(replace(SCHOOLS, jumps={0: (0.5, 1.5), 1: (0.5, -1.5)})).ratings)
    sizes = {alert.rater: alert.size for alert in fitted.alerts if alert.kind == "drift"}
    assert [sizes[0], sizes[1]] == pytest.approx([1.5, -1.5], abs=0.5)


def test_the_full_tier_agrees_on_schools():
    simulated = simulate(SMALL)
    quick, full = (fit(simulated.ratings, tier=tier) for tier in ("quick", "full"))
    assert full.diagnostics.converged
    assert not flagged(full, "drift")
    assert put_down_to_rater(simulated, full) < 0.1
    assert quick.batch_spread == pytest.approx(full.batch_spread, abs=0.1)
    assert np.sqrt(np.mean(((quick.severity.mean - full.severity.mean) / full.severity.sd) ** 2)) < 0.3


def test_a_school_is_no_evidence_about_a_person():
    simulated = simulate(replace(SMALL, second_share=0))
    ratings, level = simulated.ratings, simulated.school_level
    own = np.flatnonzero(ratings.rater == 0)
    weak, strong = own[level[own].argmin()], own[level[own].argmax()]
    ratings.category[[weak, strong]] = 2
    ability = quick_fit(ratings, anchors=Anchors(severity={0: 0.0})).ability.mean
    assert ability[weak] == pytest.approx(ability[strong], abs=1e-5)


def test_without_second_readings_a_spread_is_assumed():
    fitted = quick_fit(simulate(replace(SMALL, second_share=0)).ratings)
    assert (fitted.batch_spread, fitted.batch_spread_assumed) == (pytest.approx(0.85), True)
    assert not flagged(fitted, "drift")


def test_random_dealing_shows_little_spread_and_keeps_severities():
    severity = np.linspace(-1, 1, 10)
    ratings = simulate(
        Season(examinees=4000, raters=10, readings=1, second_share=0.3, severity=dict(enumerate(severity)))
    ).ratings
    fitted, told = (quick_fit(replace(ratings, dealt_at_random=np.full(4000, known))) for known in (False, True))
    assert 0 < fitted.batch_spread < 0.2
    assert fitted.mean_severity.mean.std() == pytest.approx(told.mean_severity.mean.std(), rel=0.05)


@pytest.mark.parametrize("model", [model for model in MODELS if model != "adaptive"])
def test_the_published_models_have_no_batches(model):
    fitted = quick_fit(simulate(SMALL).ratings, model=model)
    assert (fitted.batch_spread, fitted.batch_spread_assumed) == (0, False)


@settings(max_examples=40)
@given(seed=st.integers(0, 10_000), count=st.integers(2, 80), anchored=st.booleans(), timed=st.booleans())
def test_any_groups_and_dealing_give_finite_estimates(seed, count, anchored, timed):
    random = np.random.default_rng(seed)
    examinee, rater, item = (np.unique(random.integers(top, size=count), return_inverse=True)[1] for top in (40, 4, 2))
    first = np.unique(examinee, return_index=True)[1]
    ratings = Ratings(
        examinee=examinee,
        rater=rater,
        item=item,
        slot=random.integers(3, size=count),
        category=random.integers(1, 4, size=count),
        scales=(np.arange(5.0),) * (item.max() + 1),
        time=random.random(count) if timed else None,
        group=np.where(random.random(len(first)) < 0.2, -1, rater[first] // 2),
        dealt_at_random=random.random(len(first)) < random.choice([0, 0.5]),
    )
    fitted = quick_fit(ratings, anchors=Anchors(severity={0: 0.5} if anchored else {}))
    for estimate in fitted.relative_severity, fitted.ability:
        assert np.isfinite([estimate.mean, estimate.sd]).all()
    assert 0 <= fitted.batch_spread < 5
