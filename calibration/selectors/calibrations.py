"""Stored calibrations: what each proposes, and its tables as `itembank calibrate` writes them."""

import pandas as pd
from django.db.models import Exists, OuterRef, Q, QuerySet

from calibration.models import Approval, Calibration, Equivalence, Estimate, KeyCorrection
from itembank.db.tables import read_table
from itembank.delivery.models import Session
from itembank.delivery.selectors.responses import session_frame
from itembank.items.models import ItemVersion, Parameters, Stage

RECOMMENDED_RESPONSES = 100
RECOMMENDED = Q(flags=[], record__responses__gte=RECOMMENDED_RESPONSES)


def newest_estimate(version: ItemVersion) -> Estimate | None:
    estimates = version.estimates.select_related("calibration").defer("calibration__summary")
    return estimates.order_by("calibration__counter").last()


def is_stale(calibration: Calibration) -> bool:
    """Whether anchors, keys or assumptions have changed since. New responses alone do not outdate it."""
    return any(
        decisions.objects.filter(counter__gt=calibration.counter).exists()
        for decisions in (Approval, Equivalence, KeyCorrection)
    )


def approval_obstacle(calibration: Calibration) -> str | None:
    if not calibration.converged:
        return "This calibration did not converge, so it cannot be approved."
    if is_stale(calibration):
        return "Approved parameters, keys or assumptions have changed since this calibration. Use the next one."
    return None


def proposed_changes(calibration: Calibration) -> QuerySet[Estimate]:
    """Anchors that have moved, then new items on the bank's scale, the doubtful first.

    Each has `recommended`, and `a_before` and `b_before` if it has approved values now.
    """
    approved = Parameters.objects.filter(stage=Stage.APPROVED, version=OuterRef("version"))
    return (
        calibration.estimates.filter(anchor=False, linked=True)
        .annotate(recommended=RECOMMENDED, a_before=approved.values("a"), b_before=approved.values("b"))
        .order_by(~Exists(approved), "recommended", "version__item__code", "version")
    )


def approvable_count(calibration: Calibration) -> int:
    return 0 if approval_obstacle(calibration) else proposed_changes(calibration).count()


def item_table(calibration: Calibration) -> pd.DataFrame:
    rows = calibration.estimates.order_by("version__item__code").values_list(
        "version__item__code", "version__number", "flags", "record"
    )
    table = pd.DataFrame(
        [
            record | {"item_id": code, "version": number, "flags": " ".join(flags)}
            for code, number, flags, record in rows
        ]
    )
    first, *rest = calibration.summary["columns"]
    return table[[first, "version", *rest]]


def ability_table(calibration: Calibration) -> pd.DataFrame:
    abilities = read_table(calibration, "abilities").set_index("key")
    return session_frame(Session.objects.all())[["examinee", "session", "cohort"]].join(abilities, how="inner")
