"""What becomes of a file's item whose id is already in the bank."""

from collections.abc import Iterator
from dataclasses import dataclass, field, replace

from django.db import models

from itembank.accounts.models import User
from itembank.items.access import editable_items
from itembank.items.content import MAX_SCORE, has_content, is_passage
from itembank.items.exchange.models import Origin
from itembank.items.formats.item import ItemData, ItemType
from itembank.items.formats.problems import Problem, Severity
from itembank.items.formats.reading import Reading, digest
from itembank.items.models import Item, Status
from itembank.limits import ID_LENGTH

_ONE_ANSWER = (ItemType.SINGLE_CHOICE, ItemType.TRUE_FALSE)
_SUFFIX_LENGTH = 6
_RENAMED = "Another item in the bank has its id, so it gets a new one."


class OnClash(models.TextChoices):
    STOP = "stop", "Import nothing"
    UPDATE = "update", "Update the bank's items: they are the same items, revised"
    KEEP_BOTH = "keep-both", "Keep both: they are different items, so give the new ones other ids"


@dataclass
class Sorted:
    to_store: list[ItemData] = field(default_factory=list)
    fingerprints: dict[str, str] = field(default_factory=dict)  # by the id in the bank
    known: int = 0
    clashes: int = 0
    problems: list[Problem] = field(default_factory=list)


def usual_choice(reading: Reading) -> OnClash:
    """A QTI identifier is unique only in its package. Other ids are someone's own, and responses refer to them."""
    return OnClash.KEEP_BOTH if reading.format.startswith("qti") else OnClash.STOP


def sort_items(reading: Reading, on_clash: OnClash, user: User | None) -> Sorted:
    ids = [item.id for item in reading.items]
    taken = set(Item.objects.filter(code__in=ids).values_list("code", flat=True))
    # Only items that the user may edit are compared, since "unchanged" would confirm a guess at the key.
    own = editable_items(user).filter(code__in=taken).select_related("current__passage").in_bulk(field_name="code")
    fingerprints = list(_fingerprints(reading))
    origins = Origin.objects.filter(fingerprint__in=fingerprints, item__in=editable_items(user))
    came_in_as = dict(origins.values_list("fingerprint", "item__code"))

    result = Sorted()
    for item, fingerprint in zip(reading.items, fingerprints, strict=True):
        held, place = own.get(item.id), reading.places[item.id]
        revised = _as_revision(item, held, reading) if held else item
        is_same = held is not None and _is_same(held, revised)
        is_locked = held is None or held.status == Status.RETIRED
        goes_back = on_clash == OnClash.UPDATE and came_in_as.get(fingerprint) == item.id and not is_locked
        if (fingerprint in came_in_as and not goes_back) or (is_same and is_locked):
            result.known += 1
            continue
        if item.id in taken and not is_same:
            result.clashes += 1
            if on_clash == OnClash.KEEP_BOTH:
                suffix = digest(fingerprint, user and user.pk)[:_SUFFIX_LENGTH]
                item = replace(item, id=f"{item.id[: ID_LENGTH - _SUFFIX_LENGTH - 1]}-{suffix}")
                result.problems.append(Problem(Severity.NOTE, f"{place} → {item.id}", _RENAMED))
            elif on_clash == OnClash.STOP or is_locked:
                result.problems.append(Problem(Severity.ERROR, place, _refusal(item.id, held)))
                continue
        result.to_store.append(revised if item.id == revised.id else item)
        result.fingerprints[item.id] = fingerprint
    return result


def _refusal(item_id: str, held: Item | None) -> str:
    if held is None:
        return f"The id {item_id} belongs to an item that you may not change. Keep both, or give yours another id."
    if held.status == Status.RETIRED:
        return f"The id {item_id} belongs to a retired item. Keep both, or restore it first."
    return f"The bank's item {item_id} has other content. Say whether to update it or to keep both."


def _as_revision(item: ItemData, held: Item, reading: Reading) -> ItemData:
    """`item`, with what its file cannot say taken from the bank."""
    version = held.version
    if item.type in _ONE_ANSWER and version.type in _ONE_ANSWER:
        return replace(item, type=ItemType(version.type))  # files tell these apart by the options alone
    if item.type == ItemType.ESSAY and version.is_essay:
        top_score = {MAX_SCORE: str(version.max_score)} if version.max_score > 1 else {}
        rubric = version.rubric if reading.format == "gift" else item.rubric
        return replace(item, rubric=rubric, fields={**top_score, **item.fields})
    return item


def _is_same(held: Item, item: ItemData) -> bool:
    version = held.version
    if version.passage and item.passage:
        same_passage = is_passage(version.passage, item.passage)
    else:
        same_passage = not version.passage and not item.passage
    return same_passage and has_content(version, replace(item, title=item.title or version.title))


def _fingerprints(reading: Reading) -> Iterator[str]:
    for item in reading.items:
        filing = (item.title, item.subject, item.tags, sorted(item.fields.items()))
        yield digest(item.id, item.type, item.texts, item.key, item.passage and item.passage.id, filing)
