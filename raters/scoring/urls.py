from django.urls import path

from raters.scoring.views import desk, erasure, panel, referrals, releases, screen

app_name = "scoring"

ONE = "assessments/<slug:slug>/"
RELEASE = f"{ONE}releases/<int:number>/"

urlpatterns = [
    path("scoring/", desk.desk, name="desk"),
    # No slug has a plus in it.
    path("scoring/+desk/", desk.desk_panel, name="desk_panel"),
    path("scoring/+lead/", panel.lead_panel, name="lead_panel"),
    path("scoring/+script/<uuid:key>/", screen.screen, name="screen"),
    path("scoring/+script/<uuid:key>/back/", screen.put_back, name="put_back"),
    path("scoring/+media/<int:task_id>/<str:name>", screen.media, name="media"),
    path("scoring/<slug:slug>/next/", screen.start, name="start"),
    path("scoring/<slug:slug>/feedback/", desk.feedback, name="feedback"),
    path(f"{ONE}scoring/", panel.overview, name="overview"),
    path(f"{ONE}scoring/panel/<int:member_id>/", panel.pause, name="pause"),
    path(f"{ONE}scoring/tasks/<int:task_id>/", panel.task, name="task"),
    path(f"{ONE}alerts/<int:alert_id>/", referrals.alert, name="alert"),
    path(f"{ONE}alerts/<int:alert_id>/send-back/", referrals.send, name="send_back_for_alert"),
    path(f"{ONE}referrals/", referrals.referrals, name="referrals"),
    path(f"{ONE}referrals/send-back/", referrals.send, name="send_back"),
    path(f"{ONE}referrals/<int:referral_id>/", referrals.adjudicate, name="adjudicate"),
    path(f"{ONE}releases/", releases.preview, name="release"),
    path(f"{ONE}releases/cuts/", releases.cuts, name="cuts"),
    path(f"{ONE}releases/new/", releases.release, name="release_now"),
    path(RELEASE, releases.released, name="released"),
    path(f"{RELEASE}<int:score_id>/", releases.trace, name="trace"),
    path(f"{RELEASE}scores.<slug:ending>", releases.download, name="download"),
    path("erase/", erasure.erase, name="erase"),
]
