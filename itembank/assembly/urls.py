from django.urls import path

from itembank.assembly import views

app_name = "assembly"
urlpatterns = [
    path("", views.blueprints, name="blueprints"),
    path("blueprints/new/", views.edit_blueprint, name="new_blueprint"),
    path("blueprints/<int:pk>/", views.blueprint, name="blueprint"),
    path("blueprints/<int:pk>/edit/", views.edit_blueprint, name="edit_blueprint"),
    path("blueprints/<int:pk>/delete/", views.delete_blueprint, name="delete_blueprint"),
    path("<int:pk>/", views.form, name="form"),
    path("<int:pk>/publish/", views.publish, name="publish"),
    path("<int:pk>/withdraw/", views.withdraw, name="withdraw"),
    path("<int:pk>/delete/", views.delete, name="delete"),
    path("<int:pk>/package/", views.package, name="package"),
]
