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
from itembank.items.models import ItemVersion, Parameters, Stage
from itembank.items.selectors.access import MANAGERS, require
from itembank.items.selectors.cosmetic import cosmetic_group
from itembank.items.services import keys
from itembank.items.services.parameters import remove_parameters
from itembank.jobs.ledger import request

SMALLEST_MOVE = 0.0005


@transaction.atomic
def correct_key(*, version: ItemVersion, key: Collection[str], reason: str, user: User | None) -> KeyCorrection:
    """Correct this version and the rest of its cosmetic group, and rescore the sessions that met any of them."""
    counter = request(CALIBRATION)
    group = cosmetic_group(version)
    raw_before = _raw_scores(group)
    scores = list(scores_counting(version))
    ability_before = {score.session_id: score.ability for score in scores}
    keys.correct_key(version=version, key=key, user=user, reason=reason)

    # Imported parameters owe nothing to the wrong key. Those estimated here describe the wrong option.
    withdrawn = Parameters.objects.filter(version__in=group, stage=Stage.APPROVED, responses__gt=0).exists()
    remove_parameters(
        version_ids=[version.pk], stages=[Stage.PRETEST, Stage.APPROVED] if withdrawn else [Stage.PRETEST]
    )
    corrections = [
        KeyCorrection.objects.create(
            counter=counter,
            user=user,
            version=each,
            old_key=join_letters(each.scoring_key),
            new_key=join_letters(key),
            reason=reason,
            withdrew_parameters=withdrawn,
            not_rescored=Response.objects.current().filter(version=each, score__gte=0).count(),
        )
        for each in group
        if each.scoring_key != version.scoring_key
    ]
    correction = next((each for each in corrections if each.version == version), corrections[-1])
    raw_after = dict.fromkeys(raw_before, 0) | _raw_scores(group)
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


def _raw_scores(versions: Collection[ItemVersion]) -> dict[int, int]:
    """Points on all items, for each session that met one of these versions."""
    met = Response.objects.filter(version__in=versions).values("session")
    responses = Response.objects.current().filter(session__in=met)
    frame = counted_frame(responses)
    totals = frame["score"].astype(int).groupby(frame["session"]).sum()
    return dict(zip(totals.index.tolist(), totals.tolist(), strict=True))
