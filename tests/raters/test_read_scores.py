import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itembank.errors import InputError
from raters.analysis.rating_set import Item
from raters.analysis.scales import Scale
from tests.raters.samples import crossed, read, rows

ONLY = Item("", "")


def with_cell(value, scores=(1, 2, 3, 4, 5)):
    sheet = crossed(scores)
    sheet.loc[10, "score"] = value
    return sheet


@settings(max_examples=25, derandomize=True, deadline=None)
@given(lowest=st.integers(-10, 10), points=st.integers(2, 20), step=st.sampled_from([0.5, 1.0]))
def test_any_scale_is_found(lowest, points, step):
    scale = Scale(lowest, lowest + (points - 1) * step, step)
    # A scale from -1, or from -2 to beyond 2, looks like one with codes for no score, and must be stated.
    doubtful = lowest == -1 or (lowest == -2 and step == 1 and scale.highest > 2)
    ratings = read(crossed(scale.scores), scales={"": scale} if doubtful else {})
    assert (ratings.scales, len(ratings.frame)) == ({ONLY: scale}, 120)


@pytest.mark.parametrize("scores", [(1, 2, 3, 4, 5), (0, 1, 2, 3), range(21)])
@pytest.mark.parametrize("cell", ["", "NA", ".", 99, -1, 999, -9])
def test_blanks_and_codes_never_become_scores(cell, scores):
    sheet = with_cell(cell, scores)
    ratings = read(sheet)
    assert rows(ratings) == rows(sheet.drop(index=10))
    assert ratings.scales == {ONLY: Scale(min(scores), max(scores))}


def test_a_code_is_found_even_when_it_is_the_commonest_value():
    ratings = read(crossed((1, 2, 3, 99, 99, 99)))
    assert ratings.scales == {ONLY: Scale(1, 3)}
    assert any("60 × 99" in note for note in ratings.notes)


@pytest.mark.parametrize(
    ("cell", "scores", "cause"),
    [
        (55, (1, 2, 3, 4, 5), "lies far"),
        (1e308, (1, 2, 3, 4, 5), "lies far"),
        (2.7, (1, 2, 3, 4, 5), "neither a whole nor a half"),
        (2.5, (1, 2, 3, 4, 5), "half point among whole"),
        (-1, (0, 1), "lowest score or a code"),
        (9, range(1, 8), "highest score or a code"),
        (9, (1, 2, 3, 4, 5, 6, 8), "highest score or a code"),
        (-2, (-1, 0, 1, 2, 3, 4), "lowest scores or codes"),
        ("off topic", (1, 2, 3), "not a number"),
    ],
)
def test_a_doubtful_score_is_refused_with_its_row(cell, scores, cause):
    with pytest.raises(InputError, match=f"row 12, column “score”.*{cause}"):
        read(with_cell(cell, scores))


def test_a_stated_scale_settles_doubts_and_refuses_the_rest():
    assert len(read(with_cell(-1, (0, 1)), scales={"": Scale(0, 1)}).frame) == 119
    assert len(read(with_cell(-1, (0, 1)), scales={"": Scale(-1, 1)}).frame) == 120
    with pytest.raises(InputError, match="row 12.*6 is not on the scale"):
        read(with_cell(6), scales={"": Scale(1, 5)})


def test_a_named_code_is_missing_however_it_is_written():
    assert read(with_cell("0.0"), missing=["0"]).scales == {ONLY: Scale(1, 5)}


def test_rounding_error_is_removed():
    assert rows(read(with_cell(3.0000001))) == rows(with_cell(3))


@pytest.mark.parametrize("scores", [(1, 2, 4, 5), (1, 3, 4, 5), (1, 2, 3, 5), (1, 3, 5), (1, 4, 5), (1, 5)])
def test_a_category_that_nobody_used_stays_on_the_scale(scores):
    assert read(crossed(scores)).scales == {ONLY: Scale(1, 5)}


def test_scores_in_tens():
    assert read(crossed(range(0, 101, 10))).scales == {ONLY: Scale(0, 100, 10)}


def test_each_criterion_has_its_own_scale_and_codes():
    sheet = (
        crossed()
        .drop(columns="score")
        .assign(
            short=crossed((0, 1, 2, 3, 9))["score"],
            long=crossed(range(1, 11))["score"],
            halves=crossed(np.arange(2, 9) / 2)["score"],
        )
    )
    assert read(sheet).scales == {
        Item("", "short"): Scale(0, 3),
        Item("", "long"): Scale(1, 10),
        Item("", "halves"): Scale(1, 4, 0.5),
    }


def test_a_long_scale_beside_short_ones_is_not_taken_for_stray_values():
    short = crossed((1, 2, 3))["score"]
    sheet = (
        crossed()
        .drop(columns="score")
        .assign(a=short, b=short[::-1].to_numpy(), essay_mark=crossed(range(10, 21))["score"])
    )
    assert read(sheet).scales[Item("", "essay_mark")] == Scale(10, 20)


def test_one_score_throughout_the_file_is_named():
    with pytest.raises(InputError, match="Every score is 3"):
        read(crossed((3,)))


@pytest.mark.parametrize(("text", "scale"), [("1-5", (1, 5, 1)), ("-2..2", (-2, 2, 1)), ("0-9/0.5", (0, 9, 0.5))])
def test_scales_as_typed(text, scale):
    assert Scale.parse(text) == Scale(*scale)


@pytest.mark.parametrize("text", ["5-1", "1-1", "0-100", "1-4/2", "1-5/0", "five"])
def test_impossible_scales(text):
    with pytest.raises(InputError):
        Scale.parse(text)
