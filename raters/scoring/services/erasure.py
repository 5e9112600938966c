"""Making an examinee anonymous for good."""

import json
import re
import secrets

import pgtrigger
from django.contrib.admin.models import LogEntry
from django.contrib.contenttypes.models import ContentType
from django.db import transaction
from django.db.models import CharField, Q, Value
from django.db.models.functions import Cast, Concat, Now, Replace

from itembank.accounts.models import User
from itembank.changes.models import Change, Kind
from itembank.delivery.erased import ALIAS_PREFIX, bar, bar_from_delivery
from itembank.delivery.models import Examinee, Response, Session
from itembank.errors import Conflict, InputError
from raters.models import Anchor, Assessment, Fit, Rating
from raters.scoring.models import Assignment, Erasure, Referral, ScriptText
from raters.scoring.selectors.reach import assessments_reached, reach_of
from raters.scoring.services.plans import lock_plan
from raters.services.ratings import erasure_scope, lock_assessments

ERASED = "Erased"


def find_examinee(code: str) -> Examinee:
    examinee = Examinee.objects.filter(code=code).first()
    if examinee is None:
        raise InputError(f"There is no examinee “{code}”.", field="code")
    if Erasure.objects.filter(examinee=examinee).exists():
        raise Conflict("This examinee has been erased already.", field="code")
    return examinee


@transaction.atomic
def erase_examinee(*, code: str, user: User | None, seen: str | None = None) -> Erasure:
    """Their id, group, scripts and every remark on their work go. Ratings, responses and scores stay, under an alias.

    The sender's ids for ratings and sessions change only where they spell out the examinee's id. `seen` is the
    fingerprint of the reach that the user was shown.
    """
    examinee = find_examinee(code)
    assessments = list(assessments_reached(examinee))
    for assessment in assessments:
        lock_plan(assessment)
    lock_assessments(assessments)
    if seen is not None and seen != reach_of(examinee).fingerprint:
        raise Conflict("What is stored under this id has changed since you looked. Nothing was erased.")
    alias = ALIAS_PREFIX + secrets.token_hex(8)
    if not Examinee.objects.filter(pk=examinee.pk, code=code).update(code=alias, group=""):
        raise Conflict("This examinee has been erased already.", field="code")

    for assessment in assessments:
        bar(scope=erasure_scope(assessment), ids=[code])
    bar_from_delivery(examinee=examinee)
    scripts = _erase_scripts(examinee)
    _erase_from_ratings(examinee, code, alias)
    _erase_from_responses(examinee, code, alias)
    _erase_from_anchors(code, alias)
    _erase_from_admin_log(examinee, code, alias)
    return Erasure.objects.create(examinee_id=examinee.pk, scripts=scripts, erased_by=user)


def _erase_scripts(examinee: Examinee) -> int:
    own = {"script__examinee": examinee}
    Assignment.objects.filter(state=Assignment.State.OPEN, **own).update(state=Assignment.State.RETURNED)
    Referral.objects.open().filter(**own).update(closed_at=Now())
    # With nothing left to read, no disagreement about it can go to adjudication.
    examinee.scripts.update(length=None, adjudicated=True)
    return ScriptText.objects.filter(**own).delete()[0]


def _erase_from_ratings(examinee: Examinee, code: str, alias: str) -> None:
    with pgtrigger.ignore("raters.Rating:only_added"):
        # The reason for a file's corrections, or for a withdrawal, is on the other ratings of that batch too.
        naming = examinee.ratings.filter(reason__iregex=rf"(?<!\w){re.escape(code)}(?!\w)")
        for shared in list(naming.values("assessment", "counter", "reason").distinct()):
            Rating.objects.filter(**shared).update(reason=ERASED)
        examinee.ratings.exclude(reason="").update(reason=ERASED)
        telling = examinee.ratings.filter(external_id__icontains=code)
        for pk, assessment, old in telling.values_list("pk", "assessment", "external_id"):
            Rating.objects.filter(pk=pk).update(external_id=f"{alias}-{pk}")
            Rating.objects.filter(assessment=assessment, supersedes=old).update(supersedes=f"{alias}-{pk}")


def _erase_from_responses(examinee: Examinee, code: str, alias: str) -> None:
    telling = examinee.sessions.filter(code__icontains=code)
    Change.objects.filter(kind=Kind.SESSION, key__in=telling.values("code")).delete()
    telling.update(code=Concat(Value(f"{alias}-"), Cast("pk", CharField())))
    with pgtrigger.ignore("delivery.Response:only_added"):
        Response.objects.filter(session__examinee=examinee).exclude(reason="").update(reason=ERASED)


def _erase_from_anchors(code: str, alias: str) -> None:
    """A fit knows examinees by number, except one who was anchored before they had any ratings."""
    Anchor.objects.filter(facet="examinee", name=code).update(name=alias)
    for fit in Fit.objects.filter(settings__anchors__contains=[{"facet": "examinee", "name": code}]):
        unused = (anchor for finding in fit.summary["limitations"] for anchor in finding.get("anchors", ()))
        for anchor in (*fit.settings["anchors"], *unused):
            if (anchor["facet"], anchor["name"]) == ("examinee", code):
                anchor["name"] = alias
        fit.save(update_fields=["settings", "summary"])


def _erase_from_admin_log(examinee: Examinee, code: str, alias: str) -> None:
    types = ContentType.objects.get_for_models(Examinee, Session, Assessment)
    sessions = [str(pk) for pk in examinee.sessions.values_list("pk", flat=True)]
    own = Q(content_type=types[Examinee], object_id=str(examinee.pk))
    LogEntry.objects.filter(own | Q(content_type=types[Session], object_id__in=sessions)).update(object_repr=alias)
    # An assessment's log names its anchors, in JSON that escapes all but ASCII.
    old, new = (json.dumps(f"examinee {name}") for name in (code, alias))
    anchored = LogEntry.objects.filter(content_type=types[Assessment], change_message__contains=old)
    anchored.update(change_message=Replace("change_message", Value(old), Value(new)))
