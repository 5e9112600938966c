from django.urls import path

from raters.views import assessments, batches, dashboard, uploads

app_name = "raters"

urlpatterns = [
    path("", assessments.assessment_list, name="list"),
    # No slug has a plus in it.
    path("+new/", assessments.create, name="create"),
    path("+panel/", assessments.home_panel, name="home_panel"),
    path("<slug:slug>/", dashboard.overview, name="overview"),
    path("<slug:slug>/status/", dashboard.status, name="status"),
    path("<slug:slug>/alerts/", dashboard.alerts, name="alerts"),
    path("<slug:slug>/alerts/<int:alert_id>/acknowledge/", dashboard.acknowledge_alert, name="acknowledge"),
    path("<slug:slug>/raters/", dashboard.raters, name="raters"),
    # The rater's id goes in the query, as it may hold any character.
    path("<slug:slug>/raters/one/", dashboard.rater, name="rater"),
    path("<slug:slug>/scale/", dashboard.scale, name="scale"),
    path("<slug:slug>/bias/", dashboard.bias, name="bias"),
    path("<slug:slug>/examinees/", dashboard.examinees, name="examinees"),
    path("<slug:slug>/fits/", dashboard.fits, name="fits"),
    path("<slug:slug>/fits/start/", dashboard.start_fit, name="start_fit"),
    path("<slug:slug>/files/", uploads.upload, name="files"),
    path("<slug:slug>/batches/<int:counter>/", batches.batch, name="batch"),
    path("<slug:slug>/files/<slug:name>.<slug:ending>", assessments.download, name="download"),
]
