"""Handing scripts to raters, one at a time, as the assignment design asks."""

from dataclasses import fields
from datetime import timedelta
from random import Random

from django.db import transaction
from django.db.models import Exists, Max, Min, OuterRef, Q, QuerySet, Subquery
from django.db.models.functions import Now

from itembank.errors import Conflict
from raters.models import Rater, Rating
from raters.scoring.models import Assignment, Member, Plan, Referral, Script
from raters.scoring.models.scripts import SCORED, UNREAD
from raters.scoring.rules.allotment import OUTSIDE, Purpose, Standing, Turn, benchmark_is_due, earlier_moment, turns
from raters.scoring.services.plans import lock_plan
from raters.scoring.services.tallying import tally_new_ratings

LOAN = timedelta(hours=1)  # after which a script that is still unrated may go to somebody else
State = Assignment.State

random = Random()


def why_barred(member: Member) -> str:
    """Why this rater may not score, in words for them. Blank if they may."""
    if not member.seated:
        return "You are not on this assessment's panel."
    return "The scoring lead has paused your scoring of this assessment." if member.paused else ""


def lock_member(member: Member) -> Plan:
    """Takes the plan's lock, and refuses a rater who has been paused or unseated."""
    plan = lock_plan(member.assessment)
    member.refresh_from_db(fields=["paused_at", "seated", "counted", "readings", "benchmarks"])
    if barred := why_barred(member):
        raise Conflict(barred)
    return plan


@transaction.atomic
def next_assignment(*, member: Member) -> Assignment | None:
    """The script that the rater already holds, or a new one, or None if there is none for them just now."""
    plan = lock_member(member)
    out = Assignment.objects.filter(state=State.OPEN, member__assessment=plan.pk)
    out.filter(given_at__lt=Now() - LOAN).update(state=State.RETURNED)
    if held := member.assignments.filter(state=State.OPEN).first():
        return held
    tally_new_ratings(plan)
    if not member.counted:
        return _next_for_monitored(member, plan)

    rows = plan.assessment.members.filter(counted=True).values_list(*(field.name for field in fields(Standing)))
    panel = {row[0]: Standing(*row) for row in rows}
    for first_rater in out.filter(purpose=Purpose.SECOND).values_list("script__first_rater", flat=True):
        if first_rater in panel:
            panel[first_rater].checked += 1
    own = panel[member.rater_id]
    outsiders = _outsiders(member, own.group, panel)
    for turn in turns(own, list(panel.values()), double_share=plan.double_share, random=random, outsiders=outsiders):
        if script := _find(member, turn):
            break
    else:
        return None  # and no benchmark either: they come only among live scripts
    if benchmark_is_due(own, share=plan.benchmark_share, random=random) and (benchmark := _find_benchmark(member)):
        script, turn = benchmark, Turn(Purpose.BENCHMARK)
    return Assignment.objects.create(member=member, script_id=script, purpose=turn.purpose)


def _next_for_monitored(member: Member, plan: Plan) -> Assignment | None:
    """Any script serves as their benchmark: they are compared on it, and it stays free for the raters who count."""
    own = Standing(member.rater_id, member.group, readings=member.readings, benchmarks=member.benchmarks)
    scripts = _new_to(member)
    script = (
        (benchmark_is_due(own, share=plan.benchmark_share, random=random) and _unseen_benchmark(member))
        or _first(scripts.filter(SCORED), "-counter")
        or _first(scripts.filter(UNREAD), "lot")
        or _unseen_benchmark(member)
    )
    return Assignment.objects.create(member=member, script_id=script, purpose=Purpose.BENCHMARK) if script else None


def _outsiders(member: Member, group: int, panel: dict[int, Standing]) -> list[int]:
    """Raters of another group whose first readings came by API or file."""
    scripts = Script.objects.filter(SCORED, assessment=member.assessment_id, first_rater=OuterRef("pk"))
    unknown = Rater.objects.exclude(
        pk__in=[each.rater for each in panel.values() if each.firsts or each.group == group]
    )
    if group == OUTSIDE:
        unknown = unknown.filter(pk__in=list(panel))
    return list(unknown.filter(pk=Subquery(scripts.values("first_rater")[:1])).values_list("pk", flat=True))


def _new_to(member: Member) -> QuerySet[Script]:
    """Scripts with a text that this rater has neither rated nor passed on."""
    rated = Rating.objects.filter(
        assessment=OuterRef("assessment"),
        examinee=OuterRef("examinee"),
        attempt=OuterRef("attempt"),
        task=OuterRef("task"),
    )
    passed = Assignment.objects.filter(script=OuterRef("pk"), member=member, state=State.PASSED)
    # One condition, not several, so that each is an index probe for each candidate in turn and never a join.
    return Script.objects.filter(assessment=member.assessment_id, length__isnull=False).exclude(
        Exists(rated.filter(rater=member.rater_id)) | Exists(passed)
    )


def _free_for(member: Member) -> QuerySet[Script]:
    monitored = list(member.assessment.members.filter(counted=False).values_list("pk", flat=True))
    held = Assignment.objects.filter(script=OuterRef("pk"), state=State.OPEN).exclude(member__in=monitored)
    return _new_to(member).filter(~Exists(held))


def _scored_by_others(member: Member) -> QuerySet[Script]:
    referred = Referral.objects.open().filter(script=OuterRef("pk"))
    return _free_for(member).filter(SCORED, ~Exists(referred)).exclude(first_rater=member.rater_id)


def _first(scripts: QuerySet[Script], *order: str) -> int | None:
    return scripts.order_by(*order).values_list("pk", flat=True).first()


def _find(member: Member, turn: Turn) -> int | None:
    if turn.purpose == Purpose.FIRST:
        return _first(_free_for(member).filter(UNREAD), "lot")
    if turn.purpose == Purpose.AGAIN:
        sent_back = Referral.objects.open().sent_back().filter(assessment=member.assessment_id)
        free = _free_for(member).filter(pk=OuterRef("script")).values("pk")[:1]  # a probe for each, never a join
        return sent_back.filter(script=Subquery(free)).order_by("pk").values_list("script", flat=True).first()
    # The newest, so that a rater's change is soon compared with another's reading.
    wanted = Q(readers=1) if turn.purpose == Purpose.SECOND else Q()
    if turn.first_raters is None:
        return _first(_scored_by_others(member).filter(wanted), "-counter")
    return _first(
        _scored_by_others(member).filter(wanted, first_rater__in=turn.first_raters), "-first_rater", "-counter"
    )


def _unseen_benchmark(member: Member) -> int | None:
    unseen = sorted(_new_to(member).filter(benchmark=True, length__gt=0).values_list("pk", flat=True))
    return random.choice(unseen) if unseen else None


def _find_benchmark(member: Member) -> int | None:
    """Drawn at random, so that raters meet each one at different times. No rater meets one twice.

    Once a rater has seen them all, or if there are none, a live script that was scored earlier serves as well.
    """
    if marked := _unseen_benchmark(member):
        return marked
    span = Script.objects.filter(SCORED, assessment=member.assessment_id).aggregate(Min("counter"), Max("counter"))
    first, last = span.values()
    if first is None:
        return None
    early = first + int((last - first) * earlier_moment(random))
    return _first(_scored_by_others(member).filter(counter__gte=early), "counter")


@transaction.atomic
def put_back(*, assignment: Assignment, for_good: bool) -> None:
    """`for_good`: it never comes to this rater again, as when they recognise its writer."""
    lock_plan(assignment.member.assessment)
    unrated = Assignment.objects.filter(pk=assignment.pk, state__in=[State.OPEN, State.RETURNED])
    unrated.update(state=State.PASSED if for_good else State.RETURNED)
