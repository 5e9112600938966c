"""The subjects and further fields by which a programme classifies its items."""

from typing import Any

from django.core.exceptions import ValidationError
from django.db import models, transaction

from itembank.items.formats.item import SEPARATOR


class Subject(models.Model):
    name = models.CharField(max_length=200)
    parent = models.ForeignKey("self", models.PROTECT, null=True, blank=True, related_name="children")
    path = models.TextField(unique=True, editable=False)  # "Mathematics / Algebra"

    class Meta:
        ordering = ["path"]

    def __str__(self) -> str:
        return self.path

    @transaction.atomic
    def save(self, *args: Any, **kwargs: Any) -> None:
        self.path = self._own_path()
        super().save(*args, **kwargs)
        for child in self.children.all():
            child.save()

    @property
    def names(self) -> tuple[str, ...]:
        return tuple(self.path.split(SEPARATOR))

    def subtree(self) -> models.QuerySet["Subject"]:
        """This subject and all below it."""
        return Subject.objects.filter(models.Q(pk=self.pk) | models.Q(path__startswith=self.path + SEPARATOR))

    def clean(self) -> None:
        if SEPARATOR in self.name:
            raise ValidationError({"name": "Give one level only, and choose the level above as the parent."})
        if self.pk and self.parent in self.subtree():
            raise ValidationError({"parent": "A subject cannot be placed below itself."})
        if Subject.objects.filter(path=self._own_path()).exclude(pk=self.pk).exists():
            raise ValidationError({"name": "This subject already exists."})

    def _own_path(self) -> str:
        return f"{self.parent.path}{SEPARATOR}{self.name}" if self.parent else self.name


class FieldDefinition(models.Model):
    """A field that the programme adds to every item. Its values are in `Item.fields`."""

    class Kind(models.TextChoices):
        TEXT = "text"
        NUMBER = "number"
        CHOICE = "choice"

    name = models.CharField(max_length=100, unique=True, help_text="Also the column's name in spreadsheets.")
    kind = models.CharField(max_length=10, choices=Kind, default=Kind.TEXT)
    choices = models.TextField(blank=True, help_text="For a choice field: one on each line.")
    required = models.BooleanField(default=False, help_text="An item cannot be submitted without it.")
    help_text = models.CharField(max_length=300, blank=True)

    class Meta:
        ordering = ["pk"]
        verbose_name = "item field"
        constraints = [
            models.CheckConstraint(
                name="choice_field_has_choices",
                condition=~models.Q(kind="choice", choices=""),
                violation_error_message="A choice field needs its choices.",
            )
        ]

    def __str__(self) -> str:
        return self.name

    @property
    def choice_list(self) -> list[str]:
        return [line.strip() for line in self.choices.splitlines() if line.strip()]
