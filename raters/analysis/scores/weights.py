"""How criteria make a task's score, and tasks an examinee's."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any, Self

from itembank.errors import InputError
from raters.analysis.rating_set import Item

LARGEST_WEIGHT = 1000


@dataclass(frozen=True)
class Weighting:
    """A key of `weights` names a task, a criterion of every task, or one task's criterion. Anything else weighs 1."""

    weights: Mapping[Item, float] = field(default_factory=dict)
    total: bool = False  # a weighted sum, instead of a weighted mean

    def __post_init__(self) -> None:
        if Item("", "") in self.weights:
            raise InputError("Each weight names a task, a criterion or both.", field="weights")
        if not all(0 <= weight <= LARGEST_WEIGHT for weight in self.weights.values()):
            raise InputError(f"A weight is from 0 to {LARGEST_WEIGHT:,}.", field="weights")

    @classmethod
    def of(cls, settings: Mapping[str, Any]) -> Self:
        """From an assessment's fields, or the copy of them that a fit keeps."""
        rows = settings["weights"]
        weights = {Item(row["task"], row["criterion"]): row["weight"] for row in rows}
        if len(weights) < len(rows):
            raise InputError("Something is given two weights.", field="weights")
        return cls(weights, settings["total"])

    def of_task(self, task: str) -> float:
        return self.weights.get(Item(task, ""), 1.0)

    def of_criterion(self, item: Item) -> float:
        """Within its task."""
        return self.weights.get(item, self.weights.get(Item("", item.criterion), 1.0)) if item.criterion else 1.0

    def weight(self, key: Item) -> float:
        return self.of_criterion(key) if key.criterion else self.of_task(key.task)

    def range_settings(self) -> dict[str, Any]:
        """As JSON: whatever in it changes the range of scores, and so what a cut score means. A mean has nothing."""
        weights = sorted([*key, weight] for key, weight in self.weights.items() if weight != 1)
        return {"total": True, "weights": weights} if self.total else {}

    def unused(self, items: Collection[Item]) -> list[Item]:
        return [key for key in self.weights if key not in _keys(items)]


def _keys(items: Collection[Item]) -> set[Item]:
    keys = {key for item in items for key in (item, Item(item.task, ""), Item("", item.criterion))}
    return keys - {Item("", "")}


def parse_weights(texts: Iterable[str], items: Collection[Item]) -> dict[Item, float]:
    """Each is written `style=2`, `letter=0.5` or `letter/style=2`."""
    names = [("/".join(filter(None, key)), key) for key in sorted(_keys(items))]
    weights = {}
    for text in texts:
        name, _, number = (part.strip() for part in text.rpartition("="))
        found = [key for known, key in names if known == name]
        if len(found) != 1:
            known = ", ".join(dict.fromkeys(known for known, _ in names[:20])) or "none"
            raise InputError(f"“{text}” must name one task or criterion, as in style=2. The ratings have: {known}.")
        try:
            weights[found[0]] = float(number)
        except ValueError:
            raise InputError(f"The weight in “{text}” is not a number.") from None
    return weights
