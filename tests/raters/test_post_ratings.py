from concurrent.futures import ThreadPoolExecutor

import pytest
from django.db import DatabaseError, connection, transaction
from django.test.utils import CaptureQueriesContext

from itembank.delivery.models import Examinee
from raters.models import Rating
from raters.selectors.progress import current_counter, stored_ratings
from tests.raters.samples import make_assessment, rating

URL = "/api/v1/ratings/"


@pytest.fixture
def assessment(db):
    return make_assessment(scales=[{"criterion": "voice", "min_score": 0, "max_score": 3, "score_step": 0.5}])


def test_a_batch_is_stored_and_stamped(api, assessment):
    response = api.post(URL, [rating(1, examinee=" e1 ", score=3.0000001), rating(2, criterion="voice", score=0.5)])
    assert (response.status_code, response.data) == (201, {"stored": 2, "already_stored": 0})
    stored = Rating.objects.order_by("pk").values_list("external_id", "examinee__code", "score", "counter")
    assert list(stored) == [("1", "e1", 3, 1), ("2", "e1", 0.5, 1)]
    assert api.get("/api/v1/assessments/essay/").data["ratings"] == 2


def test_sending_again_stores_nothing_and_asks_for_no_fit(api, assessment):
    api.post(URL, [rating()])
    response = api.post(URL, [rating(rated_at="2026-03-02T18:00:00+09:00"), rating()])
    assert (response.status_code, response.data) == (200, {"stored": 0, "already_stored": 2})
    assert current_counter(assessment) == 1


def test_other_content_under_an_id_is_a_conflict(api, assessment):
    api.post(URL, [rating()])
    response = api.post(URL, [rating("2"), rating(score=4)])
    assert (response.status_code, response.data["error"]["row"], response.data["error"]["field"]) == (409, 2, "score")
    assert Rating.objects.count() == 1


def test_a_conflict_names_the_rating_to_supersede(api, assessment):
    api.post(URL, [rating("a"), rating("b", score=4, supersedes="a")])
    message = api.post(URL, [rating("a", score=5)]).data["error"]["message"]
    assert "send a new id with `supersedes` set to “b”" in message
    twice = api.post(URL, [rating("c"), rating("c", score=5)]).data["error"]["message"]
    assert twice == "Row 1 has the id “c” too, with another score."


def test_ids_are_an_assessments_own(api, assessment):
    make_assessment("other")
    assert api.post(URL, [rating(), rating(assessment="other", score=1)]).data["stored"] == 2


@pytest.mark.parametrize(
    ("change", "field"),
    [
        *(({"score": score}, "score") for score in (6, 99, -1, 2.5, True, "NaN", None, [3])),
        *(({"rated_at": time}, "rated_at") for time in ("2026-03-02T09:00:00", "0206-03-02T09:00:00Z", None, 5)),
        *(({"rater": rater}, "rater") for rater in (" ", "a\0b", "x" * 201, {})),
        ({"condition": "blank"}, "score"),
        ({"assessment": "none"}, "assessment"),
        ({"critereon": "voice"}, "critereon"),
        ({"attempt": 1000}, "attempt"),
        ({"supersedes": "nothing"}, "supersedes"),
        ({"supersedes": "2"}, "supersedes"),
    ],
)
def test_one_bad_row_is_named_and_nothing_is_stored(api, assessment, change, field):
    response = api.post(URL, [rating("1"), rating("2", **change)])
    assert (response.status_code, response.data["error"]["row"], response.data["error"]["field"]) == (400, 2, field)
    assert not Examinee.objects.exists()


def test_corrections_supersede_in_any_order(api, assessment):
    api.post(URL, [rating("a")])
    api.post(URL, [rating("c", score=5, supersedes="b", reason="typo"), rating("b", score=4, supersedes="a")])
    assert [each.external_id for each in Rating.objects.current()] == ["c"]
    assert [each.external_id for each in Rating.objects.current(1)] == ["a"]
    again = api.post(URL, [rating("d", supersedes="a")])
    assert (again.status_code, "“b”" in again.data["error"]["message"]) == (409, True)


def test_a_limited_token_reaches_only_its_assessment(api_for, assessment):
    make_assessment("other")
    api = api_for(assessment="other")
    assert api.post(URL, [rating(assessment="other"), rating()]).status_code == 403
    assert [each["slug"] for each in api.get("/api/v1/assessments/").data["results"]] == ["other"]


@pytest.mark.parametrize("change", [lambda ratings: ratings.update(score=1), lambda ratings: ratings.delete()])
def test_the_database_lets_ratings_only_be_added(api, assessment, change):
    api.post(URL, [rating()])
    with pytest.raises(DatabaseError), transaction.atomic():
        change(Rating.objects.all())


def test_queries_do_not_grow_with_the_batch(api, assessment):
    counts = []
    for size in (2, 300):
        with CaptureQueriesContext(connection) as queries:
            api.post(URL, [rating(f"{size}-{n}", examinee=f"{size}-{n}", rater=f"{size}-{n}") for n in range(size)])
        counts.append(len(queries))
    assert counts[0] == counts[1]


def test_the_feed_gives_what_came_since(api, assessment):
    api.post(URL, [rating("a")])
    api.post(URL, [rating("b", score=None, condition="off_topic")])
    (row,) = api.get("/api/v1/assessments/essay/ratings/?since=1").data["results"]
    assert (row["id"], row["score"], row["condition"], row["counter"]) == ("b", None, "off_topic", 2)


def test_eight_clients_with_overlapping_batches_store_each_rating_once(transactional_db, api_for):
    assessments = [make_assessment(), make_assessment("other")]
    clients = [api_for() for _ in range(8)]

    def send(number):
        order = 1 if number % 2 else -1
        rows = [rating(n, examinee=n, rater=n % 7, assessment=assessments[n % 2].slug) for n in range(400)]
        try:
            batches = [rows[start : start + 100 : 1 + number // 4][::order] for start in range(0, 400, 50)]
            return sum(clients[number].post(URL, batch).data["stored"] for batch in batches[::order])
        finally:
            connection.close()

    with ThreadPoolExecutor(8) as pool:
        assert sum(pool.map(send, range(8))) == 400
    assert (Rating.objects.count(), Examinee.objects.count(), sum(map(stored_ratings, assessments))) == (400, 400, 400)
