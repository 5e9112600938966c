from django.urls import path, re_path

from itembank.items.views import bulk, editor, item, lists, media, passages

app_name = "items"
urlpatterns = [
    path("", lists.items, name="list"),
    path("bulk/", bulk.bulk, name="bulk"),
    path("review/", lists.queue, name="queue"),
    path("coverage/", lists.coverage_table, name="coverage"),
    path("home/", lists.home_panel, name="home_panel"),
    path("new/", editor.edit, name="new"),
    path("new/preview/", editor.preview, name="preview_new"),
    path("<int:pk>/", item.detail, name="detail"),
    path("<int:pk>/edit/", editor.edit, name="edit"),
    path("<int:pk>/preview/", editor.preview, name="preview"),
    path("<int:pk>/link/", item.link, name="link"),
    path("<int:pk>/discard/", item.discard, name="discard"),
    path("<int:pk>/delete/", item.delete, name="delete"),
    path("<int:pk>/versions/<int:number>/", item.version, name="version"),
    path("passages/", passages.passages, name="passages"),
    path("passages/new/", passages.edit, name="new_passage"),
    path("passages/preview/", passages.preview, name="preview_passage"),
    path("passages/<int:pk>/", passages.passage, name="passage"),
    path("passages/<int:pk>/edit/", passages.edit, name="edit_passage"),
    path("media/", media.upload, name="upload"),
    re_path(r"^media/(?P<name>[0-9a-f]{64}\.\w{3,4})$", media.media, name="media"),
]
