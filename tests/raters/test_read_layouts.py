import pandas as pd
import pytest

from itembank.errors import InputError
from itembank.tables import Source, table_bytes
from raters.design import make_design
from raters.files import read_ratings
from tests.raters.samples import crossed, read, rows

WITH_CRITERION = ("examinee", "rater", "criterion", "score")


@pytest.mark.parametrize(
    ("name", "counts"),
    [
        ("hayashi_all16.csv", (2144, 134, 16, 1, 4)),
        ("hayashi_uninstructed10.csv", (1337, 134, 10, 1, 4)),
        ("uto2021_rubric.csv", (6030, 134, 18, 9, 1)),
        ("uto_slda_ratings.csv", (1360, 34, 10, 4, 1)),
        ("wind_writing.csv", (4 * 7812, 372, 21, 4, 1)),
        ("wind_style_wide.csv", (7812, 372, 21, 1, 1)),
        ("rankme_likert_timestamped.csv", (3 * 914, 300, 16, 3, 6)),
    ],
)
def test_real_files_have_their_documented_sizes(shared_data, name, counts):
    ratings = make_design(read_ratings(Source.open(shared_data / "raters" / name))).ratings
    assert (len(ratings), ratings.examinees, ratings.raters, len(ratings.scales), ratings.slots) == counts


def test_wide_gives_the_same_ratings_as_long():
    long = crossed().drop(index=[0, 7])
    wide = long.pivot(index="examinee", columns="rater", values="score").reset_index()
    assert rows(read(wide.assign(age=17, total=9, form=[1, 2] * 20))) == rows(long)


def test_wide_with_raters_named_in_the_header():
    assert rows(read("Student,Ann,Bo,Mean\ns1,1,2,1.5\ns2,3,,3\n")) == [
        ("s1", "Ann", 1),
        ("s1", "Bo", 2),
        ("s2", "Ann", 3),
    ]


def test_wide_with_raters_numbered_in_the_header():
    assert rows(read("student,101,102\ns1,1,2\ns2,3,\n")) == [("s1", "101", 1), ("s1", "102", 2), ("s2", "101", 3)]


def test_wide_with_a_rater_and_a_criterion_in_each_header():
    ratings = read("id,R1_style,R1_voice,R2_style,R2_voice\ns1,1,2,3,4\n")
    assert rows(ratings, WITH_CRITERION) == [
        ("s1", "R1", "style", 1),
        ("s1", "R1", "voice", 2),
        ("s1", "R2", "style", 3),
        ("s1", "R2", "voice", 4),
    ]


def test_a_rater_and_a_score_for_each_reading():
    ratings = read("essay_id,rater1,score1,rater2,score2\ns1,7,1,8.0,2\ns2,8,3,NA,NA\n")
    assert rows(ratings) == [("s1", "7", 1), ("s1", "8", 2), ("s2", "8", 3)]


def test_facts_about_examinees_and_raters_are_not_criteria():
    long = crossed()
    sheet = long.rename(columns={"score": "style"}).assign(
        voice=long["score"][::-1].to_numpy(),
        stream=long.index // 3 % 4,
        experience=long.index % 3,
        TotalMarks=long["score"],
    )
    assert read(sheet).frame["criterion"].cat.categories.tolist() == ["style", "voice"]


@pytest.mark.parametrize("name", ["task", "language"])
def test_a_criterion_may_have_another_roles_name(name):
    long = crossed()
    sheet = long.rename(columns={"score": name}).assign(
        grammar=long["score"][::-1].to_numpy(), grade=long.index // 60 + 7
    )
    assert read(sheet).frame["criterion"].cat.categories.tolist() == ["grammar", name]


def test_tasks_that_raters_share_out_stay_tasks():
    sheet = crossed(raters=4).rename(columns={"score": "style"}).assign(task=[1, 1, 2, 2] * 40)
    assert read(sheet).frame["task"].cat.categories.tolist() == ["1", "2"]


def test_the_item_is_the_examinee_where_there_is_no_other():
    assert rows(read("id,item,annotator,rating\n1,a,x,1\n2,a,y,2\n")) == [("a", "x", 1), ("a", "y", 2)]


def test_a_stray_word_in_a_criterion_is_reported_not_skipped():
    sheet = crossed().rename(columns={"score": "style"}).assign(voice=lambda rows: rows["style"])
    sheet.loc[5, "voice"] = "OT"
    with pytest.raises(InputError, match="row 7, column “voice”.*OT"):
        read(sheet)
    assert len(read(sheet, missing=["ot"]).frame) == 239


def test_xlsx_keeps_ids_and_times():
    long = crossed().assign(rated_at=pd.Timestamp("2026-03-04 10:30"), rater=["007", "7", "x"] * 40)
    ratings = read_ratings(Source("ratings.xlsx", table_bytes(long, xlsx=True)))
    assert rows(ratings) == rows(long)
    assert set(ratings.frame["rated_at"]) == {pd.Timestamp("2026-03-04 10:30Z")}


def test_columns_can_be_named():
    ratings = read("who,by,got\na,x,1\nb,y,2\n", columns={"examinee": "who", "rater": "by", "score": "got"})
    assert rows(ratings) == [("a", "x", 1), ("b", "y", 2)]


def test_a_missing_rater_column_is_named():
    with pytest.raises(InputError, match="rater"):
        read("examinee,by,score\na,x,1\nb,y,2\n")


def test_ids_that_differ_by_stray_spaces_are_one():
    ratings = read("examinee,rater,score\na, Ann Lee,1\na ,Bo,2\nb,Ann  Lee\xa0,3\n")
    assert rows(ratings) == [("a", "Ann Lee", 1), ("a", "Bo", 2), ("b", "Ann Lee", 3)]


def test_na_among_numbered_ids_is_nobody():
    with pytest.raises(InputError, match="row 3, column “rater”"):
        read("examinee,rater,score\na,1,1\na,NA,2\n")


def test_dates_that_could_swap_need_saying():
    text = "examinee,rater,score,date\na,x,1,01/02/2026\nb,x,2,03/04/2026\n"
    with pytest.raises(InputError, match="Day and month"):
        read(text)
    assert read(text, day_first=True).frame["rated_at"].dt.month.tolist() == [2, 4]


def test_date_and_time_in_two_columns():
    ratings = read(
        "examinee,rater,score,Date,Time\na,x,1,2026-03-04,09:15\nb,x,2,2026-03-04,14:00\n", zone="Asia/Tokyo"
    )
    assert ratings.frame["rated_at"].iloc[0] == pd.Timestamp("2026-03-04 00:15Z")


def test_a_rating_without_its_time_is_refused():
    with pytest.raises(InputError, match="row 3.*no time"):
        read("examinee,rater,score,date\na,x,1,2026-03-04\nb,x,2,\n")


def test_a_correction_replaces_the_rating_that_it_supersedes():
    ratings = read("id,examinee,rater,score,supersedes\n1,a,x,1,\n2,b,x,2,\n3,a,x,3,1\n")
    assert rows(ratings) == [("a", "x", 3), ("b", "x", 2)]
