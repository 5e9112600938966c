from django.db.models import F
from django.http import HttpResponse
from django.shortcuts import redirect, render
from django.views.decorators.http import require_POST

from itembank.accounts.roles import Role, SignedInRequest, require_role
from itembank.jobs import ledger
from itembank.jobs.models import Job
from itembank.web.paging import paginate

operators_only = require_role(Role.SCORING_LEAD, Role.PSYCHOMETRICIAN)


@operators_only
def job_list(request: SignedInRequest) -> HttpResponse:
    jobs = Job.objects.with_state().order_by("-failures", F("finished_at").desc(nulls_first=True), "pk")
    return render(request, "jobs/list.html", {"page": paginate(request, jobs)})


@operators_only
def home_panel(request: SignedInRequest) -> HttpResponse:
    return render(request, "jobs/home_panel.html", {"jobs": Job.objects.filter(failures__gt=0)[:5]})


@require_POST
@operators_only
def retry(request: SignedInRequest, job_id: int) -> HttpResponse:
    ledger.retry(job_id=job_id)
    return redirect("jobs:list")
