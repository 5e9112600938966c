"""The one way that content reaches the database, for one item from the editor or a whole bank from a file."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from itembank.accounts.models import User
from itembank.db.bulk import copy_rows
from itembank.db.instances import reserve_ids, save_all
from itembank.items.formats.html.markup import media_names
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.item import SEPARATOR, ItemData
from itembank.items.jobs import PREDICTION
from itembank.items.models import Action, Event, Item, ItemVersion, Passage, SearchEntry, Stage, Status, Subject
from itembank.items.models.version import CONTENT, DERIVED
from itembank.items.selectors.content import content_of, has_content, metadata_fields, searchable_texts
from itembank.items.selectors.media import require_media
from itembank.items.selectors.search import search_vector
from itembank.items.services.parameters import remove_parameters
from itembank.jobs.ledger import request


@dataclass
class Change:
    """What an item is to become. `item` is locked, or unsaved if it is new."""

    item: Item
    data: ItemData
    passage: Passage | None
    source: dict[str, Any] = field(default_factory=dict)

    @property
    def alters_content(self) -> bool:
        version = self.item.current
        return not (version and has_content(version, self.data) and version.passage == self.passage)

    @property
    def metadata_changes(self) -> list[str]:
        item, fields = self.item, metadata_fields(self.data)
        pairs = {
            "Subject": (item.subject.path if item.subject else "", subject_path(self.data.subject)),
            "Tags": (", ".join(item.tags), ", ".join(self.data.tags)),
        }
        compared = [*pairs.items(), *((n, (item.fields.get(n, ""), fields.get(n, ""))) for n in item.fields | fields)]
        return [f"{name}: {old or 'none'} → {new or 'none'}" for name, (old, new) in compared if old != new]


def subject_path(names: Iterable[str]) -> str:
    return SEPARATOR.join(filter(None, (name.strip() for name in SEPARATOR.join(names).split(SEPARATOR))))


def write_changes(changes: Sequence[Change], *, user: User | None, imported: bool = False) -> None:
    """A draft is overwritten; a submitted version is followed by a new draft. Call inside a transaction."""
    subjects = {path: _subject(path) for path in {subject_path(change.data.subject) for change in changes}}
    items = [change.item for change in changes]
    known = [item.pk for item in items if item.pk]
    reserve_ids(items)
    rewritten, events = [], []
    for change in changes:
        item, actions = change.item, []
        if item.current and (metadata := change.metadata_changes):
            actions.append((Action.FILED, "\n".join(metadata)))
        if change.alters_content:
            actions.append((Action.IMPORTED if imported else Action.EDITED if item.current else Action.CREATED, ""))
            rewritten.append(change)
            _draft(change, user)
        item.subject = subjects[subject_path(change.data.subject)]
        item.tags, item.fields = list(change.data.tags), metadata_fields(change.data)
        item.revision += 1
        number = item.version.number
        events += [
            Event(item=item, version_number=number, action=action, user=user, text=text) for action, text in actions
        ]

    versions = [change.item.version for change in rewritten]
    overwritten = [version.pk for version in versions if version.pk]
    save_all(versions, [*CONTENT, *DERIVED, "source", "revision"])
    for version in versions:
        version.item.current = version  # now that it has an id
    save_all(items, ["current", "status", "reviewer", "subject", "tags", "fields", "revision", "updated_at"])
    save_all(events)
    _link_media(rewritten, overwritten, user)
    index(items, known)
    if known:
        remove_parameters(version_ids=[version.pk for version in versions], stages=[Stage.PREDICTED])
    if rewritten:
        request(PREDICTION)


def _draft(change: Change, user: User | None) -> None:
    item, data = change.item, change.data
    if item.current is None:
        item.current = ItemVersion(item=item, created_by=user)
    elif item.current.is_draft:
        item.current.revision += 1
    else:
        number = item.current.number + 1
        item.current = ItemVersion(item=item, number=number, created_by=user, status_before=item.status)
        if item.status != Status.CHANGES_REQUESTED:
            item.status = Status.DRAFT
    if user and item.reviewer_id == user.pk:
        item.reviewer = None  # having written part of it, they can no longer review it
    version = item.current
    for name, value in content_of(data).items():
        setattr(version, name, value)
    version.passage, version.source = change.passage, change.source
    version.stem_text, version.option_texts = plain_text(data.stem), [plain_text(option) for option in data.options]
    version.has_media = bool(media_names(*data.texts, change.passage.body if change.passage else ""))


def index(items: Sequence[Item], known: list[int]) -> None:
    """Bring what a search finds these items by up to date. `known` holds the ids of those that have an entry."""
    SearchEntry.objects.filter(item__in=known).delete()
    copy_rows(SearchEntry, ["item", "words"], [(item.pk, search_vector(searchable_texts(item))) for item in items])


def _link_media(changes: Sequence[Change], overwritten: list[int], user: User | None) -> None:
    link = ItemVersion.media.through
    pairs = [
        (change.item.version.pk, name)
        for change in changes
        for name in media_names(change.data.stem, *change.data.options, change.data.rubric)
    ]
    require_media({name for _, name in pairs}, user)
    link.objects.filter(itemversion__in=overwritten).delete()
    link.objects.bulk_create([link(itemversion_id=pk, media_id=name) for pk, name in pairs], batch_size=5000)


def _subject(path: str) -> Subject | None:
    if not path:
        return None
    if found := Subject.objects.filter(path=path).first():
        return found
    above, _, name = path.rpartition(SEPARATOR)
    return Subject.objects.get_or_create(path=path, defaults={"name": name, "parent": _subject(above)})[0]
