"""Where an examinee's id is used, and so what erasing it would reach."""

import hashlib
from collections import Counter
from typing import NamedTuple

from django.db.models import Q, QuerySet

from itembank.counts import counted
from itembank.delivery.models import Examinee
from raters.models import Anchor, Assessment

SEVERAL = "All of these are erased together. Make sure that the id is the same person in each."


class Reach(NamedTuple):
    """A line for each assessment and each sitting."""

    examinee: Examinee
    assessments: list[str]
    sittings: list[str]

    @property
    def caution(self) -> str:
        return SEVERAL if len(self.assessments) + len(self.sittings) > 1 else ""

    @property
    def fingerprint(self) -> str:
        """A confirmation carries it, so that it erases only what was shown."""
        return hashlib.sha256(repr((self.examinee.pk, self.assessments, self.sittings)).encode()).hexdigest()

    def __str__(self) -> str:
        places = [
            *(f"  Assessment {line}" for line in self.assessments),
            *(f"  Sitting {line}" for line in self.sittings),
        ]
        heading = f"Erasing “{self.examinee.code}” reaches{':' if places else ' no assessment or sitting.'}"
        return "\n".join(filter(None, (heading, *places, self.caution)))


def _anchors(examinee: Examinee) -> QuerySet[Anchor]:
    return Anchor.objects.filter(facet="examinee", name=examinee.code)


def assessments_reached(examinee: Examinee) -> QuerySet[Assessment]:
    uses = (examinee.ratings, examinee.scripts, _anchors(examinee))
    reached = Q(*(Q(pk__in=rows.values("assessment")) for rows in uses), _connector=Q.OR)
    return Assessment.objects.filter(reached).order_by("pk")


def reach_of(examinee: Examinee) -> Reach:
    counts = {
        "rating": Counter(examinee.ratings.values_list("assessment", flat=True)),
        "script": Counter(examinee.scripts.exclude(length=None).values_list("assessment", flat=True)),
        "released score": Counter(examinee.scores.values_list("release__assessment", flat=True)),
        "anchor": Counter(_anchors(examinee).values_list("assessment", flat=True)),
    }
    assessments = []
    for each in assessments_reached(examinee):
        held = ", ".join(counted(count[each.pk], noun) for noun, count in counts.items() if count[each.pk])
        assessments.append(f"“{each.name}” ({each.slug}): {held or 'no ratings'}")
    sittings = []
    for session in examinee.sessions.order_by("pk"):
        facts = (
            f"“{session.code}” in the cohort “{session.cohort}”",
            session.form and f"form {session.form}",
            session.started_at and f"started {session.started_at:%Y-%m-%d}",
        )
        responses = counted(session.responses.current().count(), "response")
        sittings.append(f"{', '.join(str(fact) for fact in facts if fact)}: {responses}")
    return Reach(examinee, assessments, sittings)
