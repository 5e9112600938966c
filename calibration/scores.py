"""Scoring finished sessions. Only approved parameters count, never pre-test or predicted ones."""

from collections.abc import Collection

import numpy as np
import pandas as pd
from django.db import transaction
from django.db.models import Exists, OuterRef, QuerySet
from django.db.models.functions import Now

from calibration.irt import estimate_abilities
from calibration.irt.arrays import Mask
from calibration.models import Score
from calibration.selectors import as_item_parameters, as_responses, counted_frame
from calibration.summaries import as_json
from itembank.delivery.models import CALIBRATION_JOB, Response, Session
from itembank.delivery.scoring import NOT_REACHED
from itembank.delivery.storing import NewResponse, store_responses
from itembank.errors import Conflict
from itembank.items.assembly.models import Slot, Use
from itembank.items.formats.item import ItemType
from itembank.items.models import Parameters, Stage, Status
from itembank.jobs.ledger import request


def current_scores() -> QuerySet[Score]:
    return Score.objects.filter(~Exists(Score.objects.filter(session=OuterRef("session"), stamp__gt=OuterRef("stamp"))))


@transaction.atomic
def finish_session(*, session: Session) -> Score:
    """Close the session to new responses and score it. Asked again, it rescores only after a corrected response."""
    request(*CALIBRATION_JOB)
    score = current_scores().filter(session=session).first()
    if score and not session.responses.filter(stamp__gt=score.stamp).exists():
        transaction.set_rollback(True)
        return score
    if not score:
        _record_unanswered(session)
    stamp = request(*CALIBRATION_JOB)  # later than every response that the score rests on
    scores = score_sessions(session_ids=[session.pk], stamp=stamp, reason="A response was corrected." if score else "")
    if not scores:
        raise Conflict("No response in this session is to an item with approved parameters, so it cannot be scored.")
    Session.objects.filter(pk=session.pk, finished_at=None).update(finished_at=Now())
    return scores[0]


def score_sessions(*, session_ids: Collection[int], stamp: int, reason: str) -> list[Score]:
    """An item not reached is wrong here, or stopping early would protect a good start."""
    frame = counted_frame(Response.objects.current().filter(session__in=session_ids), not_reached="wrong")
    approved = Parameters.objects.filter(stage=Stage.APPROVED, version__in=frame["version"].unique().tolist())
    parameters = as_item_parameters(approved.exclude(version__item__status=Status.PRETEST))
    counts = frame["version"].isin(list(map(int, parameters.items))) & ~_in_pretest_slots(frame)
    responses = as_responses(frame[counts])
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
    rows = zip(*as_json([values.tolist() for values in columns.values()]), strict=True)
    scores = [Score(stamp=stamp, reason=reason, **dict(zip(columns, row, strict=True))) for row in rows]
    return Score.objects.bulk_create(scores, batch_size=2000)


def _record_unanswered(session: Session) -> None:
    """On one of the bank's own forms, a choice item with no response was not reached."""
    slots = Slot.objects.filter(form__code=session.form).exclude(version__type=ItemType.ESSAY)
    unanswered = slots.exclude(version__item__in=session.responses.values("item"))
    rows = unanswered.values_list("position", "version__item__code", "version__number")
    responses = [NewResponse(position, session.code, item, number, 0, NOT_REACHED) for position, item, number in rows]
    store_responses(responses=responses, user=None, source="Unanswered at the finish")


def _in_pretest_slots(frame: pd.DataFrame) -> Mask:
    """An item that a session's form only tried out does not count there, even once it has been approved."""
    forms = dict(Session.objects.filter(pk__in=frame["session"].unique().tolist()).values_list("pk", "form"))
    slots = Slot.objects.filter(use=Use.PRETEST, form__code__in=set(forms.values()))
    placed = pd.MultiIndex.from_arrays([frame["session"].map(forms), frame["version"]])
    return placed.isin(list(slots.values_list("form__code", "version")))
