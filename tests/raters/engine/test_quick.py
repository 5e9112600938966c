import subprocess
import sys
from dataclasses import replace

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from benchmarks.drift_alerts import halves
from benchmarks.drift_coverage import covered
from raters.analysis.scores.fitted import plain_scores
from raters.engine import MODELS, Anchors, Estimate, Ratings, quick
from raters.engine.inference import fit
from raters.engine.simulation import Season, simulate, so_far

SEASON = Season(examinees=3000, raters=12, slots=6)


def quick_fit(ratings, **options):
    return fit(ratings, tier="quick", **options)


def keep(ratings, rows):
    columns = {name: getattr(ratings, name)[rows] for name in ("rater", "item", "slot", "category", "time")}
    return replace(ratings, examinee=np.unique(ratings.examinee[rows], return_inverse=True)[1], **columns)


def test_parameters_of_a_rubric_with_tasks_halo_and_mixed_scales_are_recovered():
    season = Season(examinees=700, raters=8, slots=3, tasks=2, categories=(5, 2, 7), halo=0.7, spread=1.2)
    simulated = simulate(season)
    fitted = quick_fit(simulated.ratings)
    assert (fitted.spread, fitted.halo) == pytest.approx((1.2, 0.7), abs=0.1)
    assert fitted.difficulty.mean == pytest.approx(simulated.difficulty, abs=0.15)
    assert fitted.consistency.mean == pytest.approx(simulated.consistency, abs=0.15)
    assert 0.92 < covered(fitted.ability, simulated.ability) < 0.98
    assert np.isnan(fitted.steps[0]).sum(axis=1).tolist() == [2, 5, 0] * 2


def test_predictions_leave_their_own_rating_out():
    ratings = simulate(SEASON).ratings
    fitted = quick_fit(ratings)
    assert np.mean((ratings.score - fitted.predictions.expected) ** 2 / fitted.predictions.variance) == pytest.approx(
        1, abs=0.05
    )


def test_an_abler_cohort_is_not_a_lenient_panel():
    ratings = simulate(replace(SEASON, cohort_shift=1.0)).ratings
    fitted = quick_fit(ratings)
    assert abs(halves(fitted.panel_severity.mean)) < 0.05
    assert halves(fitted.cohort_means) == pytest.approx(1, abs=0.2)
    assert not fitted.shift_separable
    assert halves(quick_fit(ratings, model="markov").panel_severity.mean) < -0.3


def test_the_date_of_marking_is_no_evidence_about_a_person():
    ratings = simulate(replace(SEASON, cohort_shift=2.0)).ratings
    ratings.rater[[0, 1, -2, -1]], ratings.category[[0, 1, -2, -1]] = [0, 1, 0, 1], [2, 3, 2, 3]
    fitted = quick_fit(ratings, anchors=Anchors(severity={0: 0.2, 1: -0.1}))
    fair_score = plain_scores(ratings, fitted)["fair_score"].to_numpy()
    assert fair_score[0] == pytest.approx(fair_score[-1], abs=1e-5)


def test_benchmark_scripts_show_a_harsher_panel_and_take_it_out_of_the_scores():
    simulated = simulate(replace(SEASON, panel_shift=0.8, benchmark_share=0.25))
    fitted = quick_fit(simulated.ratings)
    assert fitted.shift_separable
    assert halves(fitted.panel_severity.mean) == pytest.approx(0.8, abs=0.15)
    assert abs(halves((fitted.ability.mean - simulated.ability)[: SEASON.examinees])) < 0.15
    (alert,) = (alert for alert in fitted.alerts if alert.kind == "drift")
    assert (alert.rater, alert.direction, simulated.ratings.slot[alert.since]) == (None, "harsher", 3)


@pytest.mark.parametrize("model", ["adaptive", "markov", "linear"])
@pytest.mark.parametrize("kind", ["severity", "ability", "difficulty"])
def test_anchors_are_held_and_carry_the_scale(kind, model):
    simulated = simulate(Season(examinees=500, raters=6, slots=2, categories=(5, 5), benchmark_share=0.3, benchmarks=4))
    values = {
        "severity": {rater: simulated.severity[rater, 0] + 2 for rater in (0, 1)},
        "ability": {script: simulated.ability[script] + 2 for script in range(500, 504)},
        "difficulty": {0: simulated.difficulty[0] + 2},
    }[kind]
    fitted = quick_fit(simulated.ratings, model=model, anchors=Anchors(**{kind: values}))
    held = {"severity": fitted.mean_severity, "ability": fitted.ability, "difficulty": fitted.difficulty}[kind]
    assert held.mean[list(values)] == pytest.approx(list(values.values()))
    assert held.sd[list(values)] == pytest.approx(0, abs=1e-6)
    # Anchored items alone leave the raters' mean at 0.
    origin = 2 - simulated.severity.mean() * (kind == "difficulty")
    assert np.mean(fitted.ability.mean - simulated.ability) == pytest.approx(origin, abs=0.35)


def test_empty_slots_are_gaps_in_time():
    ratings = simulate(replace(SEASON, jumps={0: (0.5, 1.5)})).ratings
    away = ((ratings.rater == 0) & np.isin(ratings.slot, [2, 3])) | ((ratings.rater == 1) & (ratings.slot == 0))
    severity = quick_fit(keep(ratings, ~away)).severity
    assert np.argwhere(np.isnan(severity.mean)).tolist() == [[1, 0]]
    assert (np.diff(severity.mean[0, 1:5]) > 0.2).all()
    assert severity.sd[0, 2] > 1.5 * severity.sd[0, 1]


def test_a_change_of_staff_does_not_move_the_panel():
    ratings = simulate(replace(SEASON, severity={0: 2.5, 1: 2.5})).ratings
    fitted = quick_fit(keep(ratings, (ratings.rater > 1) | (ratings.slot < 3)))
    assert abs(halves(fitted.panel_severity.mean)) < 0.05


def test_slots_by_count_keep_cohorts_by_the_calendar():
    ratings = simulate(replace(SEASON, cohort_shift=1.0)).ratings
    fitted = quick_fit(replace(ratings, slot=np.arange(len(ratings)) * 9 // len(ratings), period=ratings.slot))
    assert fitted.severity.mean.shape == (12, 9)
    assert halves(fitted.cohort_means) == pytest.approx(1, abs=0.2)


def test_neither_row_order_nor_a_warm_start_changes_the_fit():
    ratings = simulate(replace(SEASON, walk_sd=0.2)).ratings
    cold = quick_fit(ratings)
    shuffled = quick_fit(keep(ratings, np.random.default_rng(0).permutation(len(ratings))))
    warm = quick_fit(ratings, warm_start=quick_fit(so_far(ratings, 4000)).warm_start)
    foreign = quick_fit(
        ratings, warm_start=quick_fit(simulate(Season(raters=30), seed=9).ratings, model="markov").warm_start
    )
    for other in shuffled, warm, foreign:
        assert other.severity.mean == pytest.approx(cold.severity.mean, abs=0.04)


@pytest.mark.parametrize("partners", [49, 1])
def test_intervals_of_a_large_model_match_the_whole_hessian_s(partners, monkeypatch):
    ratings = simulate(Season(examinees=4000, raters=50, walk_sd=0.2)).ratings
    ratings.rater[1::2] = (ratings.rater[::2] + np.random.default_rng(0).integers(1, partners + 1, 4000)) % 50
    estimated = quick_fit(ratings).severity.sd
    monkeypatch.setattr(quick, "KRYLOV_STEPS", 100)
    ratio = estimated / quick_fit(ratings).severity.sd
    assert np.nanmean(ratio) == pytest.approx(1, abs=0.03)
    assert np.nanstd(ratio) < 0.06


@settings(max_examples=60)
@given(
    rows=st.lists(st.tuples(*(st.integers(0, top) for top in (6, 3, 2, 4, 19))), min_size=1, max_size=40),
    lengths=st.tuples(*[st.sampled_from([2, 3, 5, 20])] * 3),
    model=st.sampled_from(MODELS),
)
def test_any_ratings_however_few_or_odd_give_finite_estimates(rows, lengths, model):
    examinee, rater, item = (np.unique(column, return_inverse=True)[1] for column in np.array(rows).T[:3])
    slot, category = np.array(rows).T[3:]
    scales = tuple(np.arange(length) / 2 - 1 for length in lengths[: item.max() + 1])
    category %= np.array(lengths)[item]
    ratings = Ratings(examinee=examinee, rater=rater, item=item, slot=slot, category=category, scales=scales)
    fitted = quick_fit(ratings, model=model)
    fair_score = Estimate.normal(*plain_scores(ratings, fitted)[["fair_score", "fair_score_sd"]].to_numpy().T)
    for estimate in fitted.mean_severity, fitted.consistency, fitted.ability, fair_score:
        assert np.isfinite([estimate.mean, estimate.sd]).all()
        assert (estimate.lower <= estimate.upper).all()
    assert ((fair_score.mean >= -1) & (fair_score.mean <= ratings.points.max())).all()
    assert fitted.ability.sd.max() < 20


def test_the_interface_loads_neither_django_nor_a_compiler():
    code = "import sys, raters.engine.simulation; print({'django', 'numba', 'pymc', 'scipy'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "set()"
