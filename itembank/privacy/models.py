import pgtrigger
from django.conf import settings
from django.db import models
from django.db.models.functions import Now

from itembank.counts import counted
from itembank.delivery.models import Examinee


class Erasure(models.Model):
    """That an examinee was made anonymous, when and by whom. It keeps nothing of who they were."""

    examinee = models.OneToOneField(Examinee, models.PROTECT, primary_key=True)
    scripts = models.PositiveIntegerField()
    erased_by = models.ForeignKey(settings.AUTH_USER_MODEL, models.PROTECT, null=True, related_name="+")
    erased_at = models.DateTimeField(db_default=Now())

    class Meta:
        triggers = [pgtrigger.Protect(name="never_changed", operation=pgtrigger.Update | pgtrigger.Delete)]

    def __str__(self) -> str:
        return str(self.examinee)

    def report(self) -> str:
        scripts = counted(self.scripts, "script")
        return f"Erased the examinee's identity and {scripts}. Their ratings and responses are now anonymous."
