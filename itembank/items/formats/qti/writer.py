"""Writes QTI 2.1, 2.2 and 3.0 items and packages."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from string import ascii_uppercase

from lxml import etree

from itembank.items.formats.html.markup import BLOCK_TAGS, without_control_characters
from itembank.items.formats.html.trees import Element, add, xml_bytes
from itembank.items.formats.item import ItemData
from itembank.items.formats.package import pack
from itembank.items.formats.qti import xhtml
from itembank.items.formats.qti.manifest import MANIFEST, describe
from itembank.items.formats.qti.reader import PASSAGE_CLASS, TOOL_NAME
from itembank.items.formats.reading import digest
from itembank.items.types import Essay, ItemType, MultipleResponse, SingleChoice, TrueFalse

_IMS = "http://www.imsglobal.org"
_BLOCK = re.compile(rf"<({'|'.join(BLOCK_TAGS)})[ >]")

# The response's cardinality and base type, then the interaction and its attributes.
TYPES: dict[ItemType, tuple[str, str, str, dict[str, str]]] = {
    SingleChoice(): ("single", "identifier", "choiceInteraction", {"shuffle": "false", "maxChoices": "1"}),
    TrueFalse(): ("single", "identifier", "choiceInteraction", {"shuffle": "false", "maxChoices": "1"}),
    MultipleResponse(): ("multiple", "identifier", "choiceInteraction", {"shuffle": "false", "maxChoices": "0"}),
    Essay(): ("single", "string", "extendedTextInteraction", {}),
}


@dataclass(frozen=True)
class _Version:
    name: str
    suffix: str
    namespace: str
    manifest_namespace: str
    schema: str
    schema_version: str
    match_correct: str

    def root(self, tag: str, **attributes: str) -> Element:
        values = {self._spell(k): without_control_characters(v) for k, v in attributes.items()}
        return etree.Element(f"{{{self.namespace}}}{self._tag(tag)}", values, {None: self.namespace})

    def add(self, parent: Element, tag: str, text: str | None = None, /, **values: str) -> Element:
        return add(parent, self._tag(tag), text, **{self._spell(k): v for k, v in values.items()})

    def _tag(self, tag: str) -> str:
        return f"qti-{self._spell(tag)}" if self.name == "qti30" else tag

    def _spell(self, name: str) -> str:
        return re.sub("[A-Z]", r"-\g<0>", name).lower() if self.name == "qti30" else name


VERSIONS = {
    f"qti2{minor}": _Version(
        name=f"qti2{minor}",
        suffix=f"v2p{minor}",
        namespace=f"{_IMS}/xsd/imsqti_v2p{minor}",
        manifest_namespace=f"{_IMS}/xsd/imscp_v1p1",
        schema=f"QTIv2.{minor} Package",
        schema_version="1.0.0",
        match_correct=f"{_IMS}/question/qti_v2p{minor}/rptemplates/match_correct",
    )
    for minor in (1, 2)
} | {
    "qti30": _Version(
        name="qti30",
        suffix="v3p0",
        namespace=f"{_IMS}/xsd/imsqtiasi_v3p0",
        manifest_namespace=f"{_IMS}/xsd/qti/qtiv3p0/imscp_v1p1",
        schema="QTI Package",
        schema_version="3.0.0",
        match_correct="https://purl.imsglobal.org/spec/qti/v3p0/rptemplates/match_correct.xml",
    )
}


@dataclass(frozen=True)
class FormLayout:
    """Makes a package a test: all of its items in order, of which `unscored` carry no weight."""

    title: str
    unscored: frozenset[str] = frozenset()


def write_package(items: Sequence[ItemData], version: str, form: FormLayout | None = None) -> bytes:
    qti = VERSIONS[version]
    manifest = etree.Element(
        f"{{{qti.manifest_namespace}}}manifest",
        {"identifier": f"manifest-{digest(*(item.id for item in items))[:12]}"},
        {None: qti.manifest_namespace},
    )
    metadata = add(manifest, "metadata")
    add(metadata, "schema", qti.schema)
    add(metadata, "schemaversion", qti.schema_version)
    add(manifest, "organizations")
    resources = add(manifest, "resources")
    files = {}
    # Numbered, since ids that differ only in case would be one file on Windows.
    paths = [f"item-{position:05}.xml" for position in range(1, len(items) + 1)]
    for item, path in zip(items, paths, strict=True):
        files[path] = write_item(item, version)
        resource = _resource(resources, _identifier(item.id), f"imsqti_item_xml{qti.suffix}", path)
        describe(resource, item)
        add(resource, "file", href=path)
        for media in item.media:
            files[media.src] = media.data
            add(resource, "file", href=media.src)
    if form:
        files["test.xml"] = _write_test(qti, form, items, paths)
        resource = _resource(resources, "_test", f"imsqti_test_xml{qti.suffix}", "test.xml")
        add(resource, "file", href="test.xml")
        for item in items:
            add(resource, "dependency", identifierref=_identifier(item.id))
    etree.indent(manifest)
    return pack({MANIFEST: xml_bytes(manifest), **files})


def _resource(resources: Element, identifier: str, kind: str, path: str) -> Element:
    return add(resources, "resource", identifier=identifier, type=kind, href=path)


def _identifier(item_id: str) -> str:
    is_valid = re.fullmatch(r"[A-Za-z][A-Za-z0-9_-]*", item_id)
    return item_id if is_valid else f"_{digest(item_id)[:16]}"


def write_item(item: ItemData, version: str) -> bytes:
    qti = VERSIONS[version]
    root = qti.root(
        "assessmentItem",
        identifier=_identifier(item.id),
        title=item.title or item.id,
        label=item.id[:256],
        adaptive="false",
        timeDependent="false",
        toolName=TOOL_NAME,
    )
    cardinality, base_type, _, _ = TYPES[item.type]
    declaration = qti.add(
        root, "responseDeclaration", identifier="RESPONSE", cardinality=cardinality, baseType=base_type
    )
    if item.key:
        correct = qti.add(declaration, "correctResponse")
        for position in item.key:
            qti.add(correct, "value", ascii_uppercase[position])
    _declare_score(qti, root)
    _write_body(qti, qti.add(root, "itemBody"), item)
    if item.key:
        qti.add(root, "responseProcessing", template=qti.match_correct)
    return xml_bytes(root)


def _declare_score(qti: _Version, root: Element) -> None:
    qti.add(root, "outcomeDeclaration", identifier="SCORE", cardinality="single", baseType="float")


def _write_body(qti: _Version, body: Element, item: ItemData) -> None:
    if passage := item.passage:
        classes = [
            PASSAGE_CLASS,
            xhtml.attribute_class("passage", passage.id),
            xhtml.attribute_class("title", passage.title),
        ]
        xhtml.embed(add(body, "div", **{"class": " ".join(classes)}), passage.text, qti.name)
    is_prompt = not _BLOCK.search(item.stem)  # many players show only inline text in a prompt
    if not is_prompt:
        xhtml.embed(add(body, "div", **{"class": "html-content"}), item.stem, qti.name)
    _, _, tag, attributes = TYPES[item.type]
    interaction = qti.add(body, tag, responseIdentifier="RESPONSE", **attributes)
    if is_prompt:
        xhtml.embed(qti.add(interaction, "prompt"), item.stem, qti.name)
    for letter, option in zip(ascii_uppercase, item.options, strict=False):
        xhtml.embed(qti.add(interaction, "simpleChoice", identifier=letter), option, qti.name)
    if item.rubric:
        block = qti.add(body, "rubricBlock", view="scorer", use="scoring")
        holder = qti.add(block, "contentBody") if qti.name == "qti30" else block
        xhtml.embed(add(holder, "div"), item.rubric, qti.name)


def _write_test(qti: _Version, form: FormLayout, items: Sequence[ItemData], paths: Sequence[str]) -> bytes:
    test = qti.root("assessmentTest", identifier="_test", title=form.title, toolName=TOOL_NAME)
    _declare_score(qti, test)
    part = qti.add(test, "testPart", identifier="_part", navigationMode="nonlinear", submissionMode="individual")
    section = qti.add(part, "assessmentSection", identifier="_section", title=form.title, visible="true")
    for item, path in zip(items, paths, strict=True):
        reference = qti.add(section, "assessmentItemRef", identifier=_identifier(item.id), href=path)
        if item.id in form.unscored:
            reference.set("category", "pretest")
    total = qti.add(qti.add(test, "outcomeProcessing"), "setOutcomeValue", identifier="SCORE")
    scores = qti.add(total, "sum")
    qti.add(scores, "testVariables", variableIdentifier="SCORE", excludeCategory="pretest")
    return xml_bytes(test)
