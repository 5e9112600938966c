import re
from concurrent.futures import ThreadPoolExecutor

import pytest
from django.core.files.uploadedfile import SimpleUploadedFile
from django.db import connection
from playwright.sync_api import expect

from itembank.accounts.models import Token
from itembank.accounts.roles import Role
from itembank.web.repeats import REPEATED
from raters.models import Rating
from tests.raters.samples import make_assessment

NEW_TOKEN = "/admin/accounts/token/add/"


def drawn(client, path, **fields):
    """The fields as a browser would send them from a freshly loaded page."""
    return fields | {"csrfmiddlewaretoken": re.search(r'csrfmiddlewaretoken" value="(\w+)', client.get(path).text)[1]}


def token_form(client, **changes):
    return drawn(client, NEW_TOKEN, **{"name": "delivery", "scopes": "ratings", "days": 30} | changes)


def test_reloading_a_new_tokens_page_issues_no_other(client_for):
    client = client_for(Role.ADMINISTRATOR)
    form = token_form(client)
    secret = re.search(r"<pre>(\w+)", client.post(NEW_TOKEN, form).text)[1]
    again = client.post(NEW_TOKEN, form, follow=True).text
    assert (Token.objects.count(), REPEATED in again, secret in again) == (1, True, False)

    client.post(NEW_TOKEN, form | {"name": "other"})
    client.post(NEW_TOKEN, token_form(client))
    assert Token.objects.count() == 3


def test_a_form_that_was_refused_can_be_sent_again(client_for):
    client = client_for(Role.ADMINISTRATOR)
    form = token_form(client, assessment="essay")
    assert "There is no assessment “essay”" in client.post(NEW_TOKEN, form).text
    make_assessment("essay")
    assert "<pre>" in client.post(NEW_TOKEN, form).text


@pytest.mark.django_db(transaction=True)
def test_clicks_that_arrive_together_act_once(client_for):
    first = client_for(Role.ADMINISTRATOR)
    form = token_form(first)

    def send(client):
        try:
            return client.post(NEW_TOKEN, form).status_code
        finally:
            connection.close()

    with ThreadPoolExecutor(4) as pool:
        statuses = sorted(pool.map(send, [client_for(first.user) for _ in range(4)]))
    assert (statuses, Token.objects.count()) == ([200, 302, 302, 302], 1)


def test_an_upload_is_a_repeat_only_with_the_same_bytes(client_for):
    client, path = client_for(Role.SCORING_LEAD), f"/assessments/{make_assessment().slug}/files/"
    form = drawn(client, path)

    def upload(examinee):
        file = SimpleUploadedFile("marks.csv", f"examinee,rater,score\n{examinee},Ann,3\n{examinee},Bo,4".encode())
        return REPEATED in client.post(path, form | {"file": file}, follow=True).text

    assert [upload("e1"), upload("e1"), upload("e2")] == [False, True, False]
    assert Rating.objects.count() == 4


def test_a_double_click_still_shows_the_new_token(sign_in, make_user, live_server):
    page = sign_in(make_user(Role.ADMINISTRATOR))
    page.goto(live_server.url + NEW_TOKEN)
    page.get_by_label("Name").fill("delivery")
    page.get_by_role("button", name="Issue the token").evaluate("b => { b.click(); setTimeout(() => b.click(), 5); }")
    expect(page.get_by_text("Copy it now")).to_be_visible()
    assert Token.objects.count() == 1
