"""Faults that an item writer should hear of before a reviewer does."""

import re
import unicodedata
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass
from string import ascii_uppercase

from itembank.items.formats.item import ItemData, ItemType
from itembank.items.formats.plain import plain_text

# A test-wise examinee picks the option that stands out by its length.
_LONG_KEY_RATIO = 1.5
_LONG_KEY_EXTRA_WIDTH = 12
_NEGATIVE = re.compile(
    r"\b(?:not|never|except|cannot|incorrect|false|\w+n['’]t)\b|(?<!at )\bleast\b"
    r"|ない(?:もの|の[はを])|誤って|誤り|不適切|不適当|以外",
    re.IGNORECASE,
)
_SENTENCE_END = re.compile(r"(?<=[.?!])\s+|(?<=[。？！])|\n")
_IMAGE = re.compile(r'<img(?: \w+="[^"]*")*>')
_ALT_TEXT = re.compile(r' alt="\s*[^"\s]')


@dataclass(frozen=True, slots=True)
class Finding:
    code: str
    message: str
    blocks: bool = False  # the item cannot be submitted until it is mended


def check_item(item: ItemData) -> list[Finding]:
    findings = list(_check_texts(item))
    if item.type != ItemType.ESSAY:
        findings += [*_check_options(item), *_check_key(item), *_check_negative(item)]
    return sorted(findings, key=lambda finding: not finding.blocks)


def _check_texts(item: ItemData) -> Iterator[Finding]:
    if not item.stem:
        yield Finding("no_stem", "The question is empty.", blocks=True)
    if item.passage and not item.passage.text:
        yield Finding("no_passage_text", f"The passage {item.passage.id} has no text.", blocks=True)
    if item.type == ItemType.ESSAY and not item.rubric:
        yield Finding("no_rubric", "The essay has no rubric, so raters will have nothing to score it by.")
    if any(not _ALT_TEXT.search(image) for text in item.texts for image in _IMAGE.findall(text)):
        message = "An image has no alt text. Describe it between the square brackets of ![ ]( )."
        yield Finding("no_alt_text", message, blocks=True)


def _check_options(item: ItemData) -> Iterator[Finding]:
    if len(item.options) < 2:
        yield Finding("few_options", "The item needs at least two options.", blocks=True)
    if item.type == ItemType.TRUE_FALSE and len(item.options) > 2:
        yield Finding("many_options", "A true-or-false item has exactly two options.", blocks=True)
    # Case and markup count: "Co" is not "CO", and options may differ only in what is underlined.
    letters = defaultdict(list)
    for letter, option in zip(ascii_uppercase, item.options, strict=False):
        letters[" ".join(option.split())].append(letter)
    for option, same in letters.items():
        if not option:
            yield Finding("empty_option", f"Option {same[0]} is empty.", blocks=True)
        elif len(same) > 1:
            yield Finding("repeated_options", f"Options {' and '.join(same)} are the same.", blocks=True)


def _check_key(item: ItemData) -> Iterator[Finding]:
    if not item.key:
        yield Finding("no_key", "No option is marked as correct.", blocks=True)
        return
    if len(item.key) > 1 and item.type != ItemType.MULTIPLE_RESPONSE:
        yield Finding("many_keys", "Only a multiple-response item can have several correct options.", blocks=True)
    widths = [_width(plain_text(option)) for option in item.options]
    key = min(widths[position] for position in item.key)
    distractor = max((width for position, width in enumerate(widths) if position not in item.key), default=key)
    if key >= max(_LONG_KEY_RATIO * distractor, distractor + _LONG_KEY_EXTRA_WIDTH):
        yield Finding("long_key", "The correct option is much longer than every distractor, which gives it away.")


def _check_negative(item: ItemData) -> Iterator[Finding]:
    # Only the question itself counts, not the sentences that set the scene.
    sentences = [sentence for sentence in _SENTENCE_END.split(plain_text(item.stem)) if sentence.strip()]
    questions = [sentence for sentence in sentences if sentence.endswith(("?", "？"))] or sentences[-1:]
    question = re.sub(r"(?i)true or false", "", " ".join(questions))
    if negative := _NEGATIVE.search(question):
        message = f"The question is negative (“{negative[0]}”). Ask it positively, or put that word in bold."
        if not re.search(rf"<(strong|b|u)>[^<]*{re.escape(negative[0][:2])}", item.stem):
            yield Finding("negative_stem", message)


def _width(text: str) -> int:
    return sum(2 if unicodedata.east_asian_width(character) in "WF" else 1 for character in text)
