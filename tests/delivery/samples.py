from itembank.delivery.services.imports import import_responses
from itembank.items.models import ItemVersion, Status
from itembank.items.services.batches import store_items
from itembank.tables import Source
from tests.items.samples import sample


def make_bank(codes, status=Status.OPERATIONAL):
    """Three options each, keyed A. Returns the versions by code."""
    store_items(items=[sample(code, stem=f"Which is bird {code}?") for code in codes], user=None, status=status)
    return {version.item.code: version for version in ItemVersion.objects.filter(item__code__in=codes)}


def upload(text, name="responses.csv", **options):
    return import_responses(source=Source(name, text.encode()), user=None, **options)
