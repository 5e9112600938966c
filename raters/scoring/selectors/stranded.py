"""Scripts that need a reading which nobody on the panel can give."""

from django.db.models import Count, Exists, OuterRef, QuerySet, Subquery

from raters.models import Assessment, Rating
from raters.scoring.models import Assignment, Referral, Script
from raters.scoring.models.scripts import LIVE, UNREAD
from raters.scoring.rules.readings import SCRIPT, WITHDRAWN


def without_a_rater(assessment: Assessment) -> QuerySet[Script]:
    """Stored scripts that every rater who could take them has rated or passed on. Narrow it before it is run."""
    rated = Rating.objects.filter(
        assessment=assessment, rater=OuterRef("rater"), **{name: OuterRef(OuterRef(name)) for name in SCRIPT}
    )
    passed = Assignment.objects.filter(
        script=OuterRef(OuterRef("pk")), member=OuterRef("pk"), state=Assignment.State.PASSED
    )
    able = assessment.members.filter(seated=True, counted=True, paused_at=None, rater__user__is_active=True)
    # As values, these are index probes. Asked whether any exists, the planner would read every rating first.
    able = able.alias(rated=Subquery(rated.values("pk")[:1]), passed=Subquery(passed.values("member")[:1]))
    return assessment.scripts.filter(LIVE).exclude(Exists(able.filter(rated=None, passed=None)))


def stranded_scripts(assessment: Assessment) -> QuerySet[Script]:
    """Sent back, or still unrated after raters passed it on or had their ratings withdrawn."""
    sent_back = Referral.objects.open().sent_back().filter(assessment=assessment).values("script")
    passed = Assignment.objects.filter(member__assessment=assessment, state=Assignment.State.PASSED)
    withdrawn = assessment.ratings.filter(condition=WITHDRAWN, **{name: OuterRef(name) for name in SCRIPT})
    unread = assessment.scripts.filter(UNREAD)
    # These few are found first, so that the panel is never searched for each script in the queue.
    wanted = sent_back.union(
        unread.filter(pk__in=passed.values("script")).values("pk"), unread.filter(Exists(withdrawn)).values("pk")
    )
    return without_a_rater(assessment).filter(pk__in=[row["script"] for row in wanted])


def with_causes(scripts: QuerySet[Script]) -> QuerySet[Script]:
    """With `passes`, how many raters passed each on, and `sent_back`, its open referral. Either may be None."""
    passed = Assignment.objects.filter(script=OuterRef("pk"), state=Assignment.State.PASSED)
    return scripts.annotate(
        passes=Subquery(passed.values("script").annotate(count=Count("member", distinct=True)).values("count")),
        sent_back=Subquery(Referral.objects.open().sent_back().filter(script=OuterRef("pk")).values("pk")),
    )
