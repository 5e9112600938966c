import pytest
from django.contrib.admin.models import LogEntry

from itembank.accounts.roles import Role
from itembank.changes.models import Change
from itembank.delivery.models import ErasedId, Examinee
from itembank.errors import Conflict
from itembank.jobs.kinds import Run
from itembank.jobs.models import Job
from itembank.privacy.services import erase_examinee
from raters.models import Assessment, Rating
from raters.scoring.models import Referral
from raters.scoring.services.assigning import next_assignment
from raters.scoring.services.deletion import delete_assessment, fingerprint
from raters.scoring.services.releases import release_scores
from raters.services import fits
from raters.services.deleted import unless_deleted
from raters.services.withdrawals import withdraw_batch
from tests.raters.samples import crossed, make_assessment, rating
from tests.raters.uploads import load
from tests.scoring.samples import add_ratings, add_scripts, make_alert, make_fit, score_next, seat
from tests.scoring.test_erasure import NAME, tables_holding

URL = "/assessments/essay/delete/"


def test_nothing_of_it_is_left_and_nothing_else_goes(transactional_db, essay, lead, api, api_for):
    other, limited = make_assessment("other"), api_for(assessment="essay")
    add_scripts(essay, NAME, "shared", "sitter", "unread", "leaver")
    add_ratings(essay, (NAME, "a", 1), (NAME, "b", 5), ("shared", "a", 3))
    add_ratings(essay, ("slip", "a", 3))
    withdraw_batch(batch=essay.batches.latest("counter"), reason="Slip", user=None)
    score_next(member := seat(essay, "kim"))
    next_assignment(member=member)
    make_fit(essay)
    Referral.objects.update(alert=make_alert(essay, "a"))
    alias = str(erase_examinee(code="leaver", user=None).examinee_id)
    add_ratings(other, ("shared", "a", 3))
    api.post("/api/v1/sessions/", [{"id": "s1", "examinee": "sitter"}])
    lead.post(f"/admin/delivery/examinee/{Examinee.objects.get(code=NAME).pk}/change/", {"group": "north"})

    page = lead.get(URL)
    assert "3 examinees known from no other" in page.text
    assert "will be revoked: tests" in page.text
    sent = {"seen": page.context["seen"], "sure": "on"}
    assert "Deleted “Essay”" in lead.post(URL, sent, follow=True).text
    assert "deleted already" in lead.post(URL, sent, follow=True).text
    assert (Assessment.objects.get(), Rating.objects.count(), tables_holding(NAME)) == (other, 1, set())
    assert set(Examinee.objects.exclude(pk=alias).values_list("code", flat=True)) == {"shared", "sitter"}
    assert not Job.objects.filter(key=str(essay.pk)).exists()
    assert not Change.objects.filter(assessment="essay").exists()
    assert not ErasedId.objects.filter(scope__startswith="assessment").exists()
    assert (LogEntry.objects.get().user, LogEntry.objects.get().is_deletion()) == (lead.user, True)

    make_assessment()
    assert limited.post("/api/v1/ratings/", [rating()]).status_code == 401
    assert "has changed since you looked" in lead.post(URL, sent).text
    with pytest.raises(Conflict, match="has been deleted"):
        add_ratings(essay, ("late", "a", 3))


def test_ratings_that_came_meanwhile_are_shown_first(essay, lead):
    sent = {"seen": fingerprint(essay), "sure": "on"}
    add_ratings(essay, ("e1", "a", 3))
    assert "1 rating, corrected" in lead.post(URL, sent).text
    assert Rating.objects.count() == 1


def test_an_assessment_with_a_release_stays(essay, lead):
    add_ratings(essay, ("e1", "a", 3), ("e2", "a", 4))
    release_scores(assessment=essay, fit_id=make_fit(essay).pk, user=lead.user)
    assert "cannot be deleted" in lead.post(URL, {"seen": fingerprint(essay), "sure": "on"}).text
    assert Rating.objects.count() == 2


def test_the_admin_has_no_way_of_its_own(essay, client_for):
    admin = client_for(Role.ADMINISTRATOR)
    assert admin.post(f"/admin/raters/assessment/{essay.pk}/delete/", {"post": "yes"}).url == URL
    admin.post("/admin/raters/assessment/", {"action": "delete_selected", "_selected_action": essay.pk, "post": "yes"})
    assert Assessment.objects.get() == essay


def test_a_fit_that_was_running_ends_quietly(transactional_db, essay, make_user, monkeypatch):
    load(crossed())
    tabulate = fits.tabulate

    def delete_meanwhile(*results):
        delete_assessment(assessment=essay, user=make_user())
        return tabulate(*results)

    monkeypatch.setattr(fits, "tabulate", delete_meanwhile)
    unless_deleted(fits.quick_fit)(Run(str(essay.pk), 1))
    assert (Assessment.objects.count(), Job.objects.count(), Change.objects.count()) == (0, 0, 0)
    with pytest.raises(ZeroDivisionError):
        unless_deleted(lambda run: 1 / 0)(Run(str(make_assessment().pk), 1))
