"""Scores from marks and given estimates."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy import integrate, special

from itembank.errors import InputError
from raters.analysis.rating_set import Item
from raters.analysis.scores.holding import Estimates, hold
from raters.analysis.scores.marksheet import Marksheet
from raters.analysis.scores.requirements import Requirements, usual_work
from raters.analysis.scores.typical import Curve, TypicalRater
from raters.analysis.scores.weights import Weighting, parse_weights

FIVE = Curve(np.arange(1.0, 6), np.array([-2, -0.5, 0.3, 2.2]))
THIRTY = Curve(np.arange(31.0), np.linspace(-2, 2, 30))
CURVES = {"": FIVE, "style": FIVE, "voice": FIVE, "content": THIRTY}
TYPICAL = TypicalRater({Item(task, name): curve for task in ("", "A", "B") for name, curve in CURVES.items()}, 0)
MARK = {"examinee": 1, "attempt": 1, "task": "", "criterion": "", "rater": "a", "slot": 1, "adjudication": False}
MARK |= {"severity": 0.0, "severity_sd": 0.1}


def table(rows, typical=TYPICAL):
    marks = pd.DataFrame([MARK | {"rating": n} | row for n, row in enumerate(rows)])
    marks = marks.sort_values("examinee", kind="stable", ignore_index=True)
    marks = marks.astype({"score": float} | dict.fromkeys(("task", "criterion", "rater"), "category"))
    return marks.assign(correction=typical.corrections(marks))


def sheet(*rows, weights=None, total=False):
    return Marksheet(table(rows), Weighting(weights or {}, total), TYPICAL.scores_of)


def score(*rows, **options):
    return tuple(sheet(*rows, **options).scores().iloc[0][["raw_mean", "fair_score", "out_of"]])


@pytest.mark.parametrize("severity", [-1.23, 0.37, 2])
def test_a_correction_matches_the_integral_done_slowly(severity):
    def chances(ability):
        return special.softmax(np.r_[0, np.cumsum(ability - FIVE.thresholds)])

    def integral(mark, effect):
        def density(ability):
            own, typical = chances(ability - severity), chances(ability)
            weight = (typical @ FIVE.scores**2 - (typical @ FIVE.scores) ** 2) ** 2 * own[mark - 1]
            return weight * ((typical - own) @ FIVE.scores if effect else 1)

        return integrate.quad(density, -15, 15)[0]

    worth = np.clip([mark + integral(mark, True) / integral(mark, False) for mark in range(1, 6)], 1, 5)
    assert FIVE.scores + FIVE.corrections(FIVE.scores, np.full(5, severity)) == pytest.approx(worth, abs=1e-3)


def test_typical_raters_leave_every_mark_as_it_is():
    assert [score({"score": mark})[1] for mark in range(1, 6)] == [1, 2, 3, 4, 5]


def test_a_correction_that_cannot_be_told_from_none_is_not_made():
    assert score({"score": 3, "severity": -0.15})[1] == 3
    assert score({"score": 3, "severity": -0.2})[1] < 2.9
    harsh, lenient = {"score": 3, "severity": 0.8}, {"score": 3, "severity": -0.85, "rater": "b"}
    assert score(harsh, lenient)[1] == 3
    # One rater's error does not average out over their criteria.
    assert score(*({"score": 3, "severity": -0.15, "criterion": name} for name in ("", "style", "voice")))[1] == 3


def test_a_total_adds_up_criteria_on_their_own_scales():
    marks = {"criterion": "content", "score": 27}, {"criterion": "style", "score": 1}
    assert score(*marks, total=True) == (28, 28, 35)
    assert score(*marks, total=True, weights={Item("", "style"): 6}) == (33, 33, 60)


def test_criteria_make_tasks_and_tasks_make_the_score_however_often_each_was_read():
    marks = [
        {"task": "A", "criterion": "style", "score": 2},
        {"task": "A", "criterion": "style", "score": 3, "rater": "b"},
        {"task": "A", "criterion": "voice", "score": 4},
        {"task": "B", "score": 5},
    ]
    weights = {Item("", "voice"): 3, Item("B", ""): 0.5}
    first = (2.5 + 3 * 4) / 4
    assert score(*marks, weights=weights)[0] == pytest.approx((first + 0.5 * 5) / 1.5)
    parts = sheet(*marks, weights=weights).subscores()[["task", "criterion", "fair_score"]].to_numpy().tolist()
    assert parts == [["A", "style", 2.5], ["A", "voice", 4], ["A", "", first], ["B", "", 5]]


def test_the_last_adjudicators_marks_stand_as_given():
    marks = [{"score": 5, "severity": -1}, {"score": 1, "rater": "b", "severity": 1}]
    marks += [{"score": score, "rater": "lead", "severity": 2, "adjudication": True} for score in (2, 4)]
    assert score(*marks) == (4, 4, 5)


def test_the_standard_error_matches_simulated_readings():
    typical = TypicalRater(TYPICAL.curves, halo=0.3)
    marks = sheet(
        *(
            {"score": 3, "rater": who, "criterion": name, "severity_sd": 0}
            for who in "ab"
            for name in ("style", "voice")
        )
    )
    random = np.random.default_rng(0)
    gap = 0.4 + random.normal(0, typical.halo, (100_000, 2)).repeat(2, axis=1)
    logits = np.insert((gap[..., None] - FIVE.thresholds).cumsum(axis=2), 0, 0, axis=2)
    drawn = (logits + random.gumbel(size=logits.shape)).argmax(axis=2).mean(axis=1)
    found = marks.with_abilities(typical, np.array([0.4]), np.array([0.5]))["fair_score_sd"][0]
    assert found == pytest.approx(drawn.std(), rel=0.03)


def test_what_is_usual_is_required():
    rows = [
        {"examinee": who, "task": task, "criterion": name, "score": 3}
        for who in range(1, 5)
        for task in "AB"
        for name in ("style", "voice")
        if (who, task) != (1, "B") and (who, task, name) != (2, "A", "voice")
    ]
    marks = table(rows)
    usual = usual_work(marks)
    assert usual == {"tasks": 2, "criteria": {"A": ["style", "voice"], "B": ["style", "voice"]}}
    found = Requirements((), 2, usual["criteria"]).shortfall(marks, Weighting())
    assert found.tolist() == ["too_few_tasks", "missing_criterion", "", ""]
    found = Requirements(["B"], 1, usual["criteria"]).shortfall(marks, Weighting({Item("", "voice"): 0}))
    assert found.tolist() == ["missing_task", "", "", ""]


def test_weights_are_named_as_typed():
    items = [Item("A", "style"), Item("B", "style")]
    assert parse_weights(["style=2", " A = 0.5", "B/style=3"], items) == {
        Item("", "style"): 2,
        Item("A", ""): 0.5,
        Item("B", "style"): 3,
    }
    for text, cause in (("voice=2", "must name one"), ("style", "must name one"), ("style=x", "not a number")):
        with pytest.raises(InputError, match=cause):
            parse_weights([text], items)
    with pytest.raises(InputError, match="from 0"):
        Weighting(parse_weights(["style=nan"], items))


SEASONS = st.lists(
    st.fixed_dictionaries(
        {
            "examinee": st.integers(1, 4),
            "task": st.sampled_from("AB"),
            "criterion": st.sampled_from(["style", "content"]),
            "rater": st.sampled_from("abc"),
            "score": st.integers(1, 4),
            "severity": st.floats(-4, 4),
            "severity_sd": st.floats(0, 1),
            "adjudication": st.sampled_from([False] * 5 + [True]),
        }
    ),
    min_size=1,
    max_size=14,
    unique_by=lambda row: (row["examinee"], row["task"], row["criterion"], row["rater"]),
)


def estimates(rows, typical):
    marks = table(rows, typical)
    return Estimates(
        marks,
        marks[["examinee", "attempt"]].drop_duplicates(ignore_index=True).assign(ability=0.0, sd=1.0, linked=True),
        typical,
    )


@given(rows=SEASONS, data=st.data(), total=st.booleans(), weight=st.floats(0, 5))
def test_with_estimates_held_a_raised_mark_never_lowers_a_score_and_moves_nobody_else(rows, data, total, weight):
    at = data.draw(st.integers(0, len(rows) - 1))
    refitted = [row | {"severity": data.draw(st.floats(-4, 4)), "severity_sd": 0.3} for row in rows]
    refitted[at] |= {"score": rows[at]["score"] + 1, "rating": 99}
    moved = TypicalRater(
        {item: Curve(curve.scores, 1.3 * curve.thresholds) for item, curve in TYPICAL.curves.items()}, 1
    )
    earlier = estimates(rows, TYPICAL)
    held = hold(earlier, estimates(refitted, moved))
    weighting = Weighting({Item("", "style"): weight, Item("A", ""): 2}, total)
    before, after = (
        Marksheet(each.marks, weighting, each.typical.scores_of).scores().set_index("examinee")["fair_score"].fillna(0)
        for each in (earlier, held)
    )
    who = rows[at]["examinee"]
    assert after[who] >= before[who] - 1e-12
    assert after.drop(who).tolist() == before.drop(who).tolist()


@given(rows=SEASONS)
def test_a_fair_mean_stays_on_the_scale(rows):
    scores = sheet(*rows).scores()
    assert scores["fair_score"].between(0, scores["out_of"] + 1e-9).all()
