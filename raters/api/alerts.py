from typing import Any

import django_filters
from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from itembank.accounts.scopes import Scope
from itembank.api.access import token_of
from raters.api.assessments import assessment_of
from raters.models import Alert
from raters.models.alerts import NOTE_LENGTH
from raters.services.alerts import acknowledge


class AlertSerializer(serializers.ModelSerializer[Alert]):
    rater = serializers.CharField(source="rater_code", help_text="Blank for the whole panel.")

    class Meta:
        model = Alert
        fields = (
            *("id", "rater", "kind", "size", "message", "direction", "points", "ratings", "since_slot", "since"),
            *("raised_at", "cleared_at", "acknowledged_at", "note"),
        )


class AlertFilter(django_filters.FilterSet):  # type: ignore[misc]
    rater = django_filters.CharFilter("rater__code")
    kind = django_filters.CharFilter()
    acknowledged = django_filters.BooleanFilter("acknowledged_at", "isnull", exclude=True)
    cleared = django_filters.BooleanFilter("cleared_at", "isnull", exclude=True, label="False unless given.")

    def filter_queryset(self, queryset: QuerySet[Alert]) -> Any:
        self.form.cleaned_data["cleared"] = bool(self.form.cleaned_data["cleared"])
        return super().filter_queryset(queryset)


class AlertList(generics.ListAPIView[Alert]):
    """The alerts that the newest quick fit bears out."""

    scopes = {"GET": [Scope.RESULTS]}
    per_assessment = True
    serializer_class = AlertSerializer
    filterset_class = AlertFilter
    queryset = Alert.objects.none()

    def get_queryset(self) -> QuerySet[Alert]:
        return assessment_of(self).alerts.select_related("rater")


class AlertDetail(generics.RetrieveAPIView[Alert]):
    """One alert, standing or cleared."""

    scopes = {"GET": [Scope.RESULTS]}
    per_assessment = True
    serializer_class = AlertSerializer
    lookup_url_kwarg = "alert_id"
    queryset = Alert.objects.none()

    def get_queryset(self) -> QuerySet[Alert]:
        return assessment_of(self).alerts.all()


class AcknowledgementSerializer(serializers.Serializer[Any]):
    note = serializers.CharField(default="", allow_blank=True, max_length=NOTE_LENGTH)


class Acknowledge(views.APIView):
    scopes = {"POST": [Scope.RATINGS]}
    per_assessment = True

    @extend_schema(request=AcknowledgementSerializer, responses={204: None})
    def post(self, request: Request, slug: str, alert_id: int) -> Response:
        """Record that somebody has seen to an alert."""
        alert = generics.get_object_or_404(assessment_of(self).alerts, pk=alert_id)
        given = AcknowledgementSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        acknowledge(alert=alert, user=token_of(request).user, **given.validated_data)
        return Response(status=204)
