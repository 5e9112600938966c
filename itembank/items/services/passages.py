"""Shared passages. One that a submitted item shows is never changed: it gets a new version."""

from collections import defaultdict
from collections.abc import Collection, Iterable

from django.db import transaction
from django.db.models import Max

from itembank.accounts.models import User
from itembank.errors import Conflict, InputError, NotAllowed
from itembank.items.formats.html.markup import media_names
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.item import PassageData
from itembank.items.models import Item, Media, Passage
from itembank.items.selectors.access import WRITERS, editable_items, may_edit_passage, require, visible_passages
from itembank.items.selectors.content import is_passage, item_data
from itembank.items.selectors.media import require_media
from itembank.items.services.storage import Change, write_changes


def match_passages(wanted: Collection[PassageData], user: User | None) -> dict[PassageData, Passage]:
    """For each passage in a file, the stored one that it means, or an unsaved next version."""
    codes = {data.id for data in wanted}
    stored = Passage.objects.filter(code__in=codes)
    numbers = dict(stored.values_list("code").annotate(Max("number")))
    candidates = defaultdict(list)
    for passage in visible_passages(user).filter(code__in=codes).order_by("number"):
        candidates[passage.code].append(passage)
    matches = {}
    # Those with a text go first, so that a bare id can mean one of them.
    for data in sorted(wanted, key=lambda data: (not data.text, data.id, data.text, data.title)):
        fits = [one for one in candidates[data.id] if is_passage(one, data)]
        if not fits:
            numbers[data.id] = numbers.get(data.id, 0) + 1
            fits = [Passage(code=data.id, number=numbers[data.id], title=data.title, body=data.text)]
            candidates[data.id] += fits
        matches[data] = fits[-1]
    return matches


def store_passages(passages: Iterable[Passage], user: User | None) -> None:
    """Save unsaved passages, each once however often it is given."""
    new = list({id(passage): passage for passage in passages}.values())
    for passage in new:
        passage.text, passage.author, passage.updated_by = plain_text(passage.body), passage.author or user, user
    require_media(media_names(*(passage.body for passage in new)), user)
    Passage.objects.bulk_create(new, batch_size=1000)
    link = Passage.media.through
    link.objects.bulk_create(link(passage_id=one.pk, media_id=name) for one in new for name in media_names(one.body))


@transaction.atomic
def create_passage(*, data: PassageData, source: str = "", user: User | None) -> Passage:
    require(user, WRITERS, "write passages")
    if Passage.objects.filter(code=data.id).exists():
        raise InputError("Another passage has this code.", field="code")
    passage = Passage(code=data.id, title=data.title, body=data.text, source=source)
    store_passages([passage], user)
    return passage


@transaction.atomic
def edit_passage(*, passage: Passage, data: PassageData, source: str, revision: int, user: User) -> Passage:
    """Drafts follow the change. Submitted items keep the text that they were submitted with."""
    passage = Passage.objects.select_for_update(no_key=True).get(pk=passage.pk)
    if not may_edit_passage(user, passage):
        raise NotAllowed("Only its author or a psychometrician can change a passage.")
    if passage.revision != revision:
        raise Conflict(f"{passage.updated_by} saved this passage while you were editing it.")
    if (data.title, data.text) == (passage.title, passage.body):
        return passage
    passage.revision, passage.updated_by = revision + 1, user
    users = editable_items(user).filter(current__passage=passage, current__submitted_at=None)
    drafts = list(Item.objects.filter(pk__in=users).select_for_update(no_key=True).order_by("pk"))

    # Changing it in place is safe only while nothing but this user's drafts shows it.
    if passage.versions.exclude(current_of__in=drafts).exists():
        passage.save(update_fields=["revision", "updated_by"])
        number = Passage.objects.filter(code=passage.code).latest("number").number + 1
        successor = Passage(
            code=passage.code, number=number, title=data.title, body=data.text, source=source, author=passage.author
        )
        store_passages([successor], user)
        passage = successor
    else:
        require_media(media_names(data.text), user)
        passage.title, passage.body, passage.text, passage.source = data.title, data.text, plain_text(data.text), source
        passage.save()
        passage.media.set(Media.objects.filter(name__in=media_names(data.text)))
    changes = [Change(item, item_data(item.version), passage, item.version.source) for item in drafts]
    for change in changes:
        change.item.version.passage = None  # so that the drafts count as changed, and lose their predictions
    write_changes(changes, user=user)
    return passage
