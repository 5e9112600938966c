"""Aiken: a stem, lettered options and an ANSWER line, all plain text."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from string import ascii_uppercase

from itembank.errors import InputError
from itembank.items.formats.html.markup import as_typed, from_text
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.item import ItemData
from itembank.items.formats.problems import UnsupportedItemError
from itembank.items.formats.reading import Reading, numbered_lines
from itembank.items.types import SingleChoice, TrueFalse

TYPES = (SingleChoice(), TrueFalse())
ANSWER = re.compile(r"^[ \t]*ANSWER[ \t]*[:：](.*)$", re.IGNORECASE | re.MULTILINE)
_OPTION = re.compile(r"([A-Za-zＡ-Ｚ])(?:[.)](?:\s+|$)|[)）．])(.*)")


@dataclass
class _Question:
    line: int
    stem: list[str]
    options: list[tuple[str, str]] = field(default_factory=list)
    answer: str = ""


def read(text: str, reading: Reading) -> None:
    for question in reading.counted(_questions(text)):
        with reading.entry(f"line {question.line}") as entry:
            letters = [_letters(letter) for letter, _ in question.options]
            if letters != list(ascii_uppercase[: len(letters)]):
                raise InputError(f"The options are lettered {', '.join(letters[:30])}, not from A on.")
            key = re.findall(r"[^\s,;|.)]+", _letters(question.answer))
            if not set(key) <= set(letters):
                raise InputError(f"The answer {question.answer} is not the letter of an option.")
            entry.add(
                item_type=SingleChoice(),
                stem=from_text("\n".join(question.stem)),
                options=[from_text(option) for _, option in question.options],
                key=map(letters.index, key),
            )


def _questions(text: str) -> Iterator[_Question]:
    question = None
    for line_number, raw in numbered_lines(text):
        if not (line := raw.strip()):
            continue
        if question is None:
            question = _Question(line_number, [line])
        elif answer := ANSWER.match(line):
            question.answer = answer[1].strip()
            yield question
            question = None
        elif (option := _OPTION.match(line)) and (question.options or _letters(option[1]) == "A"):
            question.options.append((option[1], option[2]))
        elif question.options:
            yield question
            question = _Question(line_number, [line])
        else:
            question.stem.append(line)
    if question:
        yield question


def _letters(text: str) -> str:
    return unicodedata.normalize("NFKC", text).upper()


def check(item: ItemData) -> None:
    if not all(_line(text) for text in (item.stem, *item.options)):
        raise UnsupportedItemError("Aiken needs words in the stem and in every option.")


def write(items: Sequence[ItemData]) -> bytes:
    lines = []
    for item in items:
        lines.append(_line(item.stem))
        lines += [f"{ascii_uppercase[at]}. {_line(text)}" for at, text in enumerate(item.options)]
        lines += [f"ANSWER: {item.key_letters}", ""]
    return "\n".join(lines).encode()


def _line(markup: str) -> str:
    return (as_typed(markup) or plain_text(markup)).replace("\n", " ")
