from typing import Self

from django.conf import settings
from django.db import models
from django.db.models import Q

from itembank.changes.models import Kind
from itembank.changes.triggers import feed
from raters.models.assessments import Assessment
from raters.models.ratings import Rater

NOTE_LENGTH = 500


class AlertQuerySet(models.QuerySet["Alert"]):
    def standing(self) -> Self:
        """Those that the newest quick fit still bears out."""
        return self.filter(cleared_at=None)

    def waiting(self) -> Self:
        return self.standing().filter(acknowledged_at=None)


class Alert(models.Model):
    """One finding, kept up to date by each quick fit until a fit no longer makes it."""

    assessment = models.ForeignKey(Assessment, on_delete=models.CASCADE, related_name="alerts")
    rater = models.ForeignKey(
        Rater, null=True, on_delete=models.PROTECT, related_name="alerts", help_text="Empty for the whole panel."
    )
    kind = models.CharField(max_length=20)
    direction = models.CharField(max_length=20)
    size = models.FloatField()
    points = models.FloatField()
    ratings = models.PositiveIntegerField()
    message = models.TextField()
    since = models.DateTimeField(null=True)
    since_slot = models.PositiveIntegerField()
    raised_at = models.DateTimeField(auto_now_add=True)
    cleared_at = models.DateTimeField(null=True)
    emailed_at = models.DateTimeField(null=True)
    acknowledged_at = models.DateTimeField(null=True)
    acknowledged_by = models.ForeignKey(settings.AUTH_USER_MODEL, null=True, on_delete=models.PROTECT)
    note = models.CharField(max_length=NOTE_LENGTH, blank=True)

    objects = AlertQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(
                fields=["assessment", "rater", "kind", "direction"],
                condition=Q(cleared_at=None),
                nulls_distinct=False,
                name="one_standing_alert_a_finding",
            ),
            models.CheckConstraint(
                condition=Q(acknowledged_at=None, acknowledged_by=None)
                | Q(acknowledged_at__isnull=False, acknowledged_by__isnull=False),
                name="acknowledged_by_someone",
            ),
        ]
        triggers = feed(
            Kind.ALERT, "SELECT changed.id, slug FROM changed JOIN raters_assessment AS a ON a.id = assessment_id"
        )

    def __str__(self) -> str:
        return self.message

    @property
    def rater_code(self) -> str:
        return self.rater.code if self.rater else ""
