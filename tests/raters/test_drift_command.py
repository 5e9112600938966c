import json

import numpy as np
import pandas as pd
import pytest
from click.testing import CliRunner

from itembank.cli import main
from raters import commands
from raters.analysis import estimation
from raters.engine import MODELS
from tests.raters.samples import simulated

SEASON = simulated(examinees=150, raters=4, slots=3).drop(columns="id")
COLUMNS = {
    "severity": ["rater", "slot", "severity", "sd", "lower", "upper"],
    "raters": ["rater", "ratings", "severity", "consistency", "infit", "outfit"],
    "abilities": ["examinee", "ability", "sd", "raw_mean", "fair_score"],
    "alerts": ["rater", "kind", "size", "message"],
}


@pytest.fixture
def drift(tmp_path):
    def run(ratings, *options, status=0):
        path = tmp_path / "ratings.csv" if isinstance(ratings, pd.DataFrame) else ratings
        if path is not ratings:
            ratings.to_csv(path, index=False)
        done = CliRunner().invoke(
            main, ["drift", str(path), "--out", str(tmp_path / "out"), *options], catch_exceptions=False
        )
        assert done.exit_code == status, done.output
        done.out = tmp_path / "out"
        done.table = lambda name: pd.read_csv(done.out / f"{name}.csv", dtype={"rater": "str"})
        return done

    return run


def assert_finite(done):
    for name in ("severity", "raters", "abilities"):
        assert np.isfinite(done.table(name)[COLUMNS[name][1:]]).all(axis=None), name


def test_it_writes_the_tables_and_says_how_it_read_the_file(drift):
    done = drift(SEASON.replace({"rater": {"r0": "<b>=x</b>", "r1": "=1+1"}}), "--quick")
    assert {path.name for path in done.out.iterdir()} == {
        *(f"{name}.csv" for name in COLUMNS),
        "fit.json",
        "report.html",
    }
    for name, columns in COLUMNS.items():
        assert done.table(name).columns.tolist()[: len(columns)] == columns
    fit = json.loads((done.out / "fit.json").read_text())
    assert (fit["model"], fit["ratings"], fit["seconds"] > 0) == ("adaptive", 300, True)
    assert "Time slots: 3, one for each day" in done.stdout
    assert "<b>" not in (done.out / "report.html").read_text()
    assert "'=1+1" in done.table("raters")["rater"].tolist()


def test_the_choices_are_the_engines_models():
    assert tuple(commands.MODELS) == MODELS


def test_bad_input_exits_2_with_its_place(drift):
    done = drift(SEASON.assign(score=[55, *SEASON["score"][1:]]), "--quick", status=2)
    assert "ratings.csv, row 2, column “score”: 55" in done.stderr


def test_the_order_of_rows_changes_nothing(drift):
    first = drift(SEASON, "--quick").table("severity")
    pd.testing.assert_frame_equal(
        drift(SEASON.sample(frac=1, random_state=0), "--quick").table("severity"), first, atol=1e-3
    )


@pytest.mark.parametrize(
    ("change", "words"),
    [
        (lambda rows: rows.replace({"score": {3: 2}}), "nobody gave, which stay on the scale: 3"),
        (lambda rows: rows.assign(rater=["once", *rows["rater"][1:]]), "too few to judge: once"),
        (lambda rows: rows.assign(score=rows["score"].mask(rows["rater"] == "r2", 5)), "one score throughout: r2"),
        (lambda rows: rows.drop_duplicates("examinee"), "No examinee was rated by two raters"),
        (lambda rows: rows.assign(rater=rows["rater"] + np.where(rows.index < 100, "a", "b")), "group 2 has r0a, r1a"),
        (lambda rows: rows[rows["rater"] == "r0"], "only one rater"),
        (lambda rows: rows.assign(task=rows["examinee"].str[-1] < "5"), "No examinee links some of the tasks"),
        (lambda rows: rows.assign(task=rows["rater"] < "r2"), "have raters of their own"),
        (lambda rows: rows.head(3).assign(score=[1, 2, 3]), "too few to judge"),
    ],
)
def test_awkward_designs_are_fitted_and_named(drift, change, words):
    done = drift(change(SEASON), "--quick")
    assert_finite(done)
    assert words in done.stdout
    assert words in (done.out / "report.html").read_text()


def test_infit_tells_noisy_and_muted_raters_from_the_rest(drift):
    season = simulated(examinees=1500, raters=10, consistency_sd=0, consistency={3: 0.4}, step_stretch={5: 2.0})
    infit = drift(season, "--quick").table("raters").set_index("rater")["infit"]
    assert (infit.idxmax(), infit.idxmin()) == ("r3", "r5")
    assert infit.median() == pytest.approx(1, abs=0.12)


def test_anchors_from_a_file(drift, tmp_path):
    (tmp_path / "anchors.csv").write_text("facet,name,value\nrater,r1,1.25\n")
    done = drift(SEASON, "--quick", "--anchors", str(tmp_path / "anchors.csv"))
    assert done.table("raters").set_index("rater")["severity"]["r1"] == pytest.approx(1.25)


def test_compare_ranks_by_loo(drift, monkeypatch):
    monkeypatch.setattr(estimation, "MODELS", ("static", "markov"))
    done = drift(SEASON.head(120), "--model", "static", "--compare")
    models, fit = done.table("models"), json.loads((done.out / "fit.json").read_text())
    assert (sorted(models["model"]), models["loo"].is_monotonic_increasing) == (["markov", "static"], True)
    assert models.set_index("model")["waic"]["static"] == pytest.approx(fit["waic"])
    assert {"loo", "rhat_max", "ess_min", "divergences"} <= fit.keys()


@pytest.mark.parametrize("name", ["uto2021_rubric", "uto_slda_ratings", "wind_style_wide", "rankme_likert_timestamped"])
def test_real_files_run(drift, shared_data, name):
    done = drift(shared_data / "raters" / f"{name}.csv", "--quick")
    assert_finite(done)
    assert "hard task" not in done.stdout


def test_weights_totals_and_a_monitored_rater(drift):
    marks = simulated(examinees=60, raters=3, readings=3, slots=1, categories=(5, 5)).drop(columns="id")
    done = drift(marks, "--quick", "--total", "--weight", "c0=2", "--monitor", "r2", "--all-tables")
    counted = marks[marks["rater"] != "r2"].pivot_table("score", "examinee", "criterion")
    abilities = done.table("abilities").set_index("examinee")
    assert abilities["raw_mean"].to_dict() == (2 * counted["c0"] + counted["c1"]).to_dict()
    assert set(abilities["out_of"]) == {15}
    assert done.table("subscores").pivot_table("raw_mean", "examinee", "criterion").equals(counted)
    assert (done.table("raters")["counted"].tolist(), set(done.table("marks")["rater"])) == (
        [True, True, False],
        {"r0", "r1"},
    )
    assert "no rater “r9”" in drift(marks, "--monitor", "r9", status=2).output
    assert "must name one task or criterion" in drift(marks, "--weight", "c7=2", status=2).output
