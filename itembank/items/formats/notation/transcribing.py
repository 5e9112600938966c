"""From item HTML back to the editor's notation, for items that were imported rather than typed.

Each block is typeset again and compared. One that would not come back the same is offered as HTML instead, so
opening an item in the editor never loses part of it.
"""

import re
from collections.abc import Callable
from copy import deepcopy

from lxml import etree

from itembank.errors import InputError
from itembank.items.formats.html.markup import BLOCK_TAGS
from itembank.items.formats.html.trees import Element, html_tree, inner_html
from itembank.items.formats.notation.typesetting import RAW, typeset, typeset_option

_MARKS = {
    **dict.fromkeys(("strong", "b"), "**{}**"),
    **dict.fromkeys(("em", "i"), "*{}*"),
    **{tag: f"[{tag}]{{}}[/{tag}]" for tag in ("u", "sub", "sup")},
    "span": "{}",
}
_SAME_TAG = {"b": "strong", "i": "em"}
_SPECIAL = re.compile(r"[\\`*$\[{|]|^[#>+-]|(?<=\d)[.)](?= |$)")
_Escape = Callable[[str], str]


def transcribe(markup: str, *, option: bool = False) -> str:
    blocks = _blocks(html_tree(markup))
    render = typeset_option if option and len(blocks) == 1 else typeset
    typed = "\n\n".join(_checked_block(block, render) for block in blocks)
    return typed if _round_trips(typed, typeset_option if option else typeset, markup) else _raw_block(markup)


def _html(element: Element) -> str:
    holder = etree.Element("body")
    holder.append(deepcopy(element))
    holder[0].tail = None
    return inner_html(holder)


def _blocks(parent: Element) -> list[Element]:
    """The blocks in `parent`, with plain `div`s opened up and loose text gathered into paragraphs."""
    blocks: list[Element] = [etree.Element("p")]
    blocks[0].text = parent.text
    for child in list(parent):
        if child.tag in BLOCK_TAGS or child.get("display") == "block":
            following = etree.Element("p")
            following.text, child.tail = child.tail, None
            blocks += [*(_blocks(child) if child.tag == "div" and not child.attrib else [child]), following]
        else:
            blocks[-1].append(child)
    return [block for block in blocks if block.tag != "p" or len(block) or (block.text or "").strip()]


def _checked_block(block: Element, render: Callable[[str], str]) -> str:
    markup = _html(block)
    # Most text needs no backslashes, and reads better without.
    for escape in (str, lambda text: _SPECIAL.sub(r"\\\g<0>", text)):
        if _round_trips(typed := _block(block, escape), render, markup):
            return typed
    return _raw_block(markup)


def _raw_block(markup: str) -> str:
    return f"```{RAW}\n{markup.replace('`', '&#96;')}\n```"


def _block(block: Element, escape: _Escape) -> str:
    match block.tag:
        case "ul" | "ol":
            return "\n".join(
                f"{'-' if block.tag == 'ul' else f'{number}.'} {_inside(entry, escape).strip()}"
                for number, entry in enumerate(block, 1)
            )
        case "table":
            rows = [[_inside(cell, escape).strip() for cell in row] for row in block.iter("tr")] or [[]]
            return "\n".join(f"| {' | '.join(row)} |" for row in (rows[0], ["---"] * len(rows[0]), *rows[1:]))
        case "pre":
            return f"```\n{block.text or ''}\n```"
        case "h1" | "h2" | "h3" | "h4" | "h5" | "h6":
            return f"{'#' * int(block.tag[1])} {_inside(block, escape)}"
        case "math":
            return f"$${block.get('alttext')}$$"
    return _inside(block, escape).strip()


def _inside(parent: Element, escape: _Escape) -> str:
    def text(value: str | None) -> str:
        return escape(re.sub(r"[ \t\r\n]+", " ", value or ""))

    return text(parent.text) + "".join(_inline(child, escape) + text(child.tail) for child in parent)


def _inline(element: Element, escape: _Escape) -> str:
    tag, attributes = element.tag, set(element.attrib)
    if tag in _MARKS and not attributes:
        return _MARKS[tag].format(_inside(element, escape))
    if tag == "br":
        return "\n"
    if tag == "code" and not len(element):
        return f"`{element.text}`"
    if tag == "math" and "alttext" in attributes:
        return f"${element.get('alttext')}$"
    if tag in ("img", "audio") and not attributes & {"width", "height"}:
        return f"![{element.get('alt') or element.text or ''}]({element.get('src')})"
    if tag == "ruby" and [child.tag for child in element] == ["rt"]:
        return f"{{{element.text}|{element[0].text}}}"
    return f"`{_html(element)}`{RAW}"


def _round_trips(typed: str, render: Callable[[str], str], markup: str) -> bool:
    try:
        return _appearance(render(typed)) == _appearance(markup)
    except InputError:
        return False


def _appearance(markup: str) -> list[str]:
    """The HTML's blocks without the differences that do not show."""
    body = html_tree(markup)
    for element in body.iter():
        bare = element.tag in ("span", "thead", "tbody") and not element.attrib
        element.tag = "unseen" if bare else _SAME_TAG.get(element.tag, element.tag)
        kept = sorted(pair for pair in element.attrib.items() if pair not in (("alt", ""), ("display", "inline")))
        element.attrib.clear()
        element.attrib.update(kept)
    etree.strip_tags(body, "unseen")
    return [_html(block) if block.tag == "pre" else _tidy(_html(block)) for block in _blocks(body)]


def _tidy(markup: str) -> str:
    return re.sub(r" ?(</?(?:p|br|li|ul|ol|table|tr|td|th)>) ?", r"\1", re.sub(r"[ \t\r\n]+", " ", markup))
