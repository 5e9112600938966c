"""Tokenising an item, and truncating it to a model's context window."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

from calibration.virtual.items import ItemText

LONGEST_WINDOW = 256
# No window holds more, and tokenising a book to keep a page of it would be slow.
LONGEST_TEXT = 16 * LONGEST_WINDOW


def window(tokenizer: Any) -> int:
    return int(min(tokenizer.model_max_length, LONGEST_WINDOW))


def tokens(tokenizer: Any, text: str) -> list[int]:
    # An author who types "[COR]" or "[SEP]" has typed text.
    return list(tokenizer.encode(text[:LONGEST_TEXT], add_special_tokens=False, split_special_tokens=True))


def truncate_to_window(
    tokenizer: Any, item: ItemText, options: list[list[int]], reserved: int
) -> tuple[list[int], list[list[int]]]:
    """The passage and stem as tokens, and the options, leaving `reserved` positions free.

    What does not fit is cut from the passage's end first, then from the stem's beginning.
    Options are cut only where they need more than the stem leaves and more than half of the window.
    """
    room = window(tokenizer) - reserved
    stem = tokens(tokenizer, item.stem[-LONGEST_TEXT:])
    for_options = max(room // 2, room - len(stem))
    if sum(map(len, options)) > for_options:
        options = [option[: for_options // len(options)] for option in options]
    room -= sum(map(len, options))
    stem = stem[max(len(stem) - room, 0) :]
    return tokens(tokenizer, item.passage)[: room - len(stem)] + stem, options


@dataclass(frozen=True)
class TokenizedItem:
    """An item as tokens, and the positions of its parts among them. Each part has at least one."""

    sequence: list[int]
    stem: list[int]
    keys: list[int]
    distractors: list[int]
    first_tokens: list[int]  # the first token of each option


def tokenize_item(
    tokenizer: Any,
    item: ItemText,
    *,
    opening: Sequence[int] = (),
    heading: Sequence[int] = (),
    bullet: Sequence[int],
    closing: Sequence[int],
) -> TokenizedItem:
    """`opening stem heading bullet option bullet option ... closing`, with nothing to tell the key."""
    texts = [tokens(tokenizer, option) for option in item.options]
    reserved = len(opening) + len(heading) + len(closing)
    stem, options = truncate_to_window(tokenizer, item, [[*bullet, *text] for text in texts], reserved)
    sequence = [*opening, *stem, *heading]
    keys: list[int] = []
    distractors: list[int] = []
    for text, option in zip(item.options, options, strict=True):
        positions = range(len(sequence), len(sequence) + len(option))[len(bullet) :] or [len(sequence)]
        (keys if text in item.keys else distractors).extend(positions)
        sequence += option
    return TokenizedItem(
        sequence=[*sequence, *closing],
        stem=list(range(len(opening), len(opening) + len(stem))) or [0],
        keys=keys,
        distractors=distractors or [0],
        first_tokens=[text[0] if text else tokenizer.pad_token_id for text in texts],
    )
