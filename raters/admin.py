from typing import Any

from django.contrib import admin, messages
from django.core.exceptions import ValidationError
from django.db import transaction
from django.db.models import Model, Q, QuerySet
from django.http import Http404, HttpRequest, HttpResponse, HttpResponseRedirect
from django.shortcuts import redirect

from itembank.accounts.models import User
from itembank.accounts.roles import Role
from itembank.counts import counted
from itembank.delivery.models import Examinee
from itembank.errors import ItembankError
from itembank.web.admin import ReadOnlyAdmin, RoleAdmin
from raters.models import Alert, Anchor, Assessment, Batch, Fit, ItemScale, Rater, Rating
from raters.services.assessments import request_fit, settings_changed

LEADS = (Role.SCORING_LEAD, Role.PSYCHOMETRICIAN)
REFUSAL = "itembank.refusal"


class SettingsInline(admin.TabularInline[Model, Assessment]):
    """Open to whoever may open the assessment."""

    extra = 0

    def has_change_permission(self, request: HttpRequest, obj: Any = None) -> bool:
        return True

    has_add_permission = has_delete_permission = has_view_permission = has_change_permission


class ItemScaleInline(SettingsInline):
    model = ItemScale
    fields = ("task", "criterion", "min_score", "max_score", "score_step")


class AnchorInline(SettingsInline):
    model = Anchor


@admin.register(Assessment)
class AssessmentAdmin(RoleAdmin[Assessment]):
    roles = LEADS
    list_display = ("name", "slug", "model", "created_at")
    search_fields = ("name", "slug")
    fieldsets = (
        (None, {"fields": ("name", "slug", ("min_score", "max_score", "score_step"))}),
        ("Fitting", {"fields": ("model", "time_zone", ("slot_rule", "slot_size"), "reference_severity")}),
    )
    inlines = (ItemScaleInline, AnchorInline)
    actions = ("fit_now",)

    def get_readonly_fields(self, request: HttpRequest, obj: Assessment | None = None) -> tuple[str, ...]:
        return ("slug",) if obj else ()  # tokens and other systems know it by this

    def save_related(self, request: HttpRequest, form: Any, formsets: Any, change: bool) -> None:
        super().save_related(request, form, formsets, change)
        if change and (set(form.changed_data) - {"name"} or any(formset.has_changed() for formset in formsets)):
            settings_changed(assessment=form.instance)

    def changeform_view(self, request: HttpRequest, *args: Any, **kwargs: Any) -> HttpResponse:
        try:
            with transaction.atomic():
                return super().changeform_view(request, *args, **kwargs)
        except ItembankError as error:
            # Shown by validating again with the refusal as an error, so that what was typed stays.
            request.META[REFUSAL] = f"Nothing was saved. {error}"
            return super().changeform_view(request, *args, **kwargs)

    def get_form(self, request: HttpRequest, *args: Any, **kwargs: Any) -> Any:
        class Form(super().get_form(request, *args, **kwargs)):  # type: ignore[misc]
            def clean(self) -> None:
                super().clean()
                if refusal := request.META.get(REFUSAL):
                    raise ValidationError(refusal)

        return Form

    def response_post_save_change(self, request: HttpRequest, obj: Assessment) -> HttpResponseRedirect:
        return HttpResponseRedirect(obj.get_absolute_url())

    response_post_save_add = response_post_save_change

    def has_delete_permission(self, request: HttpRequest, obj: Assessment | None = None) -> bool:
        """Only one at a time, which takes the action off the list."""
        return obj is not None and isinstance(request.user, User) and request.user.has_role(Role.SCORING_LEAD)

    def delete_view(self, request: HttpRequest, object_id: str, extra_context: Any = None) -> HttpResponse:
        if (assessment := self.get_object(request, object_id)) is None:
            raise Http404
        return redirect("scoring:delete", assessment.slug)

    @admin.action(description="Run a full fit now")
    def fit_now(self, request: HttpRequest, assessments: QuerySet[Assessment]) -> None:
        for assessment in assessments:
            request_fit(assessment=assessment)
        messages.success(request, f"Asked for {counted(len(assessments), 'full fit')}.")


@admin.register(Rater)
class RaterAdmin(RoleAdmin[Rater]):
    roles = LEADS
    list_display = ("code", "name", "user")
    list_select_related = ("user",)
    search_fields = ("code", "name")

    def get_readonly_fields(self, request: HttpRequest, obj: Rater | None = None) -> tuple[str, ...]:
        return ("code",) if obj else ()  # fits and anchors name the rater by it


@admin.register(Rating)
class RatingAdmin(ReadOnlyAdmin[Rating]):
    roles = LEADS
    list_display = (
        "external_id",
        "assessment",
        "examinee",
        "rater",
        "task",
        "criterion",
        "score",
        "rated_at",
        "supersedes",
    )
    list_select_related = ("assessment", "examinee", "rater")
    list_filter = ("assessment",)
    search_fields = ("external_id",)
    search_help_text = "The exact id of a rating, examinee or rater."
    sortable_by = ()

    def get_search_results(
        self, request: HttpRequest, queryset: QuerySet[Rating], term: str
    ) -> tuple[QuerySet[Rating], bool]:
        if not (term := term.strip()):
            return queryset, False
        # Keys are fetched first, so that each alternative has an index.
        examinees, raters = (
            list(model.objects.filter(code=term).values_list("pk", flat=True)) for model in (Examinee, Rater)
        )
        by_id = Q(assessment__in=list(Assessment.objects.values_list("pk", flat=True)), external_id=term)
        return queryset.filter(by_id | Q(examinee__in=examinees) | Q(rater__in=raters)), False


@admin.register(Batch)
class BatchAdmin(ReadOnlyAdmin[Batch]):
    roles = LEADS
    list_display = ("counter", "assessment", "ratings", "user", "source", "stored_at")
    list_select_related = ("assessment", "user")
    list_filter = ("assessment",)


@admin.register(Fit)
class FitAdmin(ReadOnlyAdmin[Fit]):
    roles = LEADS
    list_display = ("__str__", "assessment", "model", "ratings", "converged", "published_at")
    list_select_related = ("assessment",)
    list_filter = ("assessment", "tier")


@admin.register(Alert)
class AlertAdmin(ReadOnlyAdmin[Alert]):
    roles = LEADS
    list_display = ("rater", "kind", "assessment", "message", "raised_at", "acknowledged_by", "cleared_at")
    list_select_related = ("assessment", "rater", "acknowledged_by")
    list_filter = ("assessment", "kind")
