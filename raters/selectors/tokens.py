from itembank.errors import InputError
from raters.models import Assessment


def require_assessment(slug: str, **_: object) -> None:
    """A token for a misspelt slug would reach nothing today, and whatever takes that slug later."""
    if not Assessment.objects.filter(slug=slug).exists():
        raise InputError(f"There is no assessment “{slug}”. Make it first.", field="assessment")
