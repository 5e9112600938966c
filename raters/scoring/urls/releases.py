from django.urls import path

from raters.scoring.views import releases, scores

ONE = "assessments/<slug:slug>/"
RELEASE = f"{ONE}releases/<int:number>/"

urlpatterns = [
    path(f"{ONE}releases/", releases.preview, name="release"),
    path(f"{ONE}releases/cuts/", releases.cuts, name="cuts"),
    path(f"{ONE}releases/rules/", releases.score_rules, name="score_rules"),
    path(f"{ONE}releases/new/", releases.release, name="release_now"),
    path(RELEASE, releases.released, name="released"),
    path(f"{RELEASE}<int:score_id>/", scores.trace, name="trace"),
    path(f"{RELEASE}<slug:name>.<slug:ending>", releases.download, name="download"),
    path(f"{ONE}examinees/<int:examinee_id>/", scores.examinee, name="examinee"),
    path(f"{ONE}ratings/<int:rating_id>/", scores.correct, name="correct"),
]
