"""Sharing, enemies, subjects and tags (“Filing” on the pages). Changing these makes no new version."""

from collections.abc import Collection
from dataclasses import replace

from django.db import transaction

from itembank.accounts.models import User
from itembank.errors import InputError, NotAllowed
from itembank.items.models import Action, Item, Subject
from itembank.items.selectors.access import editable_items, owns, visible_items
from itembank.items.selectors.content import item_data
from itembank.items.services.history import record
from itembank.items.services.locks import lock, lock_items
from itembank.items.services.storage import Change, write_changes


@transaction.atomic
def share_items(*, item_ids: Collection[int], colleague: User, shared: bool = True, user: User | None) -> None:
    items = lock_items(item_ids, editable_items(user))
    if others := [item for item in items if not owns(user, item)]:
        raise NotAllowed(f"Only its author or a psychometrician can share {others[0]}.")
    already = set(colleague.shared_items.filter(pk__in=item_ids).values_list("pk", flat=True))
    items = [item for item in items if (item.pk in already) != shared]
    (colleague.shared_items.add if shared else colleague.shared_items.remove)(*items)
    record(items, Action.SHARED, user, f"{'Shared' if shared else 'No longer shared'} with {colleague}.")


@transaction.atomic
def mark_enemy(*, item: Item, code: str, enemy: bool = True, user: User | None) -> None:
    """Enemies never appear on one form."""
    item = lock(item, editable_items(user))
    other = visible_items(user).exclude(pk=item.pk).filter(code=code).first()
    if other is None:
        raise InputError(f"You can see no other item with the code {code}.", field="code")
    if item.enemies.contains(other) != enemy:
        (item.enemies.add if enemy else item.enemies.remove)(other)
        # No codes in the text: a reader of one item may not be allowed to see the other.
        record([item, other], Action.ENEMIES, user, "Added one." if enemy else "Removed one.")


@transaction.atomic
def edit_metadata(
    *,
    item_ids: Collection[int],
    subject: Subject | None = None,
    add_tags: Collection[str] = (),
    remove_tags: Collection[str] = (),
    user: User | None,
) -> None:
    changes = []
    for item in lock_items(item_ids, editable_items(user)):
        data = item_data(item.newest_version)
        tags = tuple(tag for tag in dict.fromkeys([*data.tags, *add_tags]) if tag not in remove_tags)
        data = replace(data, subject=subject.names if subject else data.subject, tags=tags)
        changes.append(Change(item, data, item.newest_version.passage))
    write_changes([change for change in changes if change.metadata_changes], user=user)
