"""Records are read here and changed on the item's own page, where the rules and the history apply."""

from django.contrib import admin
from django.db.models import QuerySet
from django.http import HttpRequest
from django.utils.html import format_html_join
from django.utils.text import Truncator

from itembank.items.exchange.models import Export, Import
from itembank.items.models import Event, FieldDefinition, Item, ItemVersion, Parameters, Subject
from itembank.items.selectors.access import MANAGERS
from itembank.items.selectors.search import search
from itembank.web.admin import ReadOnlyAdmin, RoleAdmin


@admin.register(Subject)
class SubjectAdmin(RoleAdmin[Subject]):
    roles = MANAGERS
    search_fields = ("path",)


@admin.register(FieldDefinition)
class FieldDefinitionAdmin(RoleAdmin[FieldDefinition]):
    roles = MANAGERS
    list_display = ("name", "kind", "required")

    def get_readonly_fields(self, request: HttpRequest, obj: FieldDefinition | None = None) -> tuple[str, ...]:
        return ("name",) if obj else ()  # items hold their values under it


@admin.register(Item)
class ItemAdmin(ReadOnlyAdmin[Item]):
    roles = MANAGERS
    list_display = ("code", "question", "status", "subject", "difficulty", "author", "updated_at")
    list_select_related = ("current", "subject", "author")
    list_filter = ("status",)
    sortable_by = ("code", "difficulty", "updated_at")
    search_fields = ("code",)
    fields = (
        *("code", "status", "history", "author", "reviewer", "shared_with"),
        *("subject", "tags", "fields", "enemies", "difficulty", "flags"),
    )

    def question(self, item: Item) -> str:
        return Truncator(item.version.stem_text).chars(80)

    @admin.display(description="Versions")
    def history(self, item: Item) -> str:
        links = ((version.get_absolute_url(), version.number) for version in item.versions.order_by("number"))
        return format_html_join(", ", '<a href="{}">Version {}</a>', links)

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Item], search_term: str
    ) -> tuple[QuerySet[Item], bool]:
        return search(queryset, search_term), False


@admin.register(ItemVersion)
class ItemVersionAdmin(ReadOnlyAdmin[ItemVersion]):
    roles = MANAGERS
    list_display = ("item", "number", "status", "type", "scoring_key", "created_by", "submitted_at", "approved_by")
    list_select_related = ("item", "created_by", "approved_by")
    sortable_by = ()
    search_fields = ("item__code__exact",)
    search_help_text = "An item's whole code."
    exclude = ("source", "stem_text", "option_texts", "revision")


@admin.register(Parameters)
class ParametersAdmin(ReadOnlyAdmin[Parameters]):
    roles = MANAGERS
    list_display = ("version", "stage", "model", "a", "b", "c", "responses", "flags")
    list_select_related = ("version__item",)
    list_filter = ("stage",)
    sortable_by = ()
    search_fields = ("version__item__code__exact",)
    search_help_text = "An item's whole code."


@admin.register(Event)
class EventAdmin(ReadOnlyAdmin[Event]):
    roles = MANAGERS
    list_display = ("at", "user", "action", "item", "version_number", "text")
    list_select_related = ("user", "item")
    list_filter = ("action",)
    ordering = ("-pk",)
    sortable_by = ()
    search_fields = ("item__code__exact",)
    search_help_text = "An item's whole code."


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
