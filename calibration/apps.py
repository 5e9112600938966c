from typing import get_args

from django.apps import AppConfig
from django.conf import settings
from django.core.exceptions import ImproperlyConfigured

from itembank.delivery.scoring import Treatment

CHOICES = {
    "ITEMBANK_IRT_MODEL": ("1pl", "2pl", "3pl"),
    "ITEMBANK_OMITTED": get_args(Treatment),
    "ITEMBANK_NOT_REACHED": get_args(Treatment),
}


class CalibrationConfig(AppConfig):
    name = "calibration"

    def ready(self) -> None:
        for name, choices in CHOICES.items():
            if getattr(settings, name) not in choices:
                raise ImproperlyConfigured(f"{name} is one of {', '.join(choices)}.")
