"""An item's way from draft to retirement."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db import transaction
from django.db.models import QuerySet
from django.utils import timezone

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.errors import Conflict, InputError, ItembankError, NotAllowed
from itembank.items.access import (
    MANAGERS,
    REVIEWERS,
    WRITERS,
    editable_items,
    lock,
    lock_items,
    manages_bank,
    may_edit,
    require,
    users_with,
    visible_items,
)
from itembank.items.content import item_data
from itembank.items.history import record
from itembank.items.models import Action, Event, FieldDefinition, Item, ItemVersion, Status
from itembank.items.writing.checks import check_item
from itembank.jobs.ledger import request

_WRITING = (Action.CREATED, Action.IMPORTED, Action.EDITED)
_ACCEPTED = (Action.APPROVED, Action.PRETEST, Action.OPERATIONAL)


@dataclass(frozen=True)
class Step:
    label: str
    start: tuple[Status, ...]
    end: Status
    roles: tuple[Role, ...]


STEPS = {
    Action.SUBMITTED: Step("Submit", (Status.DRAFT, Status.CHANGES_REQUESTED), Status.SUBMITTED, WRITERS),
    Action.APPROVED: Step("Approve", (Status.SUBMITTED,), Status.APPROVED, REVIEWERS),
    Action.CHANGES_REQUESTED: Step(
        "Request changes", (Status.SUBMITTED, Status.APPROVED, Status.PRETEST), Status.CHANGES_REQUESTED, REVIEWERS
    ),
    Action.PRETEST: Step("Send to pre-test", (Status.APPROVED, Status.OPERATIONAL), Status.PRETEST, MANAGERS),
    Action.OPERATIONAL: Step("Make operational", (Status.APPROVED, Status.PRETEST), Status.OPERATIONAL, MANAGERS),
    Action.RETIRED: Step("Retire", tuple(set(Status) - {Status.RETIRED}), Status.RETIRED, WRITERS),
    Action.RESTORED: Step("Restore", (Status.RETIRED,), Status.DRAFT, WRITERS),
}


def _with_events(item_ids: Collection[int], actions: tuple[Action, ...], **conditions: object) -> set[int]:
    return set(Event.objects.filter(item__in=item_ids, action__in=actions, **conditions).values_list("item", flat=True))


def _written_by(user: User | None, items: Sequence[Item]) -> set[int]:
    if user is None:
        return set()
    own = {item.pk for item in items if item.author_id == user.pk}
    return own | _with_events([item.pk for item in items], _WRITING, user=user)


def _refusals(items: Sequence[Item], action: Action, user: User | None) -> dict[int, ItembankError]:
    step = STEPS[action]
    written = _written_by(user, items) if step.roles == REVIEWERS else set()
    guarded = action in (Action.RETIRED, Action.RESTORED) and not manages_bank(user)
    accepted = _with_events([item.pk for item in items], _ACCEPTED) if guarded else set()
    refusals: dict[int, ItembankError] = {}
    for item in items:
        if item.status not in step.start:
            status = item.get_status_display().lower()
            refusals[item.pk] = Conflict(f"“{step.label}” does not apply to {item}, whose status is {status}.")
        elif item.pk in written:
            refusals[item.pk] = NotAllowed(f"You wrote or edited {item}, so someone else must review it.")
        elif item.pk in accepted:
            refusals[item.pk] = NotAllowed(f"{item} has been approved: only a psychometrician retires or restores it.")
    return refusals


def open_steps(item: Item, user: User) -> dict[str, str]:
    """The steps that this user can take now, with their labels."""
    editable = may_edit(user, item)
    return {
        action.value: step.label
        for action, step in STEPS.items()
        if item.status in step.start
        and user.has_role(*step.roles)
        and (editable or step.roles == REVIEWERS)
        and not _refusals([item], action, user)
    }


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
    refusals = _refusals(items, action, user)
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


def blocking_faults(items: Sequence[Item]) -> list[list[str]]:
    """For each item, what keeps it from being submitted."""
    required = list(FieldDefinition.objects.filter(required=True).values_list("name", flat=True))
    return [
        [finding.message for finding in check_item(item_data(item.version)) if finding.blocks]
        + [f"The field {name} is required." for name in required if not item.fields.get(name)]
        for item in items
    ]


def freeze(items: Sequence[Item], status: Status, user: User | None, comment: str) -> None:
    """Make the current versions immutable, and have virtual examinees sit them."""
    if not items:
        return
    now = timezone.now()
    ItemVersion.objects.filter(pk__in=[item.version.pk for item in items], submitted_at=None).update(submitted_at=now)
    Item.objects.filter(pk__in=[item.pk for item in items]).update(status=status, updated_at=now)
    record(items, Action(status.value), user, comment)
    request("prediction", "bank")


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
    written = _written_by(reviewer, items)
    if own := [item for item in items if item.pk in written]:
        raise InputError(f"{reviewer} wrote or edited {own[0]}, and cannot review it.", field="reviewer")
    items = [item for item in items if item.reviewer_id != (reviewer and reviewer.pk)]
    Item.objects.filter(pk__in=[item.pk for item in items]).update(reviewer=reviewer)
    record(items, Action.ASSIGNED, user, str(reviewer or "Any reviewer"))


def review_queue(user: User) -> QuerySet[Item]:
    """Submitted items that this user may judge: those given to them, then those open to all, oldest first."""
    if not user.has_role(*REVIEWERS):
        return Item.objects.none()
    written = Event.objects.filter(user=user, action__in=_WRITING).values("item")
    # An item given to someone who has since left, or lost the role, is open to all.
    others = list(users_with(*REVIEWERS).exclude(pk=user.pk).values_list("pk", flat=True))
    waiting = visible_items(user).filter(status=Status.SUBMITTED).exclude(reviewer__in=others)
    return waiting.exclude(author=user).exclude(pk__in=written).order_by("reviewer_id", "updated_at", "pk")
