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
    """Each with its title, which names the record that it works on, since nobody knows that by its id."""
    titles = {job: str(job) for job in jobs}
    for subject in {kind.subject for kind in KINDS.values() if kind.subject}:
        kinds = {kind.name for kind in KINDS.values() if kind.subject == subject}
        ids = {job: int(job.key) for job in titles if job.kind in kinds and job.key.isdecimal()}
        records = apps.get_model(subject)._default_manager.in_bulk(ids.values())
        titles |= {job: f"{job.label}: {records[pk]}" for job, pk in ids.items() if pk in records}
    return list(titles.items())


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
