"""Free text, scored by raters."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

from itembank.items.types.base import Finding, ItemType

if TYPE_CHECKING:
    from itembank.items.formats.item import ItemData


class Essay(ItemType):
    code, label, template = "essay", "Essay", "items/types/_essay.html"
    is_rated = has_top_score = True

    def check(self, item: "ItemData") -> Iterator[Finding]:
        if not item.rubric:
            yield Finding("no_rubric", "The essay has no rubric, so raters will have nothing to score it by.")
