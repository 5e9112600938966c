import re

from django.utils import timezone

from itembank.accounts.models import Token
from itembank.accounts.roles import Role
from itembank.accounts.services import issue_token, live_token, revoke_tokens


def test_only_a_hash_is_stored_and_keys_must_be_asked_for(db):
    secret = issue_token(name="delivery")
    assert secret not in str(Token.objects.values().get())
    assert "keys" not in live_token(secret).scopes


def test_a_revoked_token_is_refused(api):
    assert api.get("/api/v1/jobs/").status_code == 200
    revoke_tokens(tokens=Token.objects.all())
    assert api.get("/api/v1/jobs/").status_code == 401


def test_an_expired_token_is_refused(api):
    Token.objects.update(expires_at=timezone.now())
    assert api.get("/api/v1/jobs/").status_code == 401


def test_a_token_for_one_assessment_reaches_nothing_bank_wide(api_for):
    assert api_for(assessment="essay").get("/api/v1/jobs/").status_code == 403


def test_the_admin_shows_a_new_token_once_and_only_to_administrators(client_for):
    fields = {"name": "delivery", "scopes": ["ratings"], "days": 30}
    assert client_for(Role.PSYCHOMETRICIAN).post("/admin/accounts/token/add/", fields).status_code == 403
    page = client_for(Role.ADMINISTRATOR).post("/admin/accounts/token/add/", fields).text
    assert live_token(re.search(r"<pre>(\w+)", page)[1]).scopes == ["ratings"]
