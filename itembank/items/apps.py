from django.apps import AppConfig


class ItemsConfig(AppConfig):
    name = "itembank.items"
    verbose_name = "Item bank"
