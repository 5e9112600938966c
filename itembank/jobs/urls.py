from django.urls import path

from itembank.jobs import views

app_name = "jobs"
urlpatterns = [
    path("", views.job_list, name="list"),
    path("failing/", views.home_panel, name="home_panel"),
    path("<int:job_id>/retry/", views.retry, name="retry"),
]
