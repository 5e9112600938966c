"""The one way that scripts get into the database."""

import random
import time
from collections.abc import Mapping, Sequence
from typing import NamedTuple

from django.db import connection, transaction

from itembank.counts import Stored
from itembank.db.bulk import copy_rows, ids_by_code
from itembank.delivery.models import Examinee
from itembank.errors import Conflict
from raters.models import Assessment
from raters.scoring.models import Plan, ScriptText
from raters.scoring.services.plans import add_tasks, lock_plan
from raters.scoring.services.tallying import tally
from raters.services.assessments import settings_changed
from raters.services.ratings import without_erased

LONGEST_TEXT = 200_000  # characters
SHUFFLED_SECONDS = 86_400  # Scripts that arrive within this are read in random order; older ones go first.

# OFFSET holds the plan to one index probe an examinee, whatever the statistics say of a table that is filling.
STORED = """
    SELECT examinee_id, attempt, task, text, benchmark FROM unnest(%s::bigint[]) AS wanted, LATERAL (
        SELECT * FROM scoring_script WHERE examinee_id = wanted AND assessment_id = (SELECT %s) OFFSET 0
    ) AS script JOIN scoring_scripttext ON script_id = script.id
"""
UPSERT = """
    INSERT INTO scoring_script (assessment_id, examinee_id, attempt, task, length, benchmark, lot, upload_id)
    SELECT %s, *, %s::bigint
    FROM unnest(%s::bigint[], %s::int[], %s::text[], %s::int[], %s::bool[], %s::float8[])
    ON CONFLICT (examinee_id, assessment_id, attempt, task) DO UPDATE SET
        length = excluded.length, benchmark = excluded.benchmark, lot = excluded.lot, upload_id = excluded.upload_id
    RETURNING id, examinee_id, attempt, task
"""


class NewScript(NamedTuple):
    """`row` is its place in the batch, for messages."""

    examinee: str
    text: str
    task: str = ""
    attempt: int = 1
    benchmark: bool = False
    row: int | None = None


@transaction.atomic
def store_scripts(*, batches: Mapping[Assessment, Sequence[NewScript]], upload_id: int | None = None) -> Stored:
    """Store all of the scripts or none.

    One that is already there, unchanged, is passed over, as is one whose examinee was erased from its assessment.
    """
    plans = [lock_plan(assessment) for assessment in sorted(batches, key=lambda each: each.pk)]
    kept = {assessment: without_erased(assessment, scripts) for assessment, scripts in batches.items()}
    codes = [script.examinee for scripts in kept.values() for script in scripts]
    examinees = ids_by_code(Examinee, codes)
    stored = sum(_store(plan, kept[plan.assessment], examinees, upload_id) for plan in plans)
    return Stored(stored, len(codes) - stored, sum(map(len, batches.values())) - len(codes))


def _store(plan: Plan, scripts: Sequence[NewScript], examinees: dict[str, int], upload_id: int | None) -> int:
    with connection.cursor() as cursor:
        cursor.execute(STORED, [list({examinees[script.examinee] for script in scripts}), plan.pk])
        known = {row[:3]: row[3:] for row in cursor.fetchall()}
    new = {}
    for script in scripts:
        key, content = (examinees[script.examinee], script.attempt, script.task), (script.text, script.benchmark)
        if key not in known:
            known[key], new[key] = content, script
        elif known[key] != content:
            field = "text" if known[key][0] != script.text else "benchmark"
            message = (
                f"“{script.examinee}” already has a script for this task and attempt, which differs in its {field}. "
                "A stored script never changes."
            )
            raise Conflict(message, row=script.row, field=field)
    if not new:
        return 0
    add_tasks(plan.assessment, {script.task for script in new.values()})
    now = time.time()
    rows = [
        (*key, len(script.text.strip()), script.benchmark, now + SHUFFLED_SECONDS * random.random())
        for key, script in new.items()
    ]
    with connection.cursor() as cursor:
        cursor.execute(UPSERT, [plan.pk, upload_id, *map(list, zip(*rows, strict=True))])
        copy_rows(ScriptText, ("script", "text"), ((row[0], new[row[1:]].text) for row in cursor.fetchall()))
    # Their ratings may have come first.
    rated = plan.assessment.ratings.filter(examinee__in={examinee for examinee, _, _ in new})
    tally(plan, rated_examinees := set(rated.values_list("examinee", flat=True)))
    if any(script.benchmark and examinee in rated_examinees for (examinee, _, _), script in new.items()):
        settings_changed(assessment=plan.assessment)  # benchmarks have no part in the standard
    return len(new)
