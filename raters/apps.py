from django.apps import AppConfig


class RatersConfig(AppConfig):
    name = "raters"

    def ready(self) -> None:
        from itembank.accounts.services import limiting_token
        from raters.selectors.tokens import require_assessment

        limiting_token.connect(require_assessment)
