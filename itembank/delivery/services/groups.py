"""Changing examinees' groups from a file, after a preview, and taking that back."""

from collections.abc import Mapping, Sequence

from django.db import connection, transaction
from django.db.models.functions import Now

from itembank.accounts.models import User
from itembank.counts import counted
from itembank.db.bulk import copy_rows
from itembank.delivery.jobs import CALIBRATION
from itembank.delivery.models import GroupChange, GroupImport
from itembank.delivery.selectors.groups import Regrouping, regroupings, standing_changes
from itembank.delivery.services.sessions import erased_registrations, register_examinees
from itembank.errors import Conflict
from itembank.jobs.ledger import request

FILL_IN = """
    UPDATE delivery_examinee examinee SET "group" = stated.name
    FROM unnest(%s::text[], %s::text[]) AS stated (code, name)
    WHERE examinee.code = stated.code AND examinee."group" = ''
"""


def preview_groups(groups: Mapping[str, str]) -> list[Regrouping]:
    erased = erased_registrations(codes=list(groups), groups=list(groups.values()))
    return regroupings({code: name for code, name in groups.items() if code not in erased})


@transaction.atomic
def import_groups(*, changes: Sequence[Regrouping], source: str, user: User) -> GroupImport:
    """`changes` is the preview that the user saw."""
    request(CALIBRATION)  # its lock puts writers of groups in line
    groups = {change.examinee: change.after for change in changes}
    if set(preview_groups(groups)) != set(changes):
        raise Conflict("Some of these groups have changed since you looked. Upload the file again.")
    ids = register_examinees(codes=list(groups), groups=list(groups.values()))
    file = GroupImport.objects.create(source=source, user=user)
    rows = ((file.pk, ids[code], before or "", after) for code, before, after in changes)
    copy_rows(GroupChange, ("file", "examinee", "before", "after"), rows)
    return file


@transaction.atomic
def withdraw_groups(*, file: GroupImport, user: User) -> int:
    """How many got their earlier group back. A group that has been changed again since stays."""
    request(CALIBRATION)
    if not GroupImport.objects.filter(pk=file.pk, withdrawn_at=None).update(withdrawn_at=Now(), withdrawn_by=user):
        raise Conflict("This file has been withdrawn already.")
    earlier = dict(standing_changes(file).values_list("examinee__code", "before"))
    # What this file replaced may have come from one that has been withdrawn meanwhile.
    replaced = GroupChange.objects.filter(file__lt=file.pk, file__withdrawn_at__gt=file.stored_at).order_by("-file")
    for code, before, after in replaced.values_list("examinee__code", "before", "after"):
        if earlier.get(code) == after:
            earlier[code] = before
    register_examinees(codes=list(earlier), groups=list(earlier.values()))
    return len(earlier)


def fill_in_groups(groups: Mapping[str, str], notes: list[str]) -> int:
    """Give a group to those on record who have none, and return how many.

    A file of ratings or responses replaces no group, since other assessments and DIF depend on it.
    """
    changes = regroupings(groups)
    if kept := [change for change in changes if change.before]:
        notes.append(
            f"Kept the group on record for {counted(len(kept), 'examinee')}: {kept[0].examinee} is in "
            f"“{kept[0].before}”, not “{kept[0].after}”. To change groups, upload them on the Groups page."
        )
    missing = {change.examinee: change.after for change in changes if not change.before}
    with connection.cursor() as cursor:
        cursor.execute(FILL_IN, [list(missing), list(missing.values())])
        return int(cursor.rowcount)
