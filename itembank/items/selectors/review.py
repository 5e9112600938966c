"""The steps of review, and who may take which."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from django.db.models import QuerySet

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.errors import Conflict, ItembankError, NotAllowed
from itembank.items.models import Action, Event, FieldDefinition, Item, Status
from itembank.items.selectors.access import (
    MANAGERS,
    REVIEWERS,
    WRITERS,
    manages_bank,
    may_edit,
    users_with,
    visible_items,
)
from itembank.items.selectors.content import item_data
from itembank.items.types.base import check_item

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


def written_by(user: User | None, items: Sequence[Item]) -> set[int]:
    if user is None:
        return set()
    own = {item.pk for item in items if item.author_id == user.pk}
    return own | _with_events([item.pk for item in items], _WRITING, user=user)


def step_refusals(items: Sequence[Item], action: Action, user: User | None) -> dict[int, ItembankError]:
    step = STEPS[action]
    written = written_by(user, items) if step.roles == REVIEWERS else set()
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
        and not step_refusals([item], action, user)
    }


def blocking_faults(items: Sequence[Item]) -> list[list[str]]:
    """For each item, what keeps it from being submitted."""
    required = list(FieldDefinition.objects.filter(required=True).values_list("name", flat=True))
    return [
        [finding.message for finding in check_item(item_data(item.version)) if finding.blocks]
        + [f"The field {name} is required." for name in required if not item.fields.get(name)]
        for item in items
    ]


def review_queue(user: User) -> QuerySet[Item]:
    """Submitted items that this user may judge: those given to them, then those open to all, oldest first."""
    if not user.has_role(*REVIEWERS):
        return Item.objects.none()
    written = Event.objects.filter(user=user, action__in=_WRITING).values("item")
    # An item given to someone who has since left, or lost the role, is open to all.
    others = list(users_with(*REVIEWERS).exclude(pk=user.pk).values_list("pk", flat=True))
    waiting = visible_items(user).filter(status=Status.SUBMITTED).exclude(reviewer__in=others)
    return waiting.exclude(author=user).exclude(pk__in=written).order_by("reviewer_id", "updated_at", "pk")
