from typing import Any

from django.db.models import QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import exceptions, generics, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from itembank.accounts.scopes import Scope
from raters.api.assessments import assessment_of
from raters.models import Fit, ModelComparison
from raters.reporting.sentences import worded
from raters.selectors.progress import newest_comparison
from raters.services.assessments import request_fit


class FitSerializer(serializers.ModelSerializer[Fit]):
    def to_representation(self, instance: Fit) -> dict[str, Any]:
        return super().to_representation(instance) | {"summary": worded(instance.summary)}

    class Meta:
        model = Fit
        fields = ("id", "tier", "model", "counter", "ratings", "converged", "published_at", "settings", "summary")


class FitRequestSerializer(serializers.Serializer[Any]):
    compare = serializers.BooleanField(default=False, help_text="Fit and rank every model instead.")


class FitList(generics.ListAPIView[Fit]):
    """Every full fit and the latest quick ones. `summary` is as in fit.json."""

    scopes = {"GET": [Scope.RESULTS], "POST": [Scope.RATINGS]}
    per_assessment = True
    serializer_class = FitSerializer
    filterset_fields = ("tier", "converged")
    queryset = Fit.objects.none()

    def get_queryset(self) -> QuerySet[Fit]:
        return assessment_of(self).fits.all()

    @extend_schema(request=FitRequestSerializer, responses={202: None})
    def post(self, request: Request, slug: str) -> Response:
        """Start a full fit now, without waiting for scoring to pause."""
        given = FitRequestSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        request_fit(assessment=assessment_of(self), **given.validated_data)
        return Response(status=202)


class ComparisonSerializer(serializers.ModelSerializer[ModelComparison]):
    class Meta:
        model = ModelComparison
        fields = ("ratings", "published_at", "ranking")


class Comparison(views.APIView):
    scopes = {"GET": [Scope.RESULTS]}
    per_assessment = True

    @extend_schema(responses=ComparisonSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """The newest ranking of the models by LOO."""
        comparison = newest_comparison(assessment_of(self))
        if comparison is None:
            raise exceptions.NotFound("The models have not been compared yet.")
        return Response(ComparisonSerializer(comparison).data)
