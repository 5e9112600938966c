from django.contrib import admin

from itembank.items.access import MANAGERS
from itembank.items.exchange.models import Export, Import
from itembank.web.admin import ReadOnlyAdmin


@admin.register(Import)
class ImportAdmin(ReadOnlyAdmin[Import]):
    roles = MANAGERS
    list_display = ("filename", "at", "user", "format", "created", "changed", "unchanged")
    list_select_related = ("user",)
    search_fields = ("filename",)


@admin.register(Export)
class ExportAdmin(ReadOnlyAdmin[Export]):
    roles = MANAGERS
    list_display = ("selection", "at", "user", "format", "count")
    list_select_related = ("user",)
    search_fields = ("versions", "user__username")
    search_help_text = "An item's id finds the exports that held it."
