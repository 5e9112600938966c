from django.urls import path

from itembank.delivery import views

app_name = "delivery"
urlpatterns = [path("", views.upload, name="upload")]
