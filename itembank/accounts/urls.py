from django.contrib.auth import views
from django.urls import path

from itembank.accounts.demo import is_demo

urlpatterns = [
    path("sign-in/", views.LoginView.as_view(extra_context={"is_demo": is_demo}), name="login"),
    path("sign-out/", views.LogoutView.as_view(), name="logout"),
    path(
        "password/",
        views.PasswordChangeView.as_view(template_name="accounts/password.html", success_url="/"),
        name="password",
    ),
]
