"""Reads a QTI 2.1, 2.2 or 3.0 item."""

import posixpath
import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from itembank.errors import InputError
from itembank.items.formats.html.trees import Element, html_tree, inner_html, parse_xml, remove, text_at, unwrap
from itembank.items.formats.item import PassageData
from itembank.items.formats.limits import MAX_INCLUDE_BYTES, MAX_INCLUDES
from itembank.items.formats.problems import UnsupportedItemError
from itembank.items.formats.qti import xhtml
from itembank.items.formats.reading import FEEDBACK, PARTIAL_CREDIT, SHUFFLING, Entry, choice_type, number
from itembank.items.types import Essay
from itembank.limits import MEGABYTE

TOOL_NAME = "itembank"
PASSAGE_CLASS = "itembank-passage"


@dataclass(frozen=True)
class Metadata:
    """What a package's manifest says about an item."""

    subject: list[str] = field(default_factory=list)
    tags: list[str] = field(default_factory=list)
    fields: dict[str, str] = field(default_factory=dict)


def read_item(entry: Entry, root: Element, metadata: Metadata) -> None:
    _use_qti2_names(root)
    body = root.find("itemBody")
    if body is None:
        raise UnsupportedItemError("It has no body.")
    interaction = _only_interaction(root, body)
    is_ours = root.get("toolName") == TOOL_NAME
    xhtml.restore(body)
    for feedback in list(root.iter("modalFeedback", "feedbackBlock", "feedbackInline", "infoControl")):
        entry.note(FEEDBACK)
        remove(feedback)
    if root.find("stylesheet") is not None:
        entry.note("The style sheet is not carried over.")
    if root.find("catalogInfo") is not None or root.find("apipAccessibility") is not None:
        entry.note("Accessibility alternatives are not carried over.")
    if interaction.get("shuffle") in ("true", "1"):
        entry.note(SHUFFLING)

    rubric = _take_rubric(entry, body)
    passage = _take_passage(entry, root, body, interaction)
    choices = interaction.findall("simpleChoice")
    key, multiple = _key(entry, root, interaction, choices) if choices else ([], False)
    options = [entry.html(inner_html(choice)) for choice in choices]
    item_type = choice_type(options, multiple=multiple) if interaction.tag == "choiceInteraction" else Essay()
    _keep_only_prompt(interaction)
    # Our own files keep the bank's id in the label, because an identifier cannot hold every id.
    item_id = (is_ours and root.get("label")) or root.get("identifier", "")
    title = root.get("title", "")
    entry.add(
        item_type=item_type,
        item_id=item_id,
        title="" if title == item_id else title,
        stem=entry.html(inner_html(body)),
        options=options if item_type.has_options else (),
        key=key,
        rubric=rubric,
        passage=passage,
        subject=metadata.subject,
        tags=metadata.tags,
        fields=metadata.fields,
    )


def _use_qti2_names(root: Element) -> None:
    """QTI 3 spells `simpleChoice` as `qti-simple-choice`, and is otherwise the same here."""

    def camel_case(name: str) -> str:
        return re.sub("-([a-z])", lambda match: match[1].upper(), name)

    for element in root.iter():
        if name := re.fullmatch("qti-([a-z][a-z-]*)", str(element.tag)):
            element.tag = camel_case(name[1])
            for attribute, value in element.items():
                if "{" not in attribute:
                    element.set(camel_case(attribute), value)


def _only_interaction(root: Element, body: Element) -> Element:
    interactions = [each for each in body.iter() if str(each.tag).endswith("Interaction")]
    kinds = " and ".join(dict.fromkeys(str(each.tag) for each in interactions))
    if len(interactions) != 1:
        count = f"{len(interactions)} interactions: {kinds}" if kinds else "no interaction"
        raise UnsupportedItemError(f"It has {count}.")
    if kinds not in ("choiceInteraction", "extendedTextInteraction"):
        raise UnsupportedItemError(f"Its type is {kinds}.")
    if root.find("templateDeclaration") is not None:
        raise UnsupportedItemError("It is a template, whose text changes with each delivery.")
    return interactions[0]


def _take_rubric(entry: Entry, body: Element) -> str:
    """Blocks that the candidate does not see leave the stem."""
    hidden = [block for block in body.iter("rubricBlock") if "candidate" not in block.get("view", "").split()]
    for block in reversed(hidden):
        remove(block)
    return entry.html("".join(f"<div>{inner_html(block)}</div>" for block in hidden))


def _take_passage(entry: Entry, root: Element, body: Element, interaction: Element) -> PassageData | None:
    references = list(root.iter("include", "assessmentStimulusRef"))
    if len(references) > MAX_INCLUDES:
        raise InputError(f"The item includes more than {MAX_INCLUDES} files.")
    texts = []
    for reference in references:
        text = _included_html(entry, unquote(reference.get("href", "")))
        if interaction in reference.iterancestors():
            reference.append(content := html_tree(text))
            unwrap(content)
        else:
            texts.append(text)
            remove(reference)
    for block in body.iterfind("div"):
        if PASSAGE_CLASS in block.get("class", "").split():
            remove(block)
            text = entry.html(inner_html(block))
            return PassageData(block.get("passage", ""), text, block.get("title", ""))
    text = entry.html("".join(f"<div>{text}</div>" for text in texts))
    return PassageData("", text) if text else None


def _included_html(entry: Entry, path: str) -> str:
    find_file = entry.find_file
    data = find_file(path)
    if data is None:
        entry.note(f"The included file {path} is missing, so its text is not carried over.")
        return ""
    if len(data) > MAX_INCLUDE_BYTES:
        raise InputError(f"The included file {path} is over {MAX_INCLUDE_BYTES // MEGABYTE} MB.")
    stimulus = parse_xml(data, path)
    _use_qti2_names(stimulus)
    if stimulus.find(".//include") is not None:
        entry.note(f"The files that {path} includes in turn are not carried over.")
    content = stimulus.find("stimulusBody")
    entry.use_files(lambda address: find_file(posixpath.join(posixpath.dirname(path), address)))
    text = entry.html(inner_html(stimulus if content is None else content))
    entry.use_files(find_file)
    return text


def _key(entry: Entry, root: Element, interaction: Element, choices: list[Element]) -> tuple[list[int], bool]:
    declarations = {each.get("identifier"): each for each in root.iterfind("responseDeclaration")}
    declaration = declarations.get(interaction.get("responseIdentifier"))
    if declaration is None:
        return [], interaction.get("maxChoices", "1") != "1"
    multiple = declaration.get("cardinality") == "multiple" and interaction.get("maxChoices") != "1"
    identifiers = [choice.get("identifier", "").strip() for choice in choices]
    marks = {
        each.get("mapKey", "").strip(): number(each.get("mappedValue"), "mapped value")
        for each in declaration.iterfind("mapping/mapEntry")
    }
    correct = {text_at(each, ".") for each in declaration.iterfind("correctResponse/value")} - {""}
    if not correct:
        if not marks and root.find("responseProcessing/*") is not None:
            entry.note("The item's own scoring rules are not carried over.")
        weights = [marks.get(identifier, 0) for identifier in identifiers]
        return entry.key_from_weights(weights, multiple=multiple), multiple
    if unknown := correct - set(identifiers):
        entry.note(f"The correct response {min(unknown)} is not one of the options.")
        return [], multiple
    if sum(mark > 0 for mark in marks.values()) > 1:
        entry.note(PARTIAL_CREDIT)
    return [at for at, identifier in enumerate(identifiers) if identifier in correct], multiple


def _keep_only_prompt(interaction: Element) -> None:
    """Turn the interaction into a block that holds only its prompt, as part of the stem."""
    for child in list(interaction):
        if child.tag == "prompt":
            unwrap(child)
        else:
            remove(child)
    interaction.tag = "div"
    interaction.attrib.clear()
