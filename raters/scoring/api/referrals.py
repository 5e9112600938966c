from typing import Any

import django_filters
from django.contrib.postgres.expressions import ArraySubquery
from django.db.models import OuterRef, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers
from rest_framework.request import Request
from rest_framework.response import Response

from itembank.accounts.scopes import Scope
from itembank.api.access import token_of
from itembank.errors import InputError
from raters.api.assessments import assessment_of
from raters.models import Rating
from raters.scoring.models import Referral
from raters.scoring.rules.readings import SCRIPT
from raters.scoring.services.cancelling import cancel_send_backs
from raters.scoring.services.send_backs import MOST_AT_ONCE, send_back, sent_back
from raters.scoring.services.tallying import catch_up


class ReferralSerializer(serializers.ModelSerializer[Referral]):
    examinee = serializers.CharField(source="script.examinee.code")
    task = serializers.CharField(source="script.task")
    attempt = serializers.IntegerField(source="script.attempt")
    rated_by = serializers.ListField(child=serializers.CharField(), help_text="Give it to none of these raters.")
    cancelled = serializers.SerializerMethodField()

    class Meta:
        model = Referral
        fields = (
            *("id", "examinee", "task", "attempt", "reason", "rated_by", "chance_wrong", "alert"),
            *("created_at", "closed_at", "cancelled"),
        )

    def get_cancelled(self, referral: Referral) -> bool:
        return referral.cancelled_by_id is not None


class ReferralFilter(django_filters.FilterSet):  # type: ignore[misc]
    reason = django_filters.ChoiceFilter(choices=Referral.Reason.choices)
    alert = django_filters.NumberFilter()
    closed = django_filters.BooleanFilter("closed_at", "isnull", exclude=True, label="False unless given.")
    since = django_filters.NumberFilter("id", "gt", label="Only referrals whose `id` is above this.")

    def filter_queryset(self, queryset: QuerySet[Referral]) -> Any:
        self.form.cleaned_data["closed"] = bool(self.form.cleaned_data["closed"])
        return super().filter_queryset(queryset)


class SendingBackSerializer(serializers.Serializer[Any]):
    total = serializers.IntegerField(min_value=1, help_text="For this alert or for none, earlier calls included.")
    alert = serializers.IntegerField(
        default=None, allow_null=True, help_text="Choose among the scripts that this alert concerns."
    )


class SentBackSerializer(serializers.Serializer[Any]):
    added = serializers.IntegerField()
    total = serializers.IntegerField(help_text="Less than was asked if there are no more to choose from.")


class CancellingSerializer(serializers.Serializer[Any]):
    ids = serializers.ListField(
        child=serializers.IntegerField(min_value=1, max_value=2**63 - 1), allow_empty=False, max_length=MOST_AT_ONCE
    )


class CancelledSerializer(serializers.Serializer[Any]):
    cancelled = serializers.IntegerField(help_text="Those that were closed already are not counted.")


class ReferralList(generics.ListAPIView[Referral]):
    """Scripts that need one more reading: those sent back, and those on which two raters disagree.

    A script leaves the list when a rating of it arrives from a new rater who is counted, or an adjudication does.
    Its text need not be stored here.
    """

    scopes = {"GET": [Scope.RATINGS, Scope.RESULTS], "POST": [Scope.RATINGS]}
    per_assessment = True
    serializer_class = ReferralSerializer
    filterset_class = ReferralFilter
    queryset = Referral.objects.none()

    def get_queryset(self) -> QuerySet[Referral]:
        assessment = assessment_of(self)
        catch_up(assessment=assessment)
        ratings = Rating.objects.filter(assessment=assessment, **{name: OuterRef(f"script__{name}") for name in SCRIPT})
        raters = ratings.order_by("rater__code").values("rater__code").distinct()
        return assessment.referrals.select_related("script__examinee").annotate(rated_by=ArraySubquery(raters))

    @extend_schema(request=SendingBackSerializer, responses=dict.fromkeys((200, 201), SentBackSerializer))
    def post(self, request: Request, slug: str) -> Response:
        """Send back the scripts whose grade is most likely wrong, by the newest estimates and the cut scores.

        Asking for the same total again adds nothing.
        """
        assessment = assessment_of(self)
        given = SendingBackSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        total, alert_id, alert = given.validated_data["total"], given.validated_data["alert"], None
        if alert_id is not None and not (alert := assessment.alerts.filter(pk=alert_id).first()):
            raise InputError(f"This assessment has no alert {alert_id}.", field="alert")
        added = send_back(assessment=assessment, total=total, alert=alert, user=token_of(request).user)
        return Response({"added": added, "total": sent_back(assessment, alert).count()}, 201 if added else 200)


class CancelReferrals(generics.GenericAPIView[Referral]):
    scopes = {"POST": [Scope.RATINGS]}
    per_assessment = True
    serializer_class = CancellingSerializer

    @extend_schema(responses=CancelledSerializer)
    def post(self, request: Request, slug: str) -> Response:
        """Stop waiting for another reading of scripts that were sent back. A dispute cannot be cancelled."""
        assessment = assessment_of(self)
        given = CancellingSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        ids, user = given.validated_data["ids"], token_of(request).user
        return Response({"cancelled": cancel_send_backs(assessment=assessment, ids=ids, user=user)})
