from django.urls import path

from calibration.predictions import views

app_name = "predictions"
urlpatterns = [
    path("", views.accuracy, name="accuracy"),
    path("train/", views.train, name="train"),
    path("versions/<int:version_id>/", views.panel, name="panel"),
    path("versions/<int:version_id>/similar/", views.similar, name="similar"),
    path("versions/<int:version_id>/retry/", views.retry, name="retry"),
]
