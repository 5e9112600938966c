from django.urls import path

from itembank.items.exchange import views

app_name = "exchange"
urlpatterns = [
    path("import/", views.upload, name="import"),
    path("import/uploads/<int:pk>/", views.preview, name="preview"),
    path("import/uploads/<int:pk>/discard/", views.discard, name="discard"),
    path("import/<int:pk>/", views.imported, name="imported"),
    path("export/", views.export, name="export"),
]
