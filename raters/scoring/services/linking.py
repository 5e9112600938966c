"""Which raters a chain of shared scripts links, as the assignment design needs to know."""

from django.contrib.postgres.aggregates import ArrayAgg

from raters.models import Assessment
from raters.models.ratings import RatingQuerySet
from raters.scoring.models import Member, Script
from raters.scoring.rules.allotment import OUTSIDE, groups_of
from raters.scoring.rules.readings import SCRIPT
from raters.scoring.services.tallying import counted_ratings


def _links(assessment: Assessment) -> RatingQuerySet:
    return counted_ratings(assessment).filter(score__isnull=False, adjudication=False)


def link_raters_of(*, assessment: Assessment, script: Script) -> None:
    """The raters who have scored this script now belong to one group. The caller holds the plan's lock."""
    given = _links(assessment).filter(examinee=script.examinee_id, attempt=script.attempt, task=script.task)
    scorers = set(given.values_list("rater", flat=True))
    known = dict(assessment.members.filter(rater__in=scorers).values_list("rater", "group"))
    groups = {known.get(rater, OUTSIDE) for rater in scorers}
    if len(groups) > 1:
        assessment.members.filter(group__in=groups).update(group=min(groups))


def regroup(*, assessment: Assessment) -> None:
    """From all the ratings, since a rater who stops counting may have been the only link between two groups."""
    by_script = _links(assessment).values(*SCRIPT).annotate(raters=ArrayAgg("rater", distinct=True))
    members = list(assessment.members.all())
    groups = groups_of({member.rater_id for member in members}, by_script.values_list("raters", flat=True).distinct())
    for member in members:
        member.group = groups[member.rater_id]
    Member.objects.bulk_update(members, ["group"])
