"""Changes of an item's status, from draft to retired, with comments and reviewers."""

from collections.abc import Collection, Sequence

from django.db import transaction
from django.utils import timezone

from itembank.accounts.models import User
from itembank.errors import InputError, ItembankError, NotAllowed
from itembank.items.jobs import PREDICTION
from itembank.items.models import Action, Item, ItemVersion, Status
from itembank.items.selectors.access import REVIEWERS, editable_items, require, visible_items
from itembank.items.selectors.review import STEPS, blocking_faults, step_refusals, written_by
from itembank.items.services.history import record
from itembank.items.services.locks import lock, lock_items
from itembank.jobs.ledger import request


@transaction.atomic
def take_step(*, item: Item, action: Action, user: User | None, comment: str = "", revision: int | None = None) -> None:
    """`revision` is the item's when the user read it: nobody approves a text that they have not seen."""
    lock(item, visible_items(user), revision)
    for refusal in take_steps(item_ids=[item.pk], action=action, user=user, comment=comment):
        raise refusal


@transaction.atomic
def take_steps(
    *, item_ids: Collection[int], action: Action, user: User | None, comment: str = ""
) -> list[ItembankError]:
    """Move the items that can move, and say why each of the others cannot."""
    step = STEPS[action]
    require(user, step.roles, step.label.lower())
    if action == Action.CHANGES_REQUESTED and not comment.strip():
        raise InputError("Say what should change.", field="comment")
    items = lock_items(item_ids, visible_items(user) if step.roles == REVIEWERS else editable_items(user))
    refusals = step_refusals(items, action, user)
    if action == Action.SUBMITTED:
        for item, faults in zip(items, blocking_faults(items), strict=True):
            if faults:
                refusals.setdefault(item.pk, InputError(f"{item} cannot be submitted yet. {' '.join(faults)}"))
    items = [item for item in items if item.pk not in refusals]
    rows = Item.objects.filter(pk__in=[item.pk for item in items])
    if action == Action.SUBMITTED:
        freeze(items, step.end, user, comment)
    else:
        rows.update(status=step.end, updated_at=timezone.now())
        record(items, action, user, comment)
    if action == Action.APPROVED:
        ItemVersion.objects.filter(current_of__in=rows).update(approved_by=user)
    if step.roles == REVIEWERS:
        rows.update(reviewer=user)  # so that a resubmission returns to the same queue
    return list(refusals.values())


def freeze(items: Sequence[Item], status: Status, user: User | None, comment: str) -> None:
    """Make the current versions immutable, and have virtual examinees sit them."""
    if not items:
        return
    now = timezone.now()
    ItemVersion.objects.filter(pk__in=[item.version.pk for item in items], submitted_at=None).update(submitted_at=now)
    Item.objects.filter(pk__in=[item.pk for item in items]).update(status=status, updated_at=now)
    record(items, Action(status.value), user, comment)
    request(PREDICTION)


def add_comment(*, item: Item, text: str, user: User) -> None:
    if not text.strip():
        raise InputError("The comment is empty.", field="comment")
    if not visible_items(user).filter(pk=item.pk).exists():
        raise NotAllowed(f"You may not comment on {item.code}.")
    record([item], Action.COMMENTED, user, text)


@transaction.atomic
def assign_reviewer(*, item_ids: Collection[int], reviewer: User | None, user: User | None) -> None:
    """`None` leaves the items to any reviewer."""
    items = lock_items(item_ids, visible_items(user) if user and user.has_role(*REVIEWERS) else editable_items(user))
    if reviewer and not reviewer.has_role(*REVIEWERS):
        raise InputError(f"{reviewer} is not a reviewer.", field="reviewer")
    written = written_by(reviewer, items)
    if own := [item for item in items if item.pk in written]:
        raise InputError(f"{reviewer} wrote or edited {own[0]}, and cannot review it.", field="reviewer")
    items = [item for item in items if item.reviewer_id != (reviewer and reviewer.pk)]
    Item.objects.filter(pk__in=[item.pk for item in items]).update(reviewer=reviewer)
    record(items, Action.ASSIGNED, user, str(reviewer or "Any reviewer"))
