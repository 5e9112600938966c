"""Deciding which parameters score examinees."""

from collections.abc import Collection, Sequence
from typing import Any

from django.db import transaction

from calibration.irt.parameter_files import ParameterFile
from calibration.models import Approval, Calibration, Equivalence, Estimate
from calibration.predictions.jobs import TRAINING
from calibration.selectors.calibrations import approval_obstacle, proposed_changes
from itembank.accounts.models import User
from itembank.delivery.jobs import CALIBRATION
from itembank.delivery.selectors.versions import Versions
from itembank.errors import Conflict, InputError
from itembank.items.models import Parameters, Stage
from itembank.items.selectors.access import MANAGERS, require
from itembank.items.services.parameters import store_parameters
from itembank.jobs.ledger import request


@transaction.atomic
def approve(*, calibration: Calibration, version_ids: Collection[int], user: User | None) -> Approval:
    require(user, MANAGERS, "approve parameters")
    counter = request(CALIBRATION)
    if reason := approval_obstacle(calibration):
        raise Conflict(reason)
    wanted = set(version_ids)
    chosen = [estimate for estimate in proposed_changes(calibration) if estimate.version_id in wanted]
    if not wanted:
        raise InputError("Choose at least one item.")
    if len(chosen) < len(wanted):
        raise InputError("Only items that this calibration estimated on the bank's scale can be approved.")
    rows = [parameters_from_estimate(estimate, Stage.APPROVED) for estimate in chosen]
    return _record(rows, Approval(counter=counter, user=user, calibration=calibration, source=str(calibration)))


@transaction.atomic
def import_parameters(*, file: ParameterFile, user: User | None, newest_versions: bool = False) -> Approval:
    """Another system's values become approved, and so anchor the bank's scale."""
    require(user, MANAGERS, "import parameters")
    counter = request(CALIBRATION)
    parameters, source = file.parameters, f"Imported from {file.name}"
    known = Versions(parameters.items, file.name, newest=newest_versions)
    versions = [known.find(item, None, row) for item, row in zip(parameters.items, file.rows, strict=True)]
    max_scores, difficulty, steps = parameters.max_scores, parameters.difficulty, parameters.step_difficulties
    for at, version in enumerate(versions):
        if version.max_score != max_scores[at]:
            message = f"Item {parameters.items[at]} needs as many steps as its top score, {version.max_score}."
            raise InputError(message, source=file.name, row=file.rows[at])
    rows = [
        Parameters(
            version_id=version.pk,
            stage=Stage.APPROVED,
            model=_model_name("2pl", max_scores[at], parameters.guessing[at]),
            a=float(parameters.slope[at]),
            b=float(difficulty[at]),
            c=float(parameters.guessing[at]),
            steps=steps[at, : max_scores[at]].tolist() if max_scores[at] > 1 else [],
            source=source,
        )
        for at, version in enumerate(versions)
    ]
    approval = _record(rows, Approval(counter=counter, user=user, source=source))
    request(TRAINING)
    return approval


@transaction.atomic
def assume_equivalent_groups(*, calibration: Calibration, reason: str, user: User | None) -> Equivalence:
    """Join the forms that this calibration found unlinked. Forms that come later need their own assumption."""
    require(user, MANAGERS, "assume that groups are equivalent")
    versions = list(calibration.estimates.filter(linked=False).values_list("version", flat=True))
    if not versions:
        raise Conflict("Every item of this calibration is already on the bank's scale.")
    if not reason.strip():
        raise InputError("Say why the groups are equivalent.", field="reason")
    return Equivalence.objects.create(counter=request(CALIBRATION), user=user, versions=versions, reason=reason)


def parameters_from_estimate(estimate: Estimate, stage: Stage) -> Parameters:
    record = estimate.record
    guessing = record.get("c") or 0
    plain = "1pl" if estimate.calibration.summary["model"] == "1pl" else "2pl"
    return Parameters(
        version_id=estimate.version_id,
        stage=stage,
        model=_model_name(plain, record["max_score"], guessing),
        c=guessing,
        steps=record["steps"] if record["max_score"] > 1 else [],
        # Flags describe the newest calibration, so they stay on the row that each one rewrites.
        flags=estimate.flags if stage == Stage.PRETEST else [],
        source=str(estimate.calibration),
        **{name: record.get(name) or None for name in ("se_a", "se_b", "se_c")},
        **{name: record[name] for name in ("a", "b", "p_correct", "responses")},
    )


def _model_name(plain: str, max_score: int, guessing: float) -> str:
    return "gpcm" if max_score > 1 else "3pl" if guessing else plain


def _record(rows: Sequence[Parameters], approval: Approval) -> Approval:
    def values(row: Parameters | None) -> dict[str, Any] | None:
        return {"a": row.a, "b": row.b, "c": row.c, "steps": row.steps} if row else None

    replaced = Parameters.objects.filter(stage=Stage.APPROVED, version__in=[row.version_id for row in rows])
    before = {row.version_id: row for row in replaced}
    approval.changes = [
        {"version": row.version_id, "before": values(before.get(row.version_id)), "after": values(row)} for row in rows
    ]
    store_parameters(rows=rows)
    approval.save()
    return approval
