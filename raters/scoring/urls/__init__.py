from django.urls import path

from raters.scoring.urls import marking, releases
from raters.scoring.views import deletion

app_name = "scoring"

urlpatterns = [
    *marking.urlpatterns,
    *releases.urlpatterns,
    path("assessments/<slug:slug>/delete/", deletion.delete, name="delete"),
]
