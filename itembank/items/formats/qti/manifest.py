"""A content package's manifest: which files are items, and their subject, tags and fields."""

import posixpath
from collections.abc import Sequence
from urllib.parse import unquote

from lxml import etree

from itembank.errors import InputError
from itembank.items.formats.html.trees import Element, add, parse_xml, text_at
from itembank.items.formats.item import ItemData
from itembank.items.formats.package import Package
from itembank.items.formats.qti import reader, reader12
from itembank.items.formats.qti.reader import Metadata
from itembank.items.formats.reading import Reading

MANIFEST = "imsmanifest.xml"
ITEM_ROOTS = ("assessmentItem", "qti-assessment-item")
_LOM = "http://ltsc.ieee.org/xsd/LOM"
_XML_BASE = "{http://www.w3.org/XML/1998/namespace}base"


def read_package(package: Package, reading: Reading) -> None:
    for path, metadata in reading.counted(_item_files(package).items()):
        root = None
        with reading.entry(path, package.files_beside(path)) as entry:
            found = package.locate(path, beside="")
            if found is None:
                raise InputError("The manifest lists this file, but the package does not hold it.")
            root = parse_xml(package.read(found), path)
            if root.tag in ITEM_ROOTS:
                reader.read_item(entry, root, metadata)
        if root is None:
            continue
        if root.tag == "questestinterop":
            reader12.read(root, reading, package.files_beside(path), path)
        elif root.tag in ("assessmentTest", "qti-assessment-test"):
            reading.note(path, "A test's sections, instructions and rules are not carried over.")


def _item_files(package: Package) -> dict[str, Metadata]:
    manifests = [path for path in package.paths if posixpath.basename(path).lower() == MANIFEST]
    if not manifests:
        return {path: Metadata() for path in package.paths if path.lower().endswith(".xml")}
    files = {}
    for manifest in manifests:
        for resource in parse_xml(package.read(manifest), manifest).iter("resource"):
            addresses = [resource.get("href"), *(file.get("href") for file in resource.iter("file"))]
            address = unquote(next(filter(None, addresses), ""))
            # Canvas lists question banks as "learning application" resources named *.xml.qti.
            if resource.get("type", "").startswith("imsqti_") or address.endswith(".xml.qti"):
                folder = posixpath.join(posixpath.dirname(manifest), resource.get(_XML_BASE, ""))
                files[posixpath.normpath(posixpath.join(folder, address))] = _metadata(resource)
    return files


def _metadata(resource: Element) -> Metadata:
    metadata = Metadata(tags=[text_at(each, "*") for each in resource.iterfind(".//general/keyword")])
    for classification in resource.iter("classification"):
        is_subject = text_at(classification, "purpose/value").lower() == "discipline"
        for path in classification.iter("taxonPath"):
            entries = [text_at(taxon, "entry/*") for taxon in path.iter("taxon")]
            if is_subject:
                metadata.subject[:] = entries
            elif (name := text_at(path, "source/*")) and any(entries):
                metadata.fields[name] = " / ".join(entries)
    return metadata


def describe(resource: Element, item: ItemData) -> None:
    """Add the item's tags, subject and fields to its resource, as learning object metadata."""
    if not (item.tags or item.subject or item.fields):
        return
    lom = etree.SubElement(add(resource, "metadata"), f"{{{_LOM}}}lom", nsmap={None: _LOM})
    if item.tags:
        general = add(lom, "general")
        for tag in item.tags:
            add(add(general, "keyword"), "string", tag)
    if item.subject:
        classification = add(lom, "classification")
        purpose = add(classification, "purpose")
        add(purpose, "source", "LOMv1.0")
        add(purpose, "value", "discipline")
        _add_path(classification, "subject", item.subject)
    if item.fields:
        classification = add(lom, "classification")
        for name, value in item.fields.items():
            _add_path(classification, name, [value])


def _add_path(classification: Element, source: str, entries: Sequence[str]) -> None:
    path = add(classification, "taxonPath")
    add(add(path, "source"), "string", source)
    for entry in entries:
        add(add(add(path, "taxon"), "entry"), "string", entry)
