from django.db import models

from itembank import limits


class Examinee(models.Model):
    code = models.CharField(max_length=limits.ID_LENGTH, unique=True)
    group = models.CharField(max_length=limits.ID_LENGTH, blank=True, db_default="")

    def __str__(self) -> str:
        return self.code
