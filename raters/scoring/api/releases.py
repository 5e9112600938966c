from typing import Any

import django_filters
from django.db.models import Exists, F, OuterRef, QuerySet
from drf_spectacular.utils import extend_schema
from rest_framework import generics, serializers, views
from rest_framework.request import Request
from rest_framework.response import Response

from itembank.accounts.scopes import Scope
from itembank.api.access import token_of
from raters.api.assessments import assessment_of
from raters.api.ratings import RatingSerializer
from raters.models import Rating
from raters.scoring.api.plans import CutSerializer
from raters.scoring.models import Release, ReleasedScore
from raters.scoring.models.releases import NOTE_LENGTH
from raters.scoring.outcomes import obstacle, scores_from, summarise_scores
from raters.scoring.plans import plan_of
from raters.scoring.releasing import COLUMNS, latest_release, ratings_behind, release_scores
from raters.scoring.tallying import catch_up
from raters.selectors import releasable_fit


class GradeCountSerializer(serializers.Serializer[Any]):
    grade = serializers.CharField()
    cut = serializers.FloatField(allow_null=True)
    by_raw_mean = serializers.IntegerField()
    by_score = serializers.IntegerField()


class ReleaseSummarySerializer(serializers.Serializer[Any]):
    examinees = serializers.IntegerField()
    raised = serializers.IntegerField(help_text="Graded higher than by their raw mean.")
    lowered = serializers.IntegerField()
    unadjusted = serializers.IntegerField(help_text="Their raters are not linked to the rest.")
    ungraded = serializers.IntegerField(help_text="One of their scripts has no score.")
    grades = GradeCountSerializer(many=True)
    cautions = serializers.ListField(child=serializers.CharField())


class ReleasePreviewSerializer(serializers.Serializer[Any]):
    ready = serializers.BooleanField()
    obstacle = serializers.CharField(help_text="Why it is not ready.")
    fit = serializers.IntegerField(allow_null=True, help_text="The fit to name in releasing.")
    grading = serializers.CharField(help_text="A fingerprint of the cut scores.")
    summary = ReleaseSummarySerializer(allow_null=True)


class Preview(views.APIView):
    scopes = {"GET": [Scope.RESULTS, Scope.RELEASE]}
    per_assessment = True

    @extend_schema(responses=ReleasePreviewSerializer)
    def get(self, request: Request, slug: str) -> Response:
        """Whether scores can be released now, and what a release would hold."""
        assessment = assessment_of(self)
        plan, fit = plan_of(assessment), releasable_fit(assessment)
        if fit:
            catch_up(assessment=assessment)
        preview = {
            "ready": fit is not None,
            "obstacle": "" if fit else obstacle(assessment),
            "fit": fit and fit.pk,
            "grading": plan.grading.fingerprint,
            "summary": fit and summarise_scores(plan, fit, scores_from(plan, fit)),
        }
        return Response(preview)


class ReleaseSerializer(serializers.ModelSerializer[Release]):
    cuts = CutSerializer(many=True)
    summary = ReleaseSummarySerializer()
    released_by = serializers.CharField(source="released_by.username")
    superseded = serializers.BooleanField()

    class Meta:
        model = Release
        fields = (
            *("number", "fit", "released_at", "released_by", "note", "superseded"),
            *("cuts", "lowest_grade", "summary"),
        )


class ReleaseRequestSerializer(serializers.Serializer[Any]):
    fit = serializers.IntegerField(
        source="fit_id", help_text="From the preview, so that you release what you looked at."
    )
    grading = serializers.CharField(
        default="", allow_blank=True, help_text="From the preview: a 409 if the cut scores have changed since."
    )
    note = serializers.CharField(default="", allow_blank=True, max_length=NOTE_LENGTH)


class ReleaseFilter(django_filters.FilterSet):  # type: ignore[misc]
    since = django_filters.NumberFilter("number", "gt", label="Only releases whose `number` is above this.")


class ReleaseView(generics.GenericAPIView[Release]):
    per_assessment = True
    serializer_class = ReleaseSerializer
    queryset = Release.objects.none()

    def get_queryset(self) -> QuerySet[Release]:
        releases = assessment_of(self).releases.select_related("released_by")
        return releases.annotate(superseded=Exists(releases.filter(number__gt=OuterRef("number"))))


class ReleaseDetail(ReleaseView, generics.RetrieveAPIView[Release]):
    """One release, without its scores."""

    scopes = {"GET": [Scope.RESULTS, Scope.RELEASE]}
    lookup_field = "number"


class ReleaseList(ReleaseView, generics.ListAPIView[Release]):
    """Every release, oldest first. Each supersedes the one before."""

    scopes = {"GET": [Scope.RESULTS, Scope.RELEASE], "POST": [Scope.RELEASE]}
    filterset_class = ReleaseFilter

    @extend_schema(request=ReleaseRequestSerializer, responses=dict.fromkeys((200, 201), ReleaseSerializer))
    def post(self, request: Request, slug: str) -> Response:
        """Release scores, for good. It is a 409 unless the fit is full, has converged and saw every current rating.

        Asking again, with the same fit and cut scores, answers 200 with the same release.
        """
        assessment = assessment_of(self)
        given = ReleaseRequestSerializer(data=request.data)
        given.is_valid(raise_exception=True)
        release, created = release_scores(assessment=assessment, user=token_of(request).user, **given.validated_data)
        return Response(ReleaseSerializer(self.get_queryset().get(pk=release.pk)).data, 201 if created else 200)


class ScoreSerializer(serializers.ModelSerializer[ReleasedScore]):
    examinee = serializers.CharField(source="code")
    release = serializers.IntegerField(source="number")

    class Meta:
        model = ReleasedScore
        fields = ("id", "release", "examinee", *COLUMNS)


class ScoreFilter(django_filters.FilterSet):  # type: ignore[misc]
    release = django_filters.NumberFilter("release__number", label="Its number. The latest unless given.")
    examinee = django_filters.CharFilter("examinee__code")
    grade = django_filters.CharFilter()


class ScoreList(generics.ListAPIView[ReleasedScore]):
    """Released scores, a row for each examinee's attempt. Empty until the first release."""

    scopes = {"GET": [Scope.RESULTS]}
    per_assessment = True
    serializer_class = ScoreSerializer
    filterset_class = ScoreFilter
    queryset = ReleasedScore.objects.none()

    def get_queryset(self) -> QuerySet[ReleasedScore]:
        assessment = assessment_of(self)
        scores = ReleasedScore.objects.annotate(code=F("examinee__code"), number=F("release__number"))
        if self.request.query_params.get("release", "").strip():
            return scores.filter(release__assessment=assessment)
        return scores.filter(release=latest_release(assessment))


class ScoreRatings(generics.ListAPIView[Rating]):
    """The ratings that a released score came from, whatever has been added or corrected since."""

    scopes = {"GET": [Scope.RESULTS]}
    per_assessment = True
    serializer_class = RatingSerializer
    queryset = Rating.objects.none()

    def get_queryset(self) -> QuerySet[Rating]:
        scores = ReleasedScore.objects.filter(release__assessment=assessment_of(self)).select_related("release__fit")
        score = generics.get_object_or_404(scores, pk=self.kwargs["score_id"])
        return ratings_behind(score.release, score.examinee_id, score.attempt)
