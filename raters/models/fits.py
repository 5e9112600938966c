from typing import Self

from django.db import models
from django.db.models import Q

from itembank.changes.models import Kind
from itembank.changes.triggers import feed
from itembank.db.tables import Part
from raters.models.assessments import Assessment


class FitQuerySet(models.QuerySet["Fit"]):
    def newest_first(self) -> Self:
        """A full fit comes before a quick one of the same ratings."""
        return self.order_by("-counter", "tier")


class Fit(models.Model):
    """Published estimates from the ratings, and the settings, as they stood at `counter`."""

    class Tier(models.TextChoices):
        QUICK = "quick"
        FULL = "full"

    assessment = models.ForeignKey(Assessment, on_delete=models.CASCADE, related_name="fits", db_index=False)
    counter = models.BigIntegerField()
    tier = models.CharField(max_length=5, choices=Tier)
    model = models.CharField(max_length=30)
    ratings = models.BigIntegerField(help_text="Stored up to its counter, corrected ones included.")
    converged = models.BooleanField(null=True, help_text="Unknown in the quick tier.")
    settings = models.JSONField(help_text="The assessment's scales, slots and anchors at the time.")
    summary = models.JSONField(help_text="As in fit.json: seed, library versions, diagnostics and cautions.")
    published_at = models.DateTimeField(auto_now_add=True)
    kept = models.BooleanField(default=False, help_text="Its tables outlast later fits.")

    objects = FitQuerySet.as_manager()

    class Meta:
        constraints = [
            models.UniqueConstraint(fields=["assessment", "counter", "tier"], name="one_fit_a_counter_and_tier"),
            models.CheckConstraint(
                condition=Q(tier="quick", converged__isnull=True) | Q(tier="full", converged__isnull=False),
                name="full_fits_are_diagnosed",
            ),
        ]
        triggers = feed(
            Kind.ESTIMATES,
            "SELECT slug, slug FROM changed JOIN raters_assessment AS a ON a.id = assessment_id",
            updates=False,
        )

    def __str__(self) -> str:
        return f"{self.tier.capitalize()} fit {self.pk}"


class TablePart(Part):
    fit = models.ForeignKey(Fit, on_delete=models.CASCADE, related_name="parts", db_index=False)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["fit", "table", "last_key"], name="one_part_a_key")]


class ModelComparison(models.Model):
    assessment = models.ForeignKey(Assessment, on_delete=models.CASCADE, related_name="comparisons", db_index=False)
    counter = models.BigIntegerField()
    ratings = models.BigIntegerField()
    ranking = models.JSONField(help_text="The rows of models.csv.")
    published_at = models.DateTimeField(auto_now_add=True)

    class Meta:
        constraints = [models.UniqueConstraint(fields=["assessment", "counter"], name="one_comparison_a_counter")]

    def __str__(self) -> str:
        return f"Comparison of {self.ratings:,} ratings"
