"""Fitting an item into a model's window."""

from typing import Any

from calibration.virtual.questions import Question

LONGEST_WINDOW = 256
# No window holds more, and tokenising a book to keep a page of it would be slow.
LONGEST_TEXT = 16 * LONGEST_WINDOW


def window(tokenizer: Any) -> int:
    return int(min(tokenizer.model_max_length, LONGEST_WINDOW))


def tokens(tokenizer: Any, text: str) -> list[int]:
    # An author who types "[COR]" or "[SEP]" has typed text.
    return list(tokenizer.encode(text[:LONGEST_TEXT], add_special_tokens=False, split_special_tokens=True))


def fit_window(
    tokenizer: Any, question: Question, options: list[list[int]], reserved: int
) -> tuple[list[int], list[list[int]]]:
    """The passage and stem as tokens, and the options, leaving `reserved` places free.

    What does not fit is cut from the passage's end first, then from the stem's beginning.
    Options are cut only where they need more than the stem leaves and more than half of the window.
    """
    room = window(tokenizer) - reserved
    stem = tokens(tokenizer, question.stem[-LONGEST_TEXT:])
    for_options = max(room // 2, room - len(stem))
    if sum(map(len, options)) > for_options:
        options = [option[: for_options // len(options)] for option in options]
    room -= sum(map(len, options))
    stem = stem[max(len(stem) - room, 0) :]
    return tokens(tokenizer, question.passage)[: room - len(stem)] + stem, options
