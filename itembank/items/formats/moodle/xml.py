"""Moodle XML."""

import base64
from collections.abc import Callable, Sequence

from lxml import etree

from itembank.errors import InputError
from itembank.items.formats.html.markup import link_media, media_names, names
from itembank.items.formats.html.trees import Element, add, inner_html, text_at, xml_bytes
from itembank.items.formats.item import ItemData
from itembank.items.formats.moodle import common
from itembank.items.formats.problems import UnsupportedItemError
from itembank.items.formats.reading import (
    FEEDBACK,
    SHUFFLING,
    WEIGHT,
    Entry,
    Reading,
    choice_type,
    decode_base64,
    number,
)
from itembank.items.types import Essay, ItemType, MultipleResponse, SingleChoice, TrueFalse

_FILE_PREFIX = "@@PLUGINFILE@@"
_FEEDBACK_TAGS = names("feedback generalfeedback correctfeedback partiallycorrectfeedback incorrectfeedback hint")


def read(root: Element, reading: Reading) -> None:
    subject: list[str] = []
    for question in reading.counted(root.iterfind("question")):
        if question.get("type") == "category":
            subject = common.read_category(text_at(question, "category/text"))
            continue
        name = _content(question.find("name"))
        place = f"line {question.sourceline}" + (f" ({name[:60]})" if name else "")
        with reading.entry(place) as entry:
            _read_question(entry, question, name, subject)


def _read_question(entry: Entry, question: Element, name: str, subject: list[str]) -> None:
    kind = question.get("type")
    if kind not in ("multichoice", "multichoiceset", "truefalse", "essay"):
        raise UnsupportedItemError(f"Its type is {kind}." if kind else "It has no type.")
    _note_losses(entry, question)
    text = question.find("questiontext")
    text_format = "html" if text is None else text.get("format", "moodle_auto_format")
    _use_files_of(entry, text)
    passage, stem = common.read_question(entry, _content(text), text_format)

    def rich_text(holder: Element | None) -> str:
        _use_files_of(entry, holder)
        own_format = text_format if holder is None else holder.get("format", text_format)
        return common.read_text(entry, _content(holder), own_format)

    answers = [] if kind == "essay" else question.findall("answer")
    weights = [number(answer.get("fraction"), "fraction") for answer in answers]
    options = [rich_text(answer) for answer in answers]
    if kind == "truefalse":
        options, weights = list(TrueFalse.usual_options), _true_false_weights(options, weights)
    multiple = kind == "multichoiceset" or text_at(question, "single").lower() in ("false", "0")
    item_id = text_at(question, "idnumber")
    entry.add(
        item_type=Essay() if kind == "essay" else choice_type(options, multiple=multiple),
        item_id=item_id,
        title="" if name == item_id else name,
        stem=stem,
        options=options,
        key=entry.key_from_weights(weights, multiple=multiple),
        rubric=rich_text(question.find("graderinfo")),
        passage=passage,
        subject=subject,
        tags=[_content(tag) for tag in question.iterfind("tags/tag")],
    )


def _true_false_weights(answers: list[str], weights: list[float]) -> list[float]:
    if {answer.lower() for answer in answers} <= {"true", "false"}:
        by_answer = dict(zip(map(str.lower, answers), weights, strict=True))
        return [by_answer.get("true", 0), by_answer.get("false", 0)]
    if len(answers) != len(TrueFalse.usual_options):
        raise InputError(f"A true/false question needs two answers, and this has {len(answers)}.")
    return weights  # older exports name them in the site's language, true first


def _content(holder: Element | None) -> str:
    if holder is None:
        return ""
    text = holder.find("text")
    if text is None:
        return (holder.text or "").strip()
    return (inner_html(text) if len(text) else text.text or "").strip()


def _use_files_of(entry: Entry, holder: Element | None) -> None:
    """Each text has files of its own, so the same name may mean another picture in the next."""
    files = {
        f"{_FILE_PREFIX}{file.get('path', '/')}{file.get('name')}": file.text or ""
        for file in ([] if holder is None else holder.iterfind("file"))
    }
    entry.use_files(lambda path: decode_base64(files[path], path) if path in files else entry.reading.find_file(path))


def _note_losses(entry: Entry, question: Element) -> None:
    if any(_content(feedback) for feedback in question.iter(*_FEEDBACK_TAGS)):
        entry.note(FEEDBACK)
    if text_at(question, "shuffleanswers").lower() in ("true", "1"):
        entry.note(SHUFFLING)
    if number(question.findtext("defaultgrade", "1"), "default grade") != 1:
        entry.note(WEIGHT)
    if _content(question.find("responsetemplate")):
        entry.note("The response template is not carried over.")
    if image := text_at(question, "image"):
        entry.note(f"A media file is not carried over: {image} is in Moodle 1's image field.")


def write(items: Sequence[ItemData]) -> bytes:
    quiz = etree.Element("quiz")
    subject: tuple[str, ...] = ()
    for item in items:
        if item.subject != subject:
            subject = item.subject
            category = add(add(quiz, "question", type="category"), "category")
            add(category, "text", common.category_path(subject))
        _write_question(add(quiz, "question"), item)
    etree.indent(quiz)
    return xml_bytes(quiz)


def _write_question(question: Element, item: ItemData) -> None:
    add(add(question, "name"), "text", item.title or item.id)
    _write_html(add(question, "questiontext"), common.question_html(item), item)
    add(question, "idnumber", item.id)
    TYPES[item.type](question, item)
    if item.tags:
        tags = add(question, "tags")
        for tag in item.tags:
            add(add(tags, "tag"), "text", tag)


def _write_essay(question: Element, item: ItemData) -> None:
    question.set("type", "essay")
    add(question, "responseformat", "editor")
    _write_html(add(question, "graderinfo"), item.rubric, item)


def _write_choice(question: Element, item: ItemData) -> None:
    answers = zip(item.options, common.percentages(item), strict=True)
    if common.is_plain_true_false(item):
        question.set("type", "truefalse")
        for option, fraction in answers:
            add(add(question, "answer", fraction=fraction), "text", option.lower())
    else:
        question.set("type", "multichoice")
        add(question, "single", "false" if item.type.several_keys else "true")
        add(question, "shuffleanswers", "false")
        for option, fraction in answers:
            _write_html(add(question, "answer", fraction=fraction), option, item)


TYPES: dict[ItemType, Callable[[Element, ItemData], None]] = {
    **dict.fromkeys((SingleChoice(), MultipleResponse(), TrueFalse()), _write_choice),
    Essay(): _write_essay,
}


def _write_html(holder: Element, markup: str, item: ItemData) -> None:
    holder.set("format", "html")
    add(holder, "text", link_media(markup, lambda name: f"{_FILE_PREFIX}/{name}"))
    used = media_names(markup)
    for media in item.media:
        if media.name in used:
            data = base64.b64encode(media.data).decode()
            add(holder, "file", data, name=media.name, path="/", encoding="base64")
