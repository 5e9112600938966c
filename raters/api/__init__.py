from django.urls import path

from raters.api import alerts, assessments, fits, ratings, tables

ONE = "assessments/<slug:slug>/"

urlpatterns = [
    path("assessments/", assessments.AssessmentList.as_view(), name="assessments"),
    path(ONE, assessments.AssessmentDetail.as_view(), name="assessment"),
    path("ratings/", ratings.RatingBatch.as_view(), name="ratings"),
    path(f"{ONE}ratings/", ratings.RatingList.as_view(), name="assessment_ratings"),
    path(f"{ONE}alerts/", alerts.AlertList.as_view(), name="alerts"),
    path(f"{ONE}alerts/<int:alert_id>/", alerts.AlertDetail.as_view(), name="alert"),
    path(f"{ONE}alerts/<int:alert_id>/acknowledge/", alerts.Acknowledge.as_view(), name="acknowledge"),
    path(f"{ONE}fits/", fits.FitList.as_view(), name="fits"),
    path(f"{ONE}models/", fits.Comparison.as_view(), name="models"),
    *(path(f"{ONE}{name.replace('_', '-')}/", tables.view_of(name), name=f"table_{name}") for name in tables.TABLES),
]
