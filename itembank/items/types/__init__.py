"""Item types. Each is one class, and other code asks it what it needs to know. Nothing here imports Django."""

from itembank.items.types.base import ItemType
from itembank.items.types.choice import Choice, MultipleResponse, SingleChoice, TrueFalse
from itembank.items.types.essay import Essay

__all__ = ["Choice", "Essay", "ItemType", "MultipleResponse", "SingleChoice", "TrueFalse"]

TYPES = {each.code: each for each in (SingleChoice(), MultipleResponse(), TrueFalse(), Essay())}
TYPE_LABELS = {code: each.label for code, each in TYPES.items()}

# Codes, for queries.
KEYED_TYPES = [code for code, each in TYPES.items() if each.is_keyed]
RATED_TYPES = [code for code, each in TYPES.items() if each.is_rated]
TYPES_WITH_OPTIONS = [code for code, each in TYPES.items() if each.has_options]
