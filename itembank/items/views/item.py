"""One item's page, and what can be done on it."""

from operator import itemgetter
from typing import Any

from django.contrib import messages
from django.http import HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from itembank.accounts.roles import SignedInRequest, require_role
from itembank.errors import ItembankError
from itembank.items.formats.notation.differences import differences
from itembank.items.forms.actions import LinkForm, StepForm, cleaned
from itembank.items.models import Action, Item, ItemVersion, Stage, Status
from itembank.items.selectors.access import (
    READERS,
    REVIEWERS,
    WRITERS,
    editable_items,
    may_edit,
    visible_items,
)
from itembank.items.selectors.content import item_data
from itembank.items.selectors.review import open_steps, review_queue
from itembank.items.services.drafts import discard_draft
from itembank.items.services.metadata import mark_enemy, may_share, share_items
from itembank.items.services.review import add_comment, assign_reviewer, take_step
from itembank.items.types.base import check_item
from itembank.items.views.editor import SAVED


def _item(request: SignedInRequest, pk: int) -> Item:
    items = visible_items(request.user).select_related("current__passage", "subject", "author", "reviewer")
    return get_object_or_404(items, pk=pk)


def _about(version: ItemVersion, earlier: ItemVersion | None) -> dict[str, Any]:
    data = item_data(version)
    if earlier:
        earlier.item = version.item
    return {
        "item": version.item,
        "version": version,
        "data": data,
        "earlier": earlier,
        "differences": differences(item_data(earlier), data) if earlier else [],
        "parameters": sorted(version.parameters.all(), key=lambda row: Stage.values.index(row.stage)),
        "versions": version.item.versions.order_by("number").only("item", "number", "created_at", "submitted_at"),
    }


def _page(request: SignedInRequest, item: Item, *, error: ItembankError | None = None) -> HttpResponse:
    user, version = request.user, item.version
    context = _about(version, item.versions.filter(number=version.number - 1).first())
    editable = may_edit(user, item)
    steps = open_steps(item, user)
    context |= {
        "findings": check_item(context["data"]),
        "events": item.events.select_related("user"),
        "steps": steps,
        "next_in_queue": review_queue(user).exclude(pk=item.pk).values_list("pk", flat=True).first(),
        "fields": item.fields.items(),
        "editable": editable and item.status != Status.RETIRED,
        "assigns": editable or user.has_role(*REVIEWERS),
        "shares": editable and may_share(user, item),
        "links": LinkForm(initial={"reviewer": item.reviewer_id}),
        "shared_with": item.shared_with.all(),
        "enemies": visible_items(user).filter(enemies=item).order_by("code"),
        "error": error,
        "comment": request.POST.get("comment", ""),
    }
    return render(request, "items/item.html", context, status=error.status if error else 200)


@require_role(*READERS)
def detail(request: SignedInRequest, pk: int) -> HttpResponse:
    """A POST is a comment or a step. A refused one comes back with the comment still in its box."""
    item = _item(request, pk)
    if request.method != "POST":
        return _page(request, item)
    try:
        action, revision, comment = itemgetter("action", "revision", "comment")(cleaned(StepForm(request.POST)))
        if action == Action.COMMENTED:
            add_comment(item=item, text=comment, user=request.user)
        else:
            take_step(item=item, action=Action(action), comment=comment, revision=revision, user=request.user)
    except ItembankError as error:
        return _page(request, _item(request, pk), error=error)
    messages.success(request, f"You {Action(action).label}.")
    return redirect(item.get_absolute_url() + SAVED)


@require_safe
@require_role(*READERS)
def version(request: SignedInRequest, pk: int, number: int) -> HttpResponse:
    item = _item(request, pk)
    version = get_object_or_404(item.versions, number=number)
    against = request.GET.get("against", "")
    other = int(against) if against.isdecimal() and len(against) < 9 else number - 1
    earlier = item.versions.exclude(number=number).filter(number=other).first()
    return render(request, "items/version.html", _about(version, earlier))


@require_POST
@require_role(*READERS)
def link(request: SignedInRequest, pk: int) -> HttpResponse:
    item, user = _item(request, pk), request.user
    try:
        values = cleaned(LinkForm(request.POST))
        match action := values["action"]:
            case "assign":
                assign_reviewer(item_ids=[pk], reviewer=values["reviewer"], user=user)
            case "share" | "unshare":
                share_items(item_ids=[pk], colleague=values["colleague"], shared=action == "share", user=user)
            case _:
                mark_enemy(item=item, code=values["code"], enemy=action == "enemy", user=user)
    except ItembankError as error:
        messages.error(request, error.message)
    return redirect(item if visible_items(user).filter(pk=pk).exists() else "items:list")


@require_POST
@require_role(*WRITERS)
def discard(request: SignedInRequest, pk: int) -> HttpResponse:
    item = get_object_or_404(editable_items(request.user), pk=pk)
    try:
        discard_draft(item=item, user=request.user)
    except ItembankError as error:
        messages.error(request, error.message)
    else:
        messages.success(request, "Discarded the draft.")
    return redirect(item)
