"""The scoring screen. It shows a script's text and its task, and nothing else about it."""

from typing import Any
from uuid import UUID

from django.contrib import messages
from django.http import Http404, HttpResponse, HttpResponseBase, HttpResponseRedirect
from django.shortcuts import get_object_or_404, redirect, render
from django.urls import reverse
from django.utils import timezone
from django.utils.safestring import SafeString
from django.views.decorators.cache import never_cache
from django.views.decorators.http import require_POST, require_safe

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.errors import Conflict
from itembank.items.formats.html.markup import link_media, sanitise
from itembank.items.formats.notation.typesetting import typeset
from itembank.items.models import Media
from itembank.items.views.media import media_response
from itembank.web.forms import errors_shown_on
from raters.scoring.forms.marking import MarksForm
from raters.scoring.models import Assignment, Member, Script, ScriptText, Task
from raters.scoring.services import assigning, marking
from raters.scoring.services.plans import scales_of
from raters.scoring.views import raters_only
from raters.scoring.views.saving import go_on, in_background, refuse_in_background


def reading_matter(script: Script, task: Task) -> dict[str, Any]:
    """What `scoring/reading.html` shows."""

    def shown(*parts: str) -> list[SafeString]:
        def address(name: str) -> str:
            return reverse("scoring:media", args=[task.pk, name])

        return [SafeString(link_media(sanitise(part), address)) for part in parts if part]

    version = task.version
    passage = version.passage.body if version and version.passage else ""
    text = "" if script.length is None else get_object_or_404(ScriptText, script=script).text
    return {
        "task": task,
        "text": text,
        "words": len(text.split()),
        "prompt": shown(passage, version.stem if version else "", typeset(task.prompt)),
        "rubric": shown(version.rubric if version else "", typeset(task.rubric)),
    }


@require_safe
@require_role(Role.RATER, Role.SCORING_LEAD)
def media(request: SignedInRequest, task_id: int, name: str) -> HttpResponseBase:
    """A picture or sound of a task's essay item, for those who score it."""
    task = get_object_or_404(Task.objects.select_related("version__passage"), pk=task_id)
    seated = Member.objects.filter(assessment=task.assessment_id, rater__user=request.user, seated=True, paused_at=None)
    if not task.version or not (request.user.has_role(Role.SCORING_LEAD) or seated.exists()):
        raise Http404
    shown = Media.objects.filter(versions=task.version)
    if task.version.passage:
        shown |= Media.objects.filter(passages=task.version.passage)
    return media_response(request, get_object_or_404(shown.distinct(), name=name))


def _onward(request: SignedInRequest, member: Member) -> HttpResponseRedirect:
    try:
        if assignment := assigning.next_assignment(member=member):
            return redirect("scoring:screen", assignment.key)
        messages.info(request, f"{member.assessment} has no script for you just now.")
    except Conflict as barred:
        messages.warning(request, barred.message)
    return redirect("scoring:desk")


@require_POST
@raters_only
def start(request: SignedInRequest, slug: str) -> HttpResponse:
    return _onward(request, get_object_or_404(Member, assessment__slug=slug, rater__user=request.user))


def _own_assignment(request: SignedInRequest, key: UUID) -> Assignment:
    assignments = Assignment.objects.select_related("member__assessment", "member__rater", "script")
    if not (assignment := assignments.filter(key=key, member__rater__user=request.user).first()):
        raise Conflict("That script is not with you.")
    return assignment


@raters_only
@never_cache
def screen(request: SignedInRequest, key: UUID) -> HttpResponse:
    assignment = _own_assignment(request, key)
    member, recent = assignment.member, timezone.now() - marking.SECOND_THOUGHTS
    # A rater reads a script only while it is theirs to rate. Marks that come late are still taken.
    in_hand = assignment.state == Assignment.State.OPEN or (assignment.rated_at and assignment.rated_at > recent)
    gone = assignment.script.length is None or not (in_hand or request.method == "POST")
    if refusal := assigning.why_barred(member) or "That script is no longer with you." * gone:
        if in_background(request):
            raise Conflict(refusal)
        messages.warning(request, refusal)
        return redirect("scoring:desk")

    task = marking.task_of(assignment.script)
    earlier = marking.marks_of(marking.own_ratings(assignment)) if assignment.rated_at else None
    form = MarksForm(request.POST if request.method == "POST" else None, scales=scales_of(task), marks=earlier)
    if form.is_valid():
        with errors_shown_on(form):
            marking.rate(assignment=assignment, marks=form.marks(), user=request.user)
            return go_on(request, _onward(request, member))
    refuse_in_background(request, form)
    if not in_hand:
        messages.warning(request, form.refusal())
        return redirect("scoring:desk")
    context = {
        "assessment": member.assessment,
        "key": key,
        "form": form,
        "correcting": earlier is not None,
        "done": member.readings,
        "last": marking.last_rated(member),
    }
    return render(request, "scoring/screen.html", context | reading_matter(assignment.script, task))


@require_POST
@raters_only
def put_back(request: SignedInRequest, key: UUID) -> HttpResponse:
    assignment, passing = _own_assignment(request, key), "pass" in request.POST
    assigning.put_back(assignment=assignment, for_good=passing)
    return _onward(request, assignment.member) if passing else redirect("scoring:desk")
