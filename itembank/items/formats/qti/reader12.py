"""QTI 1.2, as Canvas, Respondus and others write it. Read only."""

import html
from collections import defaultdict

from itembank.items.formats.html.markup import from_text, names
from itembank.items.formats.html.trees import Element, inner_html, text_at
from itembank.items.formats.problems import UnsupportedItemError
from itembank.items.formats.reading import (
    FEEDBACK,
    PARTIAL_CREDIT,
    SHUFFLING,
    WEIGHT,
    Entry,
    FindFile,
    Reading,
    choice_type,
    number,
)
from itembank.items.types import Essay

_RESPONSES = ("response_lid", "response_str", "response_num", "response_xy", "response_grp")
_CHOICE_TYPES = names(
    "multiple_choice_question true_false_question multiple_answers_question"
    " cc.multiple_choice.v0p1 cc.true_false.v0p1 cc.multiple_response.v0p1"
)
_ESSAY_TYPES = {"essay_question", "cc.essay.v0p1"}


def read(root: Element, reading: Reading, find_file: FindFile, path: str = "") -> None:
    for item in reading.counted(root.iter("item")):
        title = item.get("title", "")
        place = f"{path} line {item.sourceline}".strip() + (f" ({title[:60]})" if title else "")
        with reading.entry(place, find_file) as entry:
            _read_item(entry, item)
    for reference in root.iter("sourcebank_ref"):
        place = f"{path} line {reference.sourceline}".strip()
        reading.note(place, "A draw from a question bank is not carried over: export that bank too.")


def _read_item(entry: Entry, item: Element) -> None:
    metadata = {text_at(each, "fieldlabel"): text_at(each, "fieldentry") for each in item.iter("qtimetadatafield")}
    response = _only_response(item, metadata.get("question_type") or metadata.get("cc_profile"))
    labels = list(response.iter("response_label")) if response.tag == "response_lid" else []
    multiple = response.get("rcardinality", "").lower() == "multiple"
    if any("".join(each.itertext()).strip() for each in item.iter("itemfeedback")):
        entry.note(FEEDBACK)
    if any(each.get("shuffle", "").lower() == "yes" for each in response.iter("render_choice")):
        entry.note(SHUFFLING)
    if number(metadata.get("points_possible", "1"), "points") != 1:
        entry.note(WEIGHT)
    materials = [
        material
        for material in item.iterfind("presentation//material")
        if next(material.iterancestors("response_label"), None) is None
    ]
    stem = _html(entry, materials)
    options = [_html(entry, list(label.iter("material"))) for label in labels]
    entry.add(
        item_type=choice_type(options, multiple=multiple) if response.tag == "response_lid" else Essay(),
        item_id=item.get("ident", ""),
        title=item.get("title", ""),
        stem=stem,
        options=options,
        key=_key(entry, item, labels, multiple=multiple) if labels else (),
    )


def _only_response(item: Element, declared: str | None) -> Element:
    if declared and declared not in _CHOICE_TYPES | _ESSAY_TYPES:
        name = declared.removesuffix("_question").replace("_", " ")
        raise UnsupportedItemError(f"Its type is {name}.")
    responses = list(item.iter(*_RESPONSES))
    if len(responses) != 1:
        raise UnsupportedItemError(f"It asks for {len(responses)} responses.")
    [response] = responses
    if response.tag == "response_lid" and response.find(".//render_choice") is not None:
        if response.get("rcardinality", "").lower() == "ordered":
            raise UnsupportedItemError("Its type is ordering.")
        return response
    if response.tag == "response_str":
        if declared in _ESSAY_TYPES or item.find("resprocessing//varequal") is None:
            return response
        raise UnsupportedItemError("Its type is short answer.")
    raise UnsupportedItemError(f"Its type is {response.tag!s}.")


def _key(entry: Entry, item: Element, labels: list[Element], *, multiple: bool) -> list[int]:
    marks: dict[str, float] = defaultdict(float)
    rewarded = 0
    for condition in item.iter("respcondition"):
        score = sum(
            number(each.text, "score") * (-1 if each.get("action") == "Subtract" else 1)
            for each in condition.iterfind("setvar")
            if "incorrect" not in each.get("varname", "").lower()
        )
        rewarded += score > 0
        for test in condition.iter("varequal"):
            if len(list(test.iterancestors("not"))) % 2 == 0:
                marks[(test.text or "").strip()] += score
    weights = [marks[label.get("ident", "").strip()] for label in labels]
    if not multiple:
        return entry.key_from_weights(weights, multiple=False)
    if rewarded > 1:
        entry.note(PARTIAL_CREDIT)
    return [position for position, weight in enumerate(weights) if weight > 0]


def _html(entry: Entry, materials: list[Element]) -> str:
    blocks = ("".join(map(_part, material)) for material in materials)
    return entry.html("".join(f"<div>{block}</div>" for block in blocks))


def _part(part: Element) -> str:
    if part.tag in ("matimage", "mataudio", "matvideo"):
        tag = "img" if part.tag == "matimage" else "embed"
        embedded = f"data:{part.get('imagtype', 'image/jpeg')};base64,{part.text or ''}"
        return f'<{tag} src="{html.escape(part.get("uri") or embedded)}">'
    if part.tag == "matbreak":
        return "<br>"
    if part.tag == "altmaterial":
        return ""
    if len(part):
        return inner_html(part)
    return part.text or "" if "html" in part.get("texttype", "") else from_text(part.text or "")
