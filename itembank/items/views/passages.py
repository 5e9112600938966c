from django.contrib import messages
from django.db.models import Count, Exists, OuterRef, Q
from django.http import Http404, HttpResponse
from django.shortcuts import get_object_or_404, redirect, render
from django.views.decorators.http import require_POST, require_safe

from itembank.accounts.roles import SignedInRequest, require_role
from itembank.errors import Conflict, InputError
from itembank.items.formats.notation.differences import text_difference
from itembank.items.forms.editor import PassageForm
from itembank.items.models import Item, Passage
from itembank.items.selectors.access import (
    READERS,
    WRITERS,
    may_edit_passage,
    newest_passage,
    visible_items,
    visible_passages,
    visible_versions,
)
from itembank.items.services.passages import create_passage, edit_passage
from itembank.items.views.editor import SAVED
from itembank.items.views.lists import item_page
from itembank.web.paging import paginate


@require_safe
@require_role(*READERS)
def passages(request: SignedInRequest) -> HttpResponse:
    visible = visible_passages(request.user)
    newest = visible.exclude(Exists(visible.filter(code=OuterRef("code"), number__gt=OuterRef("number"))))
    if text := request.GET.get("q", "").strip():
        newest = newest.filter(Q(code__icontains=text) | Q(title__icontains=text) | Q(text__icontains=text))
    page = paginate(request, newest.select_related("author").order_by("-pk"))
    users = visible_items(request.user).filter(current__passage__code__in=[passage.code for passage in page])
    counts = dict(users.values_list("current__passage__code").annotate(Count("pk")))
    context = {"page": page, "rows": [(passage, counts.get(passage.code, 0)) for passage in page], "q": text}
    return render(request, "items/passages.html", context | {"writes": request.user.has_role(*WRITERS)})


@require_safe
@require_role(*READERS)
def passage(request: SignedInRequest, pk: int) -> HttpResponse:
    visible = visible_passages(request.user)
    passage = get_object_or_404(visible, pk=pk)
    versions = list(visible.filter(code=passage.code).select_related("updated_by").order_by("number"))
    earlier = next((other for other in reversed(versions) if other.number < passage.number), None)
    # Items whose next version shows it too, as far as the user may see that version.
    showing = visible_versions(request.user).filter(
        Q(current_of__isnull=False) | Q(newest_of__isnull=False), passage=passage
    )
    context = {
        "passage": passage,
        "versions": versions,
        "earlier": earlier,
        "differences": [text_difference("Text", earlier.body, passage.body)] if earlier else [],
        "newer": versions[-1] if versions[-1] != passage else None,
        "page": item_page(request, Item.objects.filter(pk__in=showing.values("item")).order_by("code")),
        "editable": may_edit_passage(request.user, passage),
        "writes": request.user.has_role(*WRITERS),
    }
    return render(request, "items/passage.html", context)


def _editable(request: SignedInRequest, pk: int | None) -> Passage | None:
    passage = None if pk is None else get_object_or_404(Passage, pk=pk)
    if passage and not may_edit_passage(request.user, passage):
        raise Http404
    return passage


@require_role(*WRITERS)
def edit(request: SignedInRequest, pk: int | None = None) -> HttpResponse:
    """An edit starts from the newest text, whichever version's link led here."""
    passage = _editable(request, pk)
    newest = passage and newest_passage(passage, request.user)
    form = PassageForm(request.POST or None, user=request.user, passage=newest)
    collision = None
    if form.is_valid():
        data, source, number = form.passage_data, form.cleaned_data["body"], form.cleaned_data["number"]
        try:
            if passage:
                saved = edit_passage(passage=passage, data=data, source=source, number=number, user=request.user)
            else:
                saved = create_passage(data=data, source=source, user=request.user)
        except Conflict as error:
            newest = theirs = newest_passage(get_object_or_404(Passage, pk=pk), request.user)
            collision = {"message": error.message, "differences": [text_difference("Text", theirs.body, data.text)]}
            posted = request.POST.copy()
            posted["number"] = str(theirs.number)
            form = PassageForm(posted, user=request.user, passage=theirs)
        except InputError as error:
            form.add_error(error.field, error.message)
        else:
            messages.success(request, f"Saved {saved}.")
            return redirect(saved.get_absolute_url() + SAVED)
    context = {"form": form, "passage": newest, "opened": passage, "collision": collision}
    return render(
        request, "items/passage_editor.html", context, status=409 if collision else 400 if form.errors else 200
    )


@require_POST
@require_role(*WRITERS)
def preview(request: SignedInRequest) -> HttpResponse:
    form = PassageForm(request.POST, user=request.user, passage=None)
    form.full_clean()
    errors = form.errors.get("body") if request.POST.get("body") else None
    return render(request, "items/_passage_preview.html", {"passage": form.passage_data, "errors": errors})
