"""Scoring finished sessions. Only approved parameters count, never pre-test or predicted ones.

Which items count, and on which parameters, is settled at the finish. A later score differs only by its correction.
"""

from collections import defaultdict
from collections.abc import Iterable, Mapping

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import Exists, OuterRef
from django.db.models.functions import Now

from calibration.irt import ItemParameters, estimate_abilities
from calibration.models import Approval, KeyCorrection, Score
from calibration.selectors.responses import as_item_parameters, as_responses, counted_frame
from calibration.selectors.scores import current_scores
from itembank.assembly.models import Slot, Use
from itembank.delivery.jobs import CALIBRATION
from itembank.delivery.models import Response, Session
from itembank.delivery.scoring import NOT_REACHED
from itembank.delivery.services.responses import NewResponse, store_responses
from itembank.errors import Conflict
from itembank.items.models import ItemVersion, Parameters, Stage, Status
from itembank.items.types import KEYED_TYPES
from itembank.jobs.ledger import request
from itembank.json_values import json_value


@transaction.atomic
def finish_session(*, session: Session) -> Score:
    """Close the session to new responses and score it. Asked again, it rescores only after a corrected response."""
    request(CALIBRATION)
    score = current_scores().filter(session=session).first()
    if score and not session.responses.filter(counter__gt=score.counter).exists():
        transaction.set_rollback(True)
        return score
    if score:
        scores = rescore(scores=[score], counter=request(CALIBRATION), reason="A response was corrected.")
    else:
        _record_unanswered(session)
        approval_counter = Approval.objects.values_list("counter", flat=True).first() or 0
        # The counter is later than every response that the score rests on.
        scores = _score({session.pk: _pretest_versions(session)}, approval_counter, request(CALIBRATION), "")
    if not scores:
        raise Conflict("No response in this session is to an item with approved parameters, so it cannot be scored.")
    Session.objects.filter(pk=session.pk, finished_at=None).update(finished_at=Now())
    return scores[0]


def rescore(*, scores: Iterable[Score], counter: int, reason: str) -> list[Score]:
    """Supersede these scores, from the responses and keys as they now stand."""
    groups: dict[int, dict[int, list[int]]] = defaultdict(dict)
    for score in scores:
        groups[score.approval_counter][score.session_id] = score.pretest_versions
    return [
        new for approval_counter, group in groups.items() for new in _score(group, approval_counter, counter, reason)
    ]


def _score(pretest_versions: Mapping[int, list[int]], approval_counter: int, counter: int, reason: str) -> list[Score]:
    """`pretest_versions` has an entry for each session to score."""
    # An item omitted or not reached is wrong here, or skipping and stopping early would protect a good start.
    frame = counted_frame(Response.objects.current().filter(session__in=pretest_versions))
    parameters = _approved_as_of(frame["version"].unique().tolist(), approval_counter)
    pretested = [(session, version) for session, versions in pretest_versions.items() for version in versions]
    in_pretest = pd.MultiIndex.from_frame(frame[["session", "version"]]).isin(pretested)
    responses = as_responses(frame[frame["version"].isin(list(map(int, parameters.items))) & ~in_pretest])
    if not len(responses):
        return []
    abilities = estimate_abilities(responses, parameters)
    points = parameters.max_scores[parameters.positions(responses.items)]
    columns = {
        "session_id": np.array(responses.examinees, int),
        "ability": abilities.eap,
        "sd": abilities.sd,
        "wle": abilities.wle,
        "wle_se": abilities.wle_se,
        "raw_score": responses.total_scores,
        "max_score": np.bincount(responses.examinee, points[responses.item]).astype(int),
        "items": abilities.answered,
    }
    rows = zip(*json_value(columns).values(), strict=True)
    scores = [
        Score(
            counter=counter,
            reason=reason,
            approval_counter=approval_counter,
            pretest_versions=pretest_versions[row[0]],
            **dict(zip(columns, row, strict=True)),
        )
        for row in rows
    ]
    return Score.objects.bulk_create(scores, batch_size=2000)


def _approved_as_of(version_ids: list[int], approval_counter: int) -> ItemParameters:
    """Today's approved values, with later approvals undone. Values withdrawn with a wrong key never come back."""
    rows = {row.version_id: row for row in Parameters.objects.filter(stage=Stage.APPROVED, version__in=version_ids)}
    to_revert = dict(rows)
    for approval in Approval.objects.filter(counter__gt=approval_counter).order_by("-counter"):
        for change in approval.changes:
            if change["before"] is None:
                to_revert.pop(change["version"], None)
            elif row := to_revert.get(change["version"]):
                for name, value in change["before"].items():
                    setattr(row, name, value)
    return as_item_parameters(rows.values())


def _record_unanswered(session: Session) -> None:
    """On one of the bank's own forms, a choice item with no response was not reached."""
    slots = Slot.objects.filter(form__code=session.form).filter(version__type__in=KEYED_TYPES)
    unanswered = slots.exclude(version__item__in=session.responses.values("item"))
    rows = unanswered.values_list("position", "version__item__code", "version__number")
    responses = [NewResponse(position, session.code, item, number, 0, NOT_REACHED) for position, item, number in rows]
    store_responses(responses=responses, user=None, source="Unanswered at the finish")


def _pretest_versions(session: Session) -> list[int]:
    """Those never approved, and those that the session's form, or else their status, says are being tried out."""
    approved = Exists(Parameters.objects.filter(version=OuterRef("pk"), stage=Stage.APPROVED))
    withdrawn = Exists(KeyCorrection.objects.filter(version=OuterRef("pk"), withdrew_parameters=True))
    uses = dict(Slot.objects.filter(form__code=session.form).values_list("version", "use"))
    answered = ItemVersion.objects.filter(pk__in=session.responses.values("version"))
    rows = answered.annotate(was_approved=approved | withdrawn).values_list("pk", "item__status", "was_approved")
    return [
        pk
        for pk, status, was_approved in rows
        if not was_approved or (uses[pk] == Use.PRETEST if pk in uses else status == Status.PRETEST)
    ]
