from django.db import models
from django.db.models.functions import Now


class SentForm(models.Model):
    """A form that has been acted on, known only by a hash of what it held."""

    digest = models.CharField(max_length=64, primary_key=True)
    next_url = models.TextField()
    sent_at = models.DateTimeField(db_default=Now(), db_index=True)

    def __str__(self) -> str:
        return self.next_url
