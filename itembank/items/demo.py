"""The demo's items. They were written for it by a language model, which also judged their intended difficulties."""

import csv
from importlib.resources import files
from string import ascii_lowercase

from itembank.items.bank import store_items
from itembank.items.content import MAX_SCORE, positions
from itembank.items.formats.item import ItemData, ItemType, PassageData
from itembank.items.models import Item, Status
from itembank.items.writing.typesetting import typeset, typeset_option

_FOLDER = files("itembank.items") / "demo_bank"


def _read(name: str) -> str:
    return (_FOLDER / name).read_text(encoding="utf-8")


def _rows() -> list[dict[str, str]]:
    return list(csv.DictReader(_read("items.csv").splitlines()))


def intended_difficulties() -> dict[str, float]:
    """In logits, by item code, for simulating responses. No person has answered these items."""
    return {row["item_id"]: float(row["intended_difficulty"]) for row in _rows() if row["intended_difficulty"]}


def demo_items() -> list[ItemData]:
    passage = PassageData("lighthouse", typeset(_read("lighthouse.md")), "The keeper's notebooks")
    return [
        ItemData(
            id=row["item_id"],
            type=ItemType.ESSAY if (essay := row["type"] == "essay") else ItemType.SINGLE_CHOICE,
            stem=typeset(row["stem"]),
            options=() if essay else tuple(typeset_option(row[f"option_{one}"]) for one in ascii_lowercase[:4]),
            key=positions(row["key"]),
            rubric=typeset(_read("rubric.md")) if essay else "",
            passage=passage if row["passage_id"] else None,
            subject=(row["subject"],),
            tags=tuple(row["tags"].split()),
            fields={MAX_SCORE: "4"} if essay else {},
        )
        for row in _rows()
    ]


def load() -> None:
    items = demo_items()
    if not Item.objects.filter(code=items[0].id).exists():
        store_items(items=items, user=None, status=Status.OPERATIONAL)
