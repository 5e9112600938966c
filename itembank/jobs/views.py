from collections.abc import Iterable

from django.apps import apps
from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.jobs import ledger
from itembank.jobs.kinds import KINDS
from itembank.jobs.models import Job
from itembank.web.paging import paginate

operators_only = require_role(Role.SCORING_LEAD, Role.PSYCHOMETRICIAN)


def _named(jobs: Iterable[Job]) -> list[tuple[Job, str]]:
    """Each with its title. The key of a job that `raters` handles is an assessment's id, which nobody knows."""
    kinds = {kind.name for kind in KINDS.values() if kind.handler.startswith("raters.")}
    ids = {job: int(job.key) for job in jobs if job.kind in kinds and job.key.isdecimal()}
    found = apps.get_model("raters.Assessment")._default_manager.in_bulk(ids.values())
    return [(job, f"{job.label}: {found[ids[job]]}" if ids.get(job) in found else str(job)) for job in jobs]


@operators_only
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.with_state().order_by("-failures", F("finished_at").desc(nulls_first=True), "pk")
    page = paginate(request, jobs)
    return render(request, "jobs/list.html", {"page": page, "jobs": _named(page)})


@operators_only
def home_panel(request: SignedInRequest) -> HttpResponse:
    return render(request, "jobs/home_panel.html", {"jobs": _named(Job.objects.filter(failures__gt=0)[:5])})


@require_POST
@operators_only
def retry(request: SignedInRequest, job_id: int) -> HttpResponse:
    ledger.retry(job_id=job_id)
    return redirect("jobs:list")
