"""Simulated banks in the database."""

from itembank.items.models import ItemVersion, Parameters, Stage, Status
from itembank.items.services.batches import store_items
from itembank.items.services.parameters import store_parameters
from tests.items.samples import make_item, sample
from tests.virtual.banks import STEM

EASY = ("house", "water", "small", "money")
HARD = ("quaint", "fathom", "ledger", "meadow")


def store_texts(items):
    data = [sample(each.id, stem=each.stem, options=each.keys + each.distractors) for each in items]
    store_items(items=data, user=None, status=Status.OPERATIONAL)
    versions = {version.item.code: version for version in ItemVersion.objects.select_related("item")}
    return [versions[each.id] for each in items]


def import_bank(items, parameters):
    versions = store_texts(items)
    rows = zip(versions, parameters.slope, parameters.difficulty, strict=True)
    store_parameters(rows=[Parameters(version=version, stage=Stage.APPROVED, a=a, b=b) for version, a, b in rows])
    return versions


def submit(code="NEW", options=EASY, *, status=Status.SUBMITTED, **changes):
    return make_item(code, status=status, options=options, **{"stem": STEM} | changes).version


def pretest(version, **values):
    store_parameters(rows=[Parameters(version=version, **{"stage": Stage.PRETEST, "a": 1.0, "b": 0.0} | values)])
