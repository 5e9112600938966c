import json

import pytest
from django.core.management import call_command
from django.db import DatabaseError, connection, transaction

from itembank.accounts.roles import Role
from itembank.delivery.models import Examinee, Response
from itembank.errors import InputError
from itembank.privacy.commands import erase
from itembank.privacy.models import Erasure
from itembank.privacy.services import erase_examinee
from raters.models import Anchor, Rating
from raters.scoring.models import Referral, ReleasedScore, ScriptText
from raters.scoring.services.assigning import next_assignment
from raters.scoring.services.releases import release_scores
from raters.selectors.progress import releasable_fit
from raters.services.assessments import change_assessment
from tests.delivery.samples import make_bank
from tests.raters.samples import make_assessment, rating
from tests.raters.uploads import run
from tests.scoring.samples import add_ratings, add_scripts, make_fit, seat

NAME = "Zoë-Quist"


def tables_holding(text):
    """Every table of the database is searched, so that one added later cannot be forgotten."""
    spellings = [f"%{each}%" for each in (text, json.dumps(text)[1:-1].replace("\\", "\\\\\\\\"), text.encode().hex())]
    with connection.cursor() as cursor:
        found = set()
        for table in connection.introspection.table_names():
            cursor.execute(f"SELECT FROM {table} AS r WHERE r::text ILIKE ANY (%s) LIMIT 1", [spellings])
            found |= {table} if cursor.rowcount else set()
    return found


def test_nothing_in_the_database_names_an_erased_examinee(essay, api, client_for):
    admin = client_for(Role.ADMINISTRATOR)
    add_ratings(essay, ("other", "a", 2), ("other", "b", 3))
    settings = {"name": "Essay", "min_score": 1, "max_score": 5, "score_step": 1, "model": "adaptive"}
    settings |= {"time_zone": "UTC", "slot_rule": "auto", "slot_size": 50, "anchors-TOTAL_FORMS": 1}
    settings |= dict.fromkeys(("scales-TOTAL_FORMS", "scales-INITIAL_FORMS", "anchors-INITIAL_FORMS"), 0)
    anchor = {"anchors-0-facet": "examinee", "anchors-0-name": NAME, "anchors-0-value": 1}
    admin.post(f"/admin/raters/assessment/{essay.pk}/change/", settings | anchor)
    early = make_fit(essay)
    early.summary["limitations"] = [{"code": "unused_anchors", "anchors": [{"facet": "examinee", "name": NAME}]}]
    early.save()

    add_scripts(essay, NAME, text=f"I, {NAME}, think so.")
    correction = rating("fix", examinee=NAME, supersedes=f"{NAME}/r1", reason=f"{NAME} appealed")
    assert api.post("/api/v1/ratings/", [rating(f"{NAME}/r1", examinee=NAME), correction]).status_code == 201
    make_bank(["Q1"])
    api.post("/api/v1/examinees/", [{"id": NAME, "group": f"Class of {NAME}"}])
    api.post("/api/v1/sessions/", [{"id": f"sitting of {NAME}", "examinee": NAME}])
    answer = {"session": f"sitting of {NAME}", "item": "Q1"}
    api.post("/api/v1/responses/", [answer | {"chosen": "A"}])
    api.post("/api/v1/responses/", [answer | {"chosen": "B", "revision": 2, "reason": f"{NAME} was misread"}])
    api.post(f"/api/v1/sessions/sitting of {NAME}/finish/")
    make_fit(essay)
    assert tables_holding(NAME) >= {
        *("delivery_examinee", "delivery_session", "delivery_response", "django_admin_log"),
        *("raters_anchor", "raters_fit", "raters_rating", "scoring_scripttext"),
    }

    assert "1 script will be gone" in admin.post("/erase/", {"code": NAME}).text
    assert Examinee.objects.filter(code=NAME).exists()
    assert "now anonymous" in admin.post("/erase/", {"code": NAME, "sure": ""}, follow=True).text
    assert tables_holding(NAME) == set()
    alias = Anchor.objects.get().name
    assert list(Rating.objects.current().filter(examinee__code=alias).values_list("external_id")) == [("fix",)]
    assert Response.objects.filter(session__examinee__code=alias).count() == 2
    with pytest.raises(DatabaseError), transaction.atomic():
        Rating.objects.update(reason="")


def test_ratings_fits_and_released_scores_stand(essay, make_user):
    add_scripts(essay, NAME, "other")
    add_ratings(essay, (NAME, "a", 1), (NAME, "b", 4), ("other", "a", 3))
    fit = make_fit(essay)
    release_scores(assessment=essay, fit_id=fit.pk, user=make_user())
    before = [list(model.objects.order_by("pk").values()) for model in (Rating, ReleasedScore)]
    erase_examinee(code=NAME, user=None)
    assert [list(model.objects.order_by("pk").values()) for model in (Rating, ReleasedScore)] == before
    assert (releasable_fit(essay), ScriptText.objects.count(), Referral.objects.open().count()) == (fit, 1, 0)
    with pytest.raises(InputError, match="no examinee"):
        erase_examinee(code=NAME, user=None)


def test_an_erased_script_leaves_the_raters_screen_and_the_queue(essay, client_for):
    add_scripts(essay, NAME)
    member = seat(essay, "kim")
    url = f"/scoring/+script/{next_assignment(member=member).key}/"
    erase_examinee(code=NAME, user=None)
    assert client_for(member.rater.user).post(url, {"score:": "3"}).url == "/scoring/"
    assert (next_assignment(member=member), Rating.objects.count()) == (None, 0)


def test_the_confirmation_lists_every_assessment_and_sitting(essay, api, client_for):
    add_ratings(essay, ("7", "a", 3), ("7", "b", 3))
    add_scripts(make_assessment("letter", name="Letter"), "7")
    make_assessment("anchored", name="Anchored", anchors=[{"facet": "examinee", "name": "7", "value": 1}])
    add_ratings(make_assessment("unreached"), ("8", "a", 3))
    api.post("/api/v1/sessions/", [{"id": "s1", "examinee": "7", "cohort": "Spring"}])
    page = client_for(Role.ADMINISTRATOR).post("/erase/", {"code": "7"}).text
    told = run(erase, "7", typed="n\n")
    for text in (page, told):
        assert "“Essay” (essay): 2 ratings" in text
        assert "“Letter” (letter): 1 script" in text
        assert "(anchored): 1 anchor" in text
        assert "“s1” in the cohort “Spring”: 0 responses" in text
        assert "the same person in each" in text
        assert "unreached" not in text
    assert Examinee.objects.filter(code="7").exists()
    assert "now anonymous" in run(erase, "7", "--yes")


def test_a_confirmation_erases_no_more_than_it_showed(essay, client_for):
    add_ratings(essay, ("7", "a", 3))
    admin = client_for(Role.ADMINISTRATOR)
    confirmation = {"code": "7", "sure": admin.post("/erase/", {"code": "7"}).context["reach"].fingerprint}
    add_ratings(make_assessment("later"), ("7", "a", 3))
    again = admin.post("/erase/", confirmation).text
    assert "has changed since you looked" in again
    assert "(later)" in again
    assert Examinee.objects.filter(code="7").exists()


def test_an_anchor_keeps_holding_the_same_examinee(essay):
    add_ratings(essay, (NAME, "a", 3))
    change_assessment(assessment=essay, anchors=[{"facet": "examinee", "name": NAME, "value": 1}])
    erasure = erase_examinee(code=NAME, user=None)
    assert make_fit(essay).settings["anchors"][0]["name"] == erasure.examinee_id


def test_the_upgrade_keeps_the_record_of_earlier_erasures(make_user):
    examinee, user = Examinee.objects.create(code="erased-1"), make_user()
    connection.cursor().execute("SET CONSTRAINTS ALL IMMEDIATE")
    call_command("migrate", "scoring", "0004", verbosity=0)
    connection.cursor().execute(
        "INSERT INTO scoring_erasure (examinee_id, scripts, erased_by_id) VALUES (%s, 2, %s)", [examinee.pk, user.pk]
    )
    call_command("migrate", "scoring", verbosity=0)
    assert list(Erasure.objects.values_list("examinee", "scripts", "erased_by")) == [(examinee.pk, 2, user.pk)]
