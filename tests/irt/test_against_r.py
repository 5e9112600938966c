"""`reference.R` made the data and the values."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose

from calibration.irt import ItemParameters, Responses, calibrate, estimate_abilities
from calibration.irt.linking import mean_sigma, stocking_lord
from calibration.irt.review import Covariates, review_items
from itembank.delivery.files import read_responses
from itembank.tables import Source
from tests.irt.helpers import REFERENCE, from_rows, with_cohorts


def column(reference, name, row=0):
    return np.array([item.get(name, [None, None])[row] for item in reference["items"]], float)


def assert_matches(calibration, reference, columns, atol=0.002, rtol=0.005):
    table = calibration.item_table().rename(columns={"c": "g", "se_c": "se_g"})
    assert calibration.converged
    assert calibration.log_likelihood == pytest.approx(reference["log_likelihood"], abs=0.01)
    for name in columns:
        values, errors = column(reference, name), column(reference, name, 1)
        known, estimated = np.isfinite(values), np.isfinite(errors)
        assert estimated.any()
        assert_allclose(table[name][known], values[known], atol=atol)
        assert_allclose(table[f"se_{name}"][estimated], errors[estimated], rtol=rtol)


@pytest.fixture(scope="module")
def two_parameter():
    reference = REFERENCE["two_parameter"]
    responses = from_rows(reference["data"])
    calibration = calibrate(responses, priors=False)
    return reference, calibration, review_items(responses, calibration, Covariates(groups=reference["group"]))


def test_2pl(two_parameter):
    reference, calibration, _ = two_parameter
    assert_matches(calibration, reference, ["a", "b"])


def test_1pl():
    reference = REFERENCE["one_parameter"]
    calibration = calibrate(from_rows(REFERENCE["two_parameter"]["data"]), model="1pl", priors=False)
    assert_matches(calibration, reference, ["b"])
    assert set(calibration.parameters.slope) == {1.0}
    assert calibration.prior_sd**2 == pytest.approx(reference["variance"], abs=0.002)


def test_3pl_under_the_default_priors():
    reference = REFERENCE["three_parameter"]
    calibration = calibrate(from_rows(reference["data"]), model="3pl")
    assert_matches(calibration, reference, ["a", "b", "g"])


def test_partial_credit_beside_right_or_wrong_items():
    reference = REFERENCE["partial_credit"]
    assert_matches(calibrate(from_rows(reference["data"]), priors=False), reference, ["a", "b1", "b2", "b3"])


def test_anchored_cohorts():
    reference = REFERENCE["anchored"]
    responses = with_cohorts(from_rows(reference["data"]), 400, 400)
    anchors = ItemParameters.from_difficulties(responses.items[:4], reference["a"], reference["b"])
    calibration = calibrate(responses, anchors=anchors, priors=False, free_moved_anchors=False)
    assert_matches(calibration, reference, ["a", "b"])
    assert_allclose([(cohort.mean, cohort.sd**2) for cohort in calibration.cohorts], reference["cohorts"], atol=0.005)


@pytest.mark.parametrize("name", ["two_parameter", "three_parameter", "partial_credit"])
def test_abilities(name):
    reference = REFERENCE[name]
    responses = from_rows(reference["data"][:40])
    steps = np.c_[tuple(column(reference, step) for step in ("b1", "b2", "b3"))]
    steps[:, 0] = np.fmax(steps[:, 0], column(reference, "b"))
    guessing = np.nan_to_num(column(reference, "g"))
    parameters = ItemParameters.from_difficulties(responses.items, column(reference, "a"), steps, guessing)
    abilities = estimate_abilities(responses, parameters)
    assert_allclose(np.c_[abilities.eap, abilities.sd], reference["eap"], atol=1e-4)
    assert_allclose(abilities.wle, np.array(reference["wle"])[:, 0], atol=2e-3)
    # mirt takes the error from the weighted likelihood's curvature, not from test information.
    information = parameters.curves(abilities.wle).information[responses.item, responses.examinee]
    assert_allclose(abilities.wle_se, np.bincount(responses.examinee, information) ** -0.5, rtol=1e-3)


def test_classical_statistics(two_parameter):
    reference, _, review = two_parameter
    assert_allclose(review.table["item_rest"], reference["item_rest"], atol=1e-5)
    assert review.alpha == pytest.approx(reference["alpha"], abs=1e-5)


def test_mean_squares(two_parameter):
    reference, _, review = two_parameter
    assert_allclose(review.table["infit"], reference["mean_squares"]["Infit"], atol=0.002)
    assert_allclose(review.table["outfit"], reference["mean_squares"]["Outfit"], atol=0.005)


def test_summed_score_fit(two_parameter):
    reference, _, review = two_parameter
    assert review.table["s_x2_df"].tolist() == reference["s_x2"]["df.S_X2"]
    assert_allclose(review.table["s_x2"], reference["s_x2"]["S_X2"], atol=0.02)


def test_mantel_haenszel(two_parameter):
    reference, _, review = two_parameter
    odds_ratio, chi_square, error = np.array(reference["mantel_haenszel"]).T
    assert_allclose(review.dif["odds_ratio"], odds_ratio, atol=1e-5)
    assert_allclose(review.dif["chi_square"], chi_square, atol=1e-5)
    assert_allclose(review.dif["se_delta"], 2.35 * error, atol=1e-5)
    assert review.dif.loc[4, ["focal", "ets_class"]].tolist() == ["f", "C"]
    assert review.dif["delta"][4] < 0
    assert (review.dif["ets_class"] == "C").sum() == 1


def test_linking():
    reference = REFERENCE["linking"]
    names = list("abcdefghijkl")
    base = ItemParameters.from_difficulties(names, reference["a"], reference["b"], reference["c"])
    new = ItemParameters.from_difficulties(names, reference["new_a"], reference["new_b"], reference["c"])
    assert_allclose(stocking_lord(new, base), reference["stocking_lord"], atol=1e-4)
    assert_allclose(mean_sigma(new, base), reference["mean_sigma"], atol=1e-5)


@pytest.mark.parametrize(("name", "log_likelihood"), [("viqt", -47837.4724), ("dbe_kt22", -52944.9514)])
def test_real_data(shared_data, name, log_likelihood):
    folder = shared_data / "items" / name
    responses = Responses.from_frame(read_responses(Source.open(folder / "responses.csv")).scored())
    calibration = calibrate(responses, priors=False)
    mirt = pd.read_csv(folder / "reference_mirt.csv", dtype={"item_id": str}).set_index("item_id")
    mirt = mirt[(mirt["se_a"] < 0.5) & (mirt["se_b"] < 0.5)]
    ours = calibration.item_table().set_index("item_id").loc[mirt.index]
    assert calibration.log_likelihood == pytest.approx(log_likelihood, abs=0.01)
    assert_allclose(ours[["a", "b"]], mirt[["a", "b"]], atol=0.003)
    assert_allclose(ours[["se_a", "se_b"]], mirt[["se_a", "se_b"]], rtol=0.003)
