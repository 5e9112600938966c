"""Key corrections and cosmetic changes: recorded beside a submitted version, which stays as it is."""

from collections.abc import Collection

from django.db import transaction

from itembank.accounts.models import User
from itembank.errors import Conflict, InputError
from itembank.items.jobs import PREDICTION
from itembank.items.models import Action, Event, Item, ItemVersion, Stage
from itembank.items.selectors.access import MANAGERS, require
from itembank.items.selectors.review import cosmetic_source
from itembank.items.services.history import record
from itembank.items.services.locks import lock
from itembank.items.services.parameters import store_parameters
from itembank.jobs.ledger import request


@transaction.atomic
def correct_key(*, version: ItemVersion, key: Collection[str], user: User | None, reason: str) -> None:
    """Change `version.scoring_key` and keep `version.key`. The caller rescores."""
    require(user, MANAGERS, "correct a key")
    item = lock(version.item, Item.objects.all())
    version.refresh_from_db()
    key = sorted(set(key))
    if version.is_draft or not version.item_type.is_keyed:
        raise InputError("Only a submitted choice item has a key to correct.")
    version.item_type.check_correction(key, version.options)
    if key == version.scoring_key:
        raise InputError("That is already the key.", field="key")
    if not reason.strip():
        raise InputError("Say why the key is wrong.", field="reason")
    text = f"{'|'.join(version.scoring_key)} → {'|'.join(key)}. {reason}"
    Event.objects.create(item=item, version_number=version.number, action=Action.KEY_CORRECTED, user=user, text=text)
    version.corrected_key = None if key == version.key else key
    version.save(update_fields=["corrected_key"])
    version.refresh_from_db(fields=["scoring_key"])
    item.revision += 1  # an editor that is still open holds the old key
    item.save(update_fields=["revision", "updated_at"])
    request(PREDICTION)


@transaction.atomic
def record_cosmetic_change(*, item: Item, user: User | None, reason: str, revision: int | None = None) -> None:
    """Let the current version inherit the parameters of the last one that was measured."""
    require(user, MANAGERS, "record a change as cosmetic")
    item = lock(item, Item.objects.all(), revision)
    version = item.version
    if (earlier := cosmetic_source(version)) is None:
        raise Conflict("Only a submitted version with no parameters of its own can inherit an earlier one's.")
    if _scoring(version) != _scoring(earlier):
        raise InputError("The type, the key, the number of options or the top score changed, which is not cosmetic.")
    if not reason.strip():
        raise InputError("Say why the change cannot affect how examinees answer.", field="comment")
    rows = list(earlier.parameters.exclude(stage=Stage.PREDICTED))
    for row in rows:
        row.pk, row.version, row.source = None, version, f"Inherited from version {earlier.number}"
    store_parameters(rows=rows)
    version.cosmetic_of = earlier
    version.save(update_fields=["cosmetic_of"])
    record([item], Action.COSMETIC, user, f"Inherits from version {earlier.number}. {reason}")


def _scoring(version: ItemVersion) -> tuple[object, ...]:
    return version.type, version.scoring_key, len(version.options), version.max_score
