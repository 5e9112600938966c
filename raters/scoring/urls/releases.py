from django.urls import path

from raters.scoring.views import releases

ONE = "assessments/<slug:slug>/"
RELEASE = f"{ONE}releases/<int:number>/"

urlpatterns = [
    path(f"{ONE}releases/", releases.preview, name="release"),
    path(f"{ONE}releases/cuts/", releases.cuts, name="cuts"),
    path(f"{ONE}releases/new/", releases.release, name="release_now"),
    path(RELEASE, releases.released, name="released"),
    path(f"{RELEASE}<int:score_id>/", releases.trace, name="trace"),
    path(f"{RELEASE}scores.<slug:ending>", releases.download, name="download"),
]
