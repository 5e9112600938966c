"""HTML from other programs: gather its media, say what cannot be kept, and sanitise the rest."""

import re
from collections.abc import Callable

import nh3

from itembank.items.formats.html import markup
from itembank.items.formats.html.tidy import tidy
from itembank.items.formats.html.trees import Element, html_tree, inner_html, remove, unwrap
from itembank.items.formats.item import media_type

_PLAYERS = markup.names("img audio object embed video")
_LOST = {
    "iframe": "An embedded page",
    "svg": "An inline drawing",
    "script": "A script",
    "input": "A form field",
    "select": "A form field",
}
_SYNONYMS = {"center": "div", "section": "div", "address": "div", "font": "span", "strike": "s"}
# "The underlined word" must stay underlined when styles and classes go.
_EMPHASIS = {
    "u": re.compile(r"text-decoration[\w-]*:[^;]{0,40}underline|\b(txt|qti)-underline\b"),
    "s": re.compile(r"text-decoration[\w-]*:[^;]{0,40}line-through"),
    "strong": re.compile(r"font-weight:\s*(bold|[6-9]00)"),
    "em": re.compile(r"font-style:\s*italic|\bqti-italic\b"),
}
_LENIENT = nh3.Cleaner(
    tags={*markup.TAGS, *_PLAYERS, *_LOST, *_SYNONYMS, "source"},
    clean_content_tags={"style", "title", "annotation-xml"},
    attributes={"*": {"style", "class", "data"}.union(*markup.ATTRIBUTES.values())},
    link_rel=None,
)
_SCRIPT = re.compile(r"(<(script|iframe)(?: [^<>]*)?>).*?(?=</\2>)", re.DOTALL)
_INLINE_DATA = re.compile(r"""(?<=src=["'])data:(?:image|audio)/[\w.+-]+;base64,[\w+/=%\s]*""", re.IGNORECASE)


def imported_html(raw: str, *, media_src: Callable[[str], str | None], note: Callable[[str], None]) -> str:
    """`raw` as item HTML. `media_src` takes in the file at an address and gives its new one."""
    if "<" not in raw:
        return tidy(raw)
    # Taken out first, because an embedded picture is longer than any text may be.
    raw = _INLINE_DATA.sub(lambda match: media_src(match[0]) or "", raw)
    body = html_tree(_SCRIPT.sub(r"\1", markup.clean_with(_LENIENT, raw)))
    for element in reversed(list(body.iterdescendants())):
        tag = element.tag = _SYNONYMS.get(str(element.tag), str(element.tag))
        if tag in _LOST:
            note(f"{_LOST[tag]} is not carried over.")
            remove(element)
        elif tag in _PLAYERS:
            _import_media(element, media_src)
        elif tag == "a" and not re.match(r"https?:|mailto:|#|$", element.get("href", "")):
            note(f"The linked file {element.get('href')} is not carried over.")
            unwrap(element)
        elif tag in ("span", "p", "div"):
            _keep_emphasis(element)
    return tidy(inner_html(body))


def _import_media(element: Element, media_src: Callable[[str], str | None]) -> None:
    holders = [element, *element.iterfind("source")]
    address = next(filter(None, (each.get("src") or each.get("data") for each in holders)), "")
    src = media_src(address) if address else None
    if src is None:
        element.attrib.pop("src", None)
        if element.tag != "img" or not element.get("alt"):  # a description still shows what is missing
            unwrap(element)
        return
    is_sound = media_type(src).startswith("audio/")
    if element.tag != "img" and not is_sound:
        element.set("alt", " ".join("".join(element.itertext()).split()))
    element.tag = "audio" if is_sound else "img"
    element.text = None
    del element[:]
    attributes = {**element.attrib, "src": src}
    element.attrib.clear()
    for name in ("src", "alt", "width", "height"):
        if name in attributes or name == "alt":
            element.set(name, attributes.get(name, ""))


def _keep_emphasis(element: Element) -> None:
    styling = f"{element.get('style', '')} {element.get('class', '')}".lower()
    for tag, pattern in _EMPHASIS.items():
        if pattern.search(styling):
            wrapper = element.makeelement(tag)
            wrapper.text, element.text = element.text, None
            wrapper.extend(list(element))
            element.append(wrapper)
