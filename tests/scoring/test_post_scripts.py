from concurrent.futures import ThreadPoolExecutor

import pandas as pd
import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from django.test.utils import CaptureQueriesContext

from itembank.errors import InputError
from itembank.items.models import Status
from itembank.items.types import Essay
from itembank.tables import Source, table_bytes
from raters.scoring.models import Script, ScriptText, Task
from raters.scoring.services.imports import import_scripts
from raters.scoring.services.scripts import LONGEST_TEXT
from raters.selectors.progress import current_counter
from tests.items.samples import make_item
from tests.raters.samples import make_assessment
from tests.scoring.samples import add_ratings, add_scripts

URL = "/api/v1/scripts/"
TEXT = ' Two lines,\n\twith "quotes", a \\N and 日本語. '


def script(examinee="e1", **changes):
    return {"assessment": "essay", "examinee": examinee, "text": TEXT, **changes}


def test_scripts_are_stored_as_written_and_once(api, essay):
    batch = [script(), script(task="t2"), script(attempt=2), script("e2", text=""), script()]
    first, again = api.post(URL, batch), api.post(URL, batch)
    assert (first.status_code, first.data) == (201, {"stored": 4, "already_stored": 1})
    assert (again.status_code, again.data) == (200, {"stored": 0, "already_stored": 5})
    assert sorted(ScriptText.objects.values_list("text", flat=True)) == ["", TEXT, TEXT, TEXT]


@pytest.mark.parametrize(
    ("changes", "status", "field"),
    [
        ({"text": "Another"}, 409, "text"),
        ({"benchmark": True}, 409, "benchmark"),
        ({"assessment": "other"}, 400, "assessment"),
        ({"text": "a\0b"}, 400, "text"),
        ({"text": None}, 400, "text"),
        ({"text": "a" * (LONGEST_TEXT + 1)}, 400, "text"),
    ],
)
def test_one_bad_row_refuses_the_batch(api, essay, changes, status, field):
    api.post(URL, [script()])
    response = api.post(URL, [script("e2"), script(**changes)])
    assert (response.status_code, response.data["error"]["row"], response.data["error"]["field"]) == (status, 2, field)
    assert Script.objects.count() == 1


def test_a_token_for_another_assessment_is_refused(api_for, essay):
    assert api_for(assessment="other").post(URL, [script()]).status_code == 403


def test_queries_do_not_grow_with_the_batch(api, essay):
    def queries(numbers):
        with CaptureQueriesContext(connection) as captured:
            assert api.post(URL, [script(f"e{n}") for n in numbers]).status_code == 201
        return len(captured)

    queries([0])
    assert queries([1]) == queries(range(2, 500))


@pytest.mark.django_db(transaction=True)
def test_overlapping_senders_store_each_script_once():
    essay = make_assessment()

    def send(start):
        add_scripts(essay, *(f"e{n}" for n in range(start, start + 40)))
        connection.close()

    with ThreadPoolExecutor(4) as pool:
        list(pool.map(send, [0, 20, 0, 40, 20, 60]))
    assert Script.objects.count() == ScriptText.objects.count() == 100


def test_a_script_that_comes_after_its_ratings_is_not_rated_afresh(essay):
    add_ratings(essay, ("e1", "r1", 3), ("e2", "r1", 1), ("e2", "r2", 5))
    add_scripts(essay, "e1", "e2", "e3")
    stored = Script.objects.exclude(length=None).values_list("examinee__code", "readers")
    assert dict(stored) == {"e1": 1, "e2": 2, "e3": 0}


def test_a_task_takes_an_essay_item_only_if_that_is_in_use(db):
    essay = make_assessment(scales=[{"criterion": "style", "min_score": 0, "max_score": 3}])
    for code, status in (("LIVE", Status.OPERATIONAL), ("SECRET", Status.SUBMITTED)):
        make_item(code, status=status, type=Essay(), options=(), key=())
        add_scripts(essay, "e1", task=code)
    tasks = Task.objects.order_by("code").values_list("version__item__code", "criteria")
    assert list(tasks) == [("LIVE", ["style"]), (None, ["style"])]


@pytest.mark.parametrize("ending", ["csv", "xlsx"])
def test_a_file_of_scripts_is_uploaded(lead, essay, ending):
    columns = {"Student ID": ["007", "B1"], "essay_id": [1, 2], "Essay": [TEXT, "=1+1"], "Benchmark": ["", "Yes"]}
    file = SimpleUploadedFile(f"scripts.{ending}", table_bytes(pd.DataFrame(columns), xlsx=ending == "xlsx"))
    assert (
        "Stored 2 scripts" in lead.post("/assessments/essay/scoring/", {"upload": "", "file": file}, follow=True).text
    )
    stored = Script.objects.order_by("examinee__code").values_list("examinee__code", "content__text", "benchmark")
    assert list(stored) == [("007", TEXT.strip(), False), ("B1", "=1+1", True)]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("examinee,essay_id\ne1,4\n", "No column is called “text”"),
        ("examinee,task,text\ne1,t1,a\nExported on Monday,,\n", "row 3.*empty"),
        ("examinee,text,attempt\ne1,a,1.5\n", "row 2.*whole number"),
        ("examinee,text,benchmark\ne1,a,perhaps\n", "row 2.*yes or no"),
    ],
)
def test_a_faulty_file_is_refused_with_its_place(essay, text, message):
    with pytest.raises(InputError, match=message):
        import_scripts(assessment=essay, source=Source("scripts.csv", text.encode()))


def test_a_files_numbered_examinees_are_those_of_the_ratings_and_its_texts_are_not_all_empty(essay):
    import_scripts(assessment=essay, source=Source("s.csv", b"examinee,text\n8.0,Dear Ann\n9.0,\n"))
    assert sorted(essay.scripts.values_list("examinee__code", flat=True)) == ["8", "9"]
    with pytest.raises(InputError, match="Every script is empty"):
        import_scripts(assessment=essay, source=Source("s.csv", b"examinee,text,body\na,,Dear Ann\nb,,Dear Bo\n"))


def test_making_a_rated_script_a_benchmark_causes_a_refit(essay):
    add_ratings(essay, ("e1", "a", 3), ("e2", "a", 3))
    before = current_counter(essay)
    add_scripts(essay, "e1")
    add_scripts(essay, "unrated", benchmark=True)
    assert current_counter(essay) == before
    add_scripts(essay, "e2", benchmark=True)
    assert current_counter(essay) > before
