from django.contrib import admin

from calibration.models import Approval, Equivalence, KeyCorrection, Score
from itembank.accounts.roles import Role
from itembank.web.admin import ReadOnlyAdmin


@admin.register(Approval, Equivalence, KeyCorrection)
class DecisionAdmin(ReadOnlyAdmin[Approval | Equivalence | KeyCorrection]):
    roles = (Role.PSYCHOMETRICIAN,)
    list_display = ("__str__", "user", "at")
    list_select_related = ("user",)


@admin.register(Score)
class ScoreAdmin(ReadOnlyAdmin[Score]):
    roles = (Role.PSYCHOMETRICIAN,)
    list_display = ("session", "session__examinee", "ability", "sd", "raw_score", "max_score", "reason", "scored_at")
    list_select_related = ("session__examinee",)
    search_fields = ("session__examinee__code__exact",)
    search_help_text = "An examinee's id."
