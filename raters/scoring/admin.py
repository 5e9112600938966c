from django.contrib import admin

from itembank.web.admin import ReadOnlyAdmin
from raters.admin import LEADS
from raters.scoring.models import Member, Referral, Release, ReleasedScore, Script


@admin.register(Script)
class ScriptAdmin(ReadOnlyAdmin[Script]):
    roles = LEADS
    list_display = ("id", "assessment", "examinee", "task", "attempt", "length", "benchmark", "readers", "condition")
    list_select_related = ("assessment", "examinee")
    list_filter = ("assessment", "benchmark")
    search_fields = ("examinee__code__exact",)
    exclude = ("lot", "counter")
    readonly_fields = ("text",)

    def text(self, script: Script) -> str:
        return "" if script.length is None else script.content.text


@admin.register(Member)
class MemberAdmin(ReadOnlyAdmin[Member]):
    roles = LEADS
    list_display = ("rater", "assessment", "seated", "counted", "readings", "benchmarks", "paused_at", "paused_by")
    list_select_related = ("rater", "assessment", "paused_by")
    list_filter = ("assessment",)


@admin.register(Referral)
class ReferralAdmin(ReadOnlyAdmin[Referral]):
    roles = LEADS
    list_display = ("id", "assessment", "script", "reason", "chance_wrong", "created_at", "closed_at", "cancelled_by")
    list_select_related = ("assessment", "script", "cancelled_by")
    list_filter = ("assessment", "reason")


@admin.register(Release)
class ReleaseAdmin(ReadOnlyAdmin[Release]):
    roles = LEADS
    list_display = ("__str__", "assessment", "examinees", "released_by", "released_at", "note")
    list_select_related = ("assessment", "released_by")
    list_filter = ("assessment",)


@admin.register(ReleasedScore)
class ReleasedScoreAdmin(ReadOnlyAdmin[ReleasedScore]):
    roles = LEADS
    list_display = ("examinee", "release__assessment", "release", "attempt", "score", "grade", "adjusted")
    list_select_related = ("examinee", "release__assessment")
    search_fields = ("examinee__code__exact",)
