import django_filters
from django.db.models import QuerySet
from django.urls import path
from rest_framework import generics, serializers

from itembank.accounts.scopes import Scope
from itembank.jobs.models import Job, State


class JobSerializer(serializers.ModelSerializer[Job]):
    state = serializers.ChoiceField(State.choices)

    class Meta:
        model = Job
        fields = ("kind", "key", "state", "requested", "completed", "progress", "error", "finished_at", "seconds")


class JobFilter(django_filters.FilterSet):  # type: ignore[misc]
    kind = django_filters.CharFilter()
    key = django_filters.CharFilter()
    state = django_filters.ChoiceFilter(choices=State.choices)


class JobList(generics.ListAPIView[Job]):
    """Background work, a row for each subject. A job is done when `completed` has caught up with `requested`."""

    scopes = {"GET": [Scope.JOBS]}
    serializer_class = JobSerializer
    filterset_class = JobFilter

    def get_queryset(self) -> QuerySet[Job]:
        return Job.objects.with_state()


urlpatterns = [path("jobs/", JobList.as_view(), name="jobs")]
