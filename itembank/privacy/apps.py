from django.apps import AppConfig
from django.utils.module_loading import autodiscover_modules


class PrivacyConfig(AppConfig):
    name = "itembank.privacy"

    def ready(self) -> None:
        autodiscover_modules("erasers")
