"""The demo's items. They were written for it by a language model, which also judged their intended difficulties."""

import csv
from importlib.resources import files

from itembank.accounts.demo import demo_user
from itembank.accounts.roles import Role
from itembank.items.formats.item import ItemData, PassageData
from itembank.items.formats.notation.typesetting import typeset, typeset_option
from itembank.items.models import Action, Item, Status
from itembank.items.selectors.content import positions
from itembank.items.services.batches import store_items
from itembank.items.services.review import take_step
from itembank.items.types import Essay, SingleChoice
from itembank.items.types.base import MAX_SCORE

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
            type=(kind := Essay() if row["type"] == Essay.code else SingleChoice()),
            stem=typeset(row["stem"]),
            options=tuple(typeset_option(text) for one in "abcd" if (text := row[f"option_{one}"])),
            key=positions(row["key"]),
            rubric=typeset(_read("rubric.md")) if kind.is_rated else "",
            passage=passage if row["passage_id"] else None,
            subject=(row["subject"],),
            tags=tuple(row["tags"].split()),
            fields={MAX_SCORE: "4"} if kind.has_top_score else {},
        )
        for row in _rows()
    ]


def _in_progress() -> list[ItemData]:
    def item(code: str, subject: str, stem: str, *options: str) -> ItemData:
        typed = tuple(map(typeset_option, options))
        return ItemData(id=code, type=SingleChoice(), stem=typeset(stem), options=typed, key=(1,), subject=(subject,))

    return [
        item("NEW-001", "Mathematics / Algebra", r"If $\frac{x}{4} + 3 = 5$, what is $x$?", "2", "8", "17", "32"),
        item(
            "NEW-002",
            "Japanese",
            "「{容易|ようい}」に{最|もっと}も近い意味の語はどれか。",
            "複雑",
            "簡単",
            "準備",
            "安全",
        ),
        item("NEW-003", "Science / Biology", "Why do leaves look green?", "Sap", "They reflect green light", "Cold"),
    ]


def load() -> None:
    """The bank in use, two items that wait for review, and one that has been sent back."""
    author, reviewer = demo_user(Role.AUTHOR), demo_user(Role.REVIEWER)
    created = store_items(items=demo_items(), user=None, status=Status.OPERATIONAL).created
    Item.objects.filter(code__in=created).update(author=author)
    store_items(items=_in_progress(), user=author, status=Status.SUBMITTED)
    comment = "A sample review: the key is the only full sentence. Please make the distractors match it."
    take_step(item=Item.objects.get(code="NEW-003"), action=Action.CHANGES_REQUESTED, user=reviewer, comment=comment)
