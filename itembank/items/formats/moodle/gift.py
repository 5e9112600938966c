"""GIFT, Moodle's text format."""

import re
from collections.abc import Callable, Iterator, Sequence

from itembank.errors import InputError
from itembank.items.formats.html.markup import without_control_characters
from itembank.items.formats.item import ItemData
from itembank.items.formats.moodle import common
from itembank.items.formats.problems import UnsupportedItemError
from itembank.items.formats.reading import FEEDBACK, Entry, Reading, choice_type, number, numbered_lines
from itembank.items.types import Essay, ItemType, MultipleResponse, SingleChoice, TrueFalse

# While a question is split up, each escaped character hides behind a control character.
_ESCAPES = dict(zip("\\~=#{}:n", "\x01\x02\x03\x04\x05\x06\x07\x08", strict=True))
_REVEAL = str.maketrans({hidden: each.replace("n", "\n") for each, hidden in _ESCAPES.items()})
_FORMAT = re.compile(r"\[(html|moodle|plain|markdown)\]")
_WEIGHT = re.compile(r"%(-?\d+(?:[.,]\d+)?)%")
_LABEL = re.compile(r"\[(id|tag):((?:\\[\]\\]|[^\]]){1,500})\]")
_TRUTH = {"T": 0, "TRUE": 0, "F": 1, "FALSE": 1}


def read(text: str, reading: Reading) -> None:
    subject: list[str] = []
    for line_number, comments, lines in reading.counted(_blocks(text)):
        if lines[0].startswith("$CATEGORY:"):
            subject = common.read_category(lines.pop(0).removeprefix("$CATEGORY:").strip())
        if lines:
            question = re.sub(r"\\([\\~=#{}:n])", lambda m: _ESCAPES[m[1]], "\n".join(lines))
            title = ""
            if question.startswith("::") and "::" in question[2:]:
                title, _, question = question[2:].partition("::")
            title = _reveal(title)
            place = f"line {line_number}" + (f" ({title[:60]})" if title else "")
            with reading.entry(place) as entry:
                _read_question(entry, question.strip(), title, comments, subject)


def _blocks(text: str) -> Iterator[tuple[int, str, list[str]]]:
    """Each run of lines between blank lines: where it starts, its comments, and the rest."""
    start = 0
    comments: list[str] = []
    lines: list[str] = []
    for line_number, raw in numbered_lines(text):
        line = without_control_characters(raw).strip()
        if line.startswith("//"):
            comments.append(line)
        elif line:
            start = start if lines else line_number
            lines.append(line)
        else:
            if lines:
                yield start, " ".join(comments), lines
            comments, lines = [], []


def _read_question(entry: Entry, question: str, title: str, comments: str, subject: list[str]) -> None:
    before, answers, after = _split_braces(question)
    if "#" in answers:
        entry.note(FEEDBACK)
    answers = answers.partition("####")[0].strip()
    if re.fullmatch(r'[";\s]+', after):
        entry.note(f"The stray {after.strip()} after the answers is ignored.")
        after = ""
    text_format, text = _split_format(f"{before}_____{after}" if after else before, "moodle")

    item_type: ItemType = Essay()
    options, key = [], []
    if (truth := answers.partition("#")[0].strip().upper()) in _TRUTH:
        item_type, options, key = TrueFalse(), list(TrueFalse.usual_options), [_TRUTH[truth]]
    elif answers.startswith("#"):
        raise UnsupportedItemError("Its type is numerical.")
    elif "~" in answers:
        item_type, options, key = _read_options(entry, answers, text_format)
    elif answers:
        raise UnsupportedItemError(f"Its type is {'matching' if '->' in answers else 'short answer'}.")

    passage, stem = common.read_question(entry, text, text_format)
    labels = [(kind, re.sub(r"\\([\]\\])", r"\1", value)) for kind, value in _LABEL.findall(comments)]
    entry.add(
        item_type=item_type,
        item_id=dict(labels).get("id", ""),
        title=title,
        stem=stem,
        options=options,
        key=key,
        passage=passage,
        subject=subject,
        tags=[value for kind, value in labels if kind == "tag"],
    )


def _split_braces(question: str) -> tuple[str, str, str]:
    before, opening, rest = question.partition("{")
    answers, closing, after = rest.partition("}")
    if not opening and "}" not in before:
        raise UnsupportedItemError("It is a description, with no answers in braces.")
    if not closing or "}" in before or "{" in answers:
        raise InputError(
            "The braces around the answers do not match. A question may hold no blank line, "
            "and a brace in its text is written \\{ or \\}."
        )
    if "{" in after:
        raise InputError(
            "There are two sets of braces. Put a blank line between questions, "
            "and write a brace in the text as \\{ or \\}."
        )
    return before, answers, after


def _read_options(entry: Entry, answers: str, text_format: str) -> tuple[ItemType, list[str], list[int]]:
    if answers[0] not in "~=":
        raise InputError("Each option must start with ~ or =.")
    options, weights = [], []
    for mark, answer in re.findall(r"([~=])([^~=]*)", answers):
        text = answer.partition("#")[0].strip()
        if weight := _WEIGHT.match(text):
            text = text[weight.end() :]
        weights.append(number(weight[1], "weight") if weight else 100 * (mark == "="))
        own_format, text = _split_format(text, text_format)
        options.append(common.read_text(entry, text, own_format))
    multiple = "=" not in answers and any(weights)
    return choice_type(options, multiple=multiple), options, entry.key_from_weights(weights, multiple=multiple)


def _split_format(text: str, default: str) -> tuple[str, str]:
    text = text.strip()
    if match := _FORMAT.match(text):
        return match[1], _reveal(text[match.end() :])
    return default, _reveal(text)


def _reveal(text: str) -> str:
    return text.translate(_REVEAL).strip()


def write(items: Sequence[ItemData]) -> bytes:
    blocks = []
    subject: tuple[str, ...] = ()
    for item in items:
        if item.subject != subject:
            subject = item.subject
            blocks.append(f"$CATEGORY: {_one_line(common.category_path(subject))}")
        labels = " ".join([_label("id", item.id), *(_label("tag", tag) for tag in item.tags)])
        title = f"::{_escape(item.title)}::" if item.title else ""
        question = _escape(common.question_html(item))
        blocks.append(f"// {labels}\n{title}[html]{question}{{{TYPES[item.type](item)}}}")
    return ("\n\n".join(blocks) + "\n").encode()


def _choice_answers(item: ItemData) -> str:
    if common.is_plain_true_false(item):
        return item.options[item.key[0]].upper()
    if item.type.several_keys:
        marks = [f"~%{percentage}%" for percentage in common.percentages(item)]
    else:
        marks = ["=" if position in item.key else "~" for position in range(len(item.options))]
    lines = (
        f"  {mark}{'[html]' if option.startswith(('%', '[')) else ''}{_escape(option)}\n"
        for mark, option in zip(marks, item.options, strict=True)
    )
    return "\n" + "".join(lines)


# What stands between the braces.
TYPES: dict[ItemType, Callable[[ItemData], str]] = {
    **dict.fromkeys((SingleChoice(), MultipleResponse(), TrueFalse()), _choice_answers),
    Essay(): lambda _: "",
}


def _label(kind: str, value: str) -> str:
    escaped = re.sub(r"[\]\\]", r"\\\g<0>", _one_line(value))
    return f"[{kind}:{escaped}]"


def _one_line(text: str) -> str:
    return re.sub(r"[\r\n]", " ", text)


def _escape(text: str) -> str:
    return re.sub(r"\r\n?|\n", r"\\n", re.sub(r"[\\~=#{}:]", r"\\\g<0>", text))
