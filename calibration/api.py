"""Calibrations, item parameters, and the scores of finished sessions."""

from typing import Any

import django_filters
from django.db.models import QuerySet
from django.shortcuts import get_object_or_404
from django.urls import path
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from calibration.models import Calibration, Estimate, Score
from calibration.selectors.scores import current_scores
from calibration.services.scoring import finish_session
from itembank.accounts.scopes import Scope
from itembank.delivery.models import Session
from itembank.items.models import Parameters, Stage
from itembank.tables.table import clean_id

STATISTICS = ("a", "b", "c", "se_a", "se_b", "p_correct", "item_rest", "infit", "outfit", "s_x2_p")


class SessionScoreSerializer(serializers.ModelSerializer[Score]):
    session = serializers.CharField(source="session.code")
    examinee = serializers.CharField(source="session.examinee.code")

    class Meta:
        model = Score
        fields = (
            *("id", "session", "examinee", "ability", "sd", "wle", "wle_se"),
            *("raw_score", "max_score", "items", "reason", "scored_at"),
        )


class ItemParametersSerializer(serializers.ModelSerializer[Parameters]):
    item = serializers.CharField(source="version.item.code")
    version: Any = serializers.IntegerField(source="version.number")

    class Meta:
        model = Parameters
        fields = (
            *("item", "version", "stage", "model", "a", "b", "c", "steps", "se_a", "se_b", "se_c"),
            *("p_correct", "responses", "flags", "updated_at"),
        )


class CalibrationSerializer(serializers.ModelSerializer[Calibration]):
    model = serializers.CharField(source="summary.model")
    items = serializers.IntegerField(source="summary.items")
    anchors = serializers.IntegerField(source="summary.anchors")
    responses = serializers.IntegerField(source="summary.responses")
    log_likelihood = serializers.FloatField(source="summary.log_likelihood")
    reliability = serializers.FloatField(source="summary.reliability", allow_null=True)

    class Meta:
        model = Calibration
        fields = (
            *("id", "created_at", "converged"),
            *("model", "items", "anchors", "responses", "log_likelihood", "reliability"),
        )


class EstimateSerializer(serializers.ModelSerializer[Estimate]):
    """Options and the flags' messages stay out, as they would give away the key."""

    item = serializers.CharField(source="version.item.code")
    version: Any = serializers.IntegerField(source="version.number")
    responses = serializers.IntegerField(source="record.responses")

    class Meta:
        model = Estimate
        fields = ("item", "version", "anchor", "linked", "flags", "responses")

    def get_fields(self) -> dict[str, Any]:
        statistics = {name: serializers.FloatField(source=f"record.{name}", allow_null=True) for name in STATISTICS}
        return super().get_fields() | statistics


class ScoreFilter(django_filters.FilterSet):  # type: ignore[misc]
    session = django_filters.CharFilter("session__code")
    examinee = django_filters.CharFilter("session__examinee__code")
    cohort = django_filters.CharFilter("session__cohort")
    # Scores are written one transaction at a time, so their ids commit in order.
    after = django_filters.NumberFilter("id", "gt", help_text="The highest `id` you have: gives every change since.")


class ParametersFilter(django_filters.FilterSet):  # type: ignore[misc]
    item = django_filters.CharFilter("version__item__code")
    stage = django_filters.ChoiceFilter(choices=Stage.choices[1:])


class FinishSession(views.APIView):
    scopes = {"POST": [Scope.DELIVERY]}

    @extend_schema(request=None, responses=SessionScoreSerializer)
    def post(self, request: Request, session_id: str) -> Response:
        """Close a session and score it on approved parameters. Pre-test items never count.

        Calling again gives the same score, unless a response has been corrected since.
        """
        session = get_object_or_404(Session, code=clean_id(session_id).replace("\0", ""))
        return Response(SessionScoreSerializer(finish_session(session=session)).data)


class SessionScores(generics.ListAPIView[Score]):
    """The current score of each finished session, in logits: `ability` is the EAP and `wle` Warm's estimate."""

    scopes = {"GET": [Scope.RESULTS]}
    serializer_class = SessionScoreSerializer
    filterset_class = ScoreFilter

    def get_queryset(self) -> QuerySet[Score]:
        return current_scores().select_related("session__examinee")


class ItemParameters(generics.ListAPIView[Parameters]):
    """Pre-test and approved parameters of item versions, in logits (D = 1)."""

    scopes = {"GET": [Scope.ITEMS]}
    serializer_class = ItemParametersSerializer
    filterset_class = ParametersFilter
    queryset = (
        Parameters.objects.exclude(stage=Stage.PREDICTED)
        .select_related("version__item")
        .only(*ItemParametersSerializer.Meta.fields[2:], "version__number", "version__item__code")
    )


class Calibrations(generics.ListAPIView[Calibration]):
    """The newest calibrations of the bank and all that were approved, oldest first."""

    scopes = {"GET": [Scope.RESULTS]}
    serializer_class = CalibrationSerializer
    queryset = Calibration.objects.all()


class Estimates(generics.ListAPIView[Estimate]):
    """What one calibration found of each item."""

    scopes = {"GET": [Scope.ITEMS]}
    serializer_class = EstimateSerializer
    queryset = Estimate.objects.select_related("version__item")

    def get_queryset(self) -> QuerySet[Estimate]:
        return super().get_queryset().filter(calibration=get_object_or_404(Calibration, pk=self.kwargs["id"]))


urlpatterns = [
    path("calibrations/", Calibrations.as_view(), name="calibrations"),
    path("calibrations/<int:id>/items/", Estimates.as_view(), name="estimates"),
    path("sessions/<path:session_id>/finish/", FinishSession.as_view(), name="finish_session"),
    path("abilities/", SessionScores.as_view(), name="session_scores"),
    path("parameters/", ItemParameters.as_view(), name="parameters"),
]
