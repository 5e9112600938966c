"""Correcting a wrong key, and accounting for whose scores moved."""

from collections.abc import Collection

from django.db import transaction

from calibration.models import KeyCorrection, ScoreChange
from calibration.selectors.responses import counted_frame
from calibration.selectors.scores import awaiting_rescore, scores_counting
from calibration.services.scoring import rescore
from itembank.accounts.models import User
from itembank.delivery.jobs import CALIBRATION
from itembank.delivery.models import Response
from itembank.delivery.scoring import join_letters
from itembank.errors import Conflict
from itembank.items.models import ItemVersion, Stage
from itembank.items.selectors.access import MANAGERS, require
from itembank.items.services import keys
from itembank.items.services.parameters import remove_parameters
from itembank.jobs.ledger import request

SMALLEST_MOVE = 0.0005


@transaction.atomic
def correct_key(*, version: ItemVersion, key: Collection[str], reason: str, user: User | None) -> KeyCorrection:
    counter = request(CALIBRATION)
    version.refresh_from_db()
    old_key, raw_before = join_letters(version.scoring_key), _raw_scores(version)
    scores = list(scores_counting(version))
    ability_before = {score.session_id: score.ability for score in scores}
    keys.correct_key(version=version, key=key, user=user, reason=reason)

    # Imported parameters owe nothing to the wrong key. Those estimated here describe the wrong option.
    withdrawn = version.parameters.filter(stage=Stage.APPROVED, responses__gt=0).exists()
    remove_parameters(
        version_ids=[version.pk], stages=[Stage.PRETEST, Stage.APPROVED] if withdrawn else [Stage.PRETEST]
    )
    correction = KeyCorrection.objects.create(
        counter=counter,
        user=user,
        version=version,
        old_key=old_key,
        new_key=join_letters(key),
        reason=reason,
        withdrew_parameters=withdrawn,
        not_rescored=Response.objects.current().filter(version=version, score__gte=0).count(),
    )
    raw_after = dict.fromkeys(raw_before, 0) | _raw_scores(version)
    rescored = rescore(scores=scores, counter=counter, reason=f"Key corrected: {correction}")
    ability_after = {score.session_id: score.ability for score in rescored}
    changes = [
        ScoreChange(
            correction=correction,
            session_id=session,
            raw_before=raw,
            raw_after=raw_after[session],
            ability_before=ability_before.get(session),
            ability_after=ability_after.get(session),
        )
        for session, raw in raw_before.items()
        if raw != raw_after[session]
        or abs(ability_after.get(session, 0) - ability_before.get(session, 0)) > SMALLEST_MOVE
    ]
    ScoreChange.objects.bulk_create(changes, batch_size=2000)
    return correction


@transaction.atomic
def rescore_with_item(*, correction: KeyCorrection, user: User | None) -> int:
    """Once a corrected item has approved parameters again, bring it back into its sessions' scores."""
    require(user, MANAGERS, "rescore sessions")
    counter = request(CALIBRATION)
    scores = list(awaiting_rescore(correction))
    if not scores:
        raise Conflict("No score is waiting for this item's new parameters.")
    return len(rescore(scores=scores, counter=counter, reason=f"Recalibrated after {correction}"))


def _raw_scores(version: ItemVersion) -> dict[int, int]:
    """Points on all items, for each session that met this one."""
    responses = Response.objects.current().filter(session__in=version.responses.values("session"))
    frame = counted_frame(responses)
    totals = frame["score"].astype(int).groupby(frame["session"]).sum()
    return dict(zip(totals.index.tolist(), totals.tolist(), strict=True))
