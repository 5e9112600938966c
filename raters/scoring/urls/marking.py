from django.urls import path

from raters.scoring.views import adjudication, desk, members, panel, referrals, screen, uploads

ONE = "assessments/<slug:slug>/"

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
    path(f"{ONE}scoring/panel/<int:member_id>/seat/", members.seat, name="seat"),
    path(f"{ONE}scoring/rater/", members.member, name="member"),
    path(f"{ONE}scoring/rater/count/", members.count, name="count"),
    path(f"{ONE}scoring/uploads/<int:upload_id>/", uploads.withdraw, name="withdraw_scripts"),
    path(f"{ONE}scoring/tasks/<int:task_id>/", panel.task, name="task"),
    path(f"{ONE}alerts/<int:alert_id>/", referrals.alert, name="alert"),
    path(f"{ONE}alerts/<int:alert_id>/send-back/", referrals.send, name="send_back_for_alert"),
    path(f"{ONE}referrals/", referrals.referrals, name="referrals"),
    path(f"{ONE}referrals/send-back/", referrals.send, name="send_back"),
    path(f"{ONE}referrals/<int:referral_id>/", adjudication.adjudicate, name="adjudicate"),
    path(f"{ONE}referrals/cancel/", referrals.cancel, name="cancel_send_backs"),
    path(f"{ONE}referrals/without-a-rater/", referrals.stranded, name="stranded"),
    path(f"{ONE}scripts/<int:script_id>/mark/", adjudication.mark_stranded, name="mark_stranded"),
    path(f"{ONE}scripts/<int:script_id>/result/", adjudication.result, name="resulting_score"),
]
