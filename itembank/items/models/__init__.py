from itembank.items.models.history import Action, Event
from itembank.items.models.item import LIVE, Item, SearchEntry, Status
from itembank.items.models.metadata import FieldDefinition, Subject
from itembank.items.models.parameters import Parameters, Stage
from itembank.items.models.stimulus import Media, Passage
from itembank.items.models.version import ItemVersion, VersionStatus

__all__ = [
    "LIVE",
    "Action",
    "Event",
    "FieldDefinition",
    "Item",
    "ItemVersion",
    "Media",
    "Parameters",
    "Passage",
    "SearchEntry",
    "Stage",
    "Status",
    "Subject",
    "VersionStatus",
]
