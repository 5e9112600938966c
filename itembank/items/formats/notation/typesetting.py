"""From what an author types to item HTML.

The notation is Markdown without the parts that ordinary items trip over: `a<b`, `2*3*4`, `____` and `$5` stay as
typed. It adds `$TeX$`, `{漢字|かんじ}`, and `[u]`, `[sub]` and `[sup]`.
"""

import html
import re
import unicodedata
from collections.abc import Sequence
from typing import Any
from xml.etree.ElementTree import tostring

from latex2mathml.converter import convert_to_element
from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.rules_inline import StateInline
from markdown_it.rules_inline.state_inline import Delimiter
from markdown_it.token import Token
from mdit_py_plugins.dollarmath import dollarmath_plugin

from itembank.errors import InputError
from itembank.items.formats.html.markup import MEDIA_SRC, sanitise
from itembank.items.formats.item import media_type

RAW = "{=html}"  # marks imported HTML that the notation cannot express
# The base must hold Chinese or Japanese script, so that the set {x|x>0} is not ruby.
_RUBY = re.compile(r"\{(?=[^{}|\n]{0,40}[\u3005-\u9fff\U00020000-\U0003ffff])([^{}|\n]{1,40})\|([^{}|\n]{1,80})\}")
_TAG = re.compile(r"\[(/?(?:u|sub|sup))\]")
_LITERAL = re.compile(r"_+|(?<=[A-Za-z0-9)\]])\*+(?=[A-Za-z0-9(\[-])")
_STARS = re.compile(r"\*+")
_TWO_LETTERS = re.compile(r"[^\W\d_]{2}")
_RAW_SPAN = re.compile(rf"`([^`]+)`{re.escape(RAW)}")
_LONGEST_FORMULA = 5000


def typeset(text: str) -> str:
    """Sanitised HTML for a stem, passage or rubric. A lone paragraph gets no `<p>`."""
    tokens = _MARKDOWN.parse(text)
    if [token.type for token in tokens] == ["paragraph_open", "inline", "paragraph_close"]:
        tokens = tokens[1:2]
    return sanitise(_MARKDOWN.renderer.render(tokens, _MARKDOWN.options, {}))


def typeset_option(text: str) -> str:
    """As `typeset`, but a one-line option such as `> 5` or `1.` is never a quotation or a list."""
    text = text.strip()
    return typeset(text) if "\n" in text else sanitise(_MARKDOWN.renderInline(text))


def formula(tex: str, *, block: bool = False) -> str:
    """MathML that keeps its TeX as `alttext`, for screen readers and for later editing."""
    tex = tex.strip()
    if len(tex) > _LONGEST_FORMULA:
        raise InputError(f"A formula has {len(tex):,} characters; the limit is {_LONGEST_FORMULA:,}.")
    unreadable = InputError(f"The formula ${tex}$ is incomplete. For a dollar sign, type \\$.")
    try:
        math = convert_to_element(tex, display="block" if block else "inline")
    except Exception as error:  # the library's errors share no narrower base class
        raise unreadable from error
    for element in math.iter():
        element.text = html.unescape(element.text or "")
        if element.tag == "mi" and re.match(r"\\\w", element.text):
            raise InputError(f"The formula ${tex}$ has the unknown command {element.text}.")
        if element.tag in ("mfrac", "msup", "msub") and len(element) != 2:
            raise unreadable
    math.set("alttext", tex)
    return tostring(math, encoding="unicode", short_empty_elements=False)


def _own_notation(state: StateInline, silent: bool) -> bool:
    if match := _LITERAL.match(state.src, state.pos, state.posMax):
        markup = match[0]
    elif match := _RUBY.match(state.src, state.pos, state.posMax):
        markup = f"<ruby>{html.escape(match[1])}<rt>{html.escape(match[2])}</rt></ruby>"
    elif match := _TAG.match(state.src, state.pos, state.posMax):
        markup = f"<{match[1]}>"
    elif match := _RAW_SPAN.match(state.src, state.pos, state.posMax):
        markup = match[1]
    else:
        return False
    if not silent:
        state.push("html_inline", "", 0).content = markup
    state.pos = match.end()
    return True


def _emphasis_without_spaces(state: StateInline, silent: bool) -> bool:
    """Markdown wants spaces around `**「no」**`, which Japanese lacks, and `_LITERAL` would take `**un**happy`."""
    if silent or not (stars := _STARS.match(state.src, state.pos, state.posMax)):
        return False
    before, after = state.src[max(state.pos - 2, 0) : state.pos].rjust(2), state.src[stars.end() :][:2].ljust(2)
    beside, length = before[1] + after[0], len(stars[0])
    if any(map(_is_wide, beside)) or _RUBY.match(state.src, stars.end()) or (before[1] == "}" and _is_wide(before[0])):
        opens, closes = not after[0].isspace(), not before[1].isspace()
    elif beside.isalpha() and (_TWO_LETTERS.match(before) or _TWO_LETTERS.match(after)):
        closes = sum(each.length == length for each in state.delimiters) // length % 2 == 1
        opens = length > 1 and not closes  # one star cannot open here, for the sake of width*height*depth
    else:
        return False
    for _ in range(length):
        state.push("text", "", 0).content = "*"
        state.delimiters.append(Delimiter(ord("*"), length, len(state.tokens) - 1, -1, opens, closes))
    state.pos = stars.end()
    return True


def _is_wide(character: str) -> bool:
    return unicodedata.east_asian_width(character) in ("W", "F")


def _render_formula(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    return formula(tokens[index].content, block=tokens[index].type != "math_inline")


def _render_media(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    src = str(tokens[index].attrs["src"])
    description = html.escape(re.sub(r"\\([\[\]\\])", r"\1", tokens[index].content))
    if not MEDIA_SRC.fullmatch(src):
        raise InputError(f"{src} is not in the bank. Upload it with the Image or sound button.")
    if media_type(src).startswith("audio/"):
        return f'<audio src="{src}">{description}</audio>'
    return f'<img src="{src}" alt="{description}">'


def _render_fence(_: RendererHTML, tokens: Sequence[Token], index: int, *__: Any) -> str:
    token = tokens[index]
    return token.content if token.info.strip() == RAW else f"<pre>{html.escape(token.content.rstrip())}</pre>"


def _parser() -> MarkdownIt:
    parser = MarkdownIt("zero", {"breaks": True})
    parser.enable(["list", "table", "blockquote", "heading", "fence"])
    parser.enable(["newline", "escape", "backticks", "emphasis", "image"])
    dollarmath_plugin(parser, allow_labels=False, allow_space=False, allow_digits=False, double_inline=True)
    parser.inline.ruler.before("backticks", "own_notation", _own_notation)
    parser.inline.ruler.before("own_notation", "emphasis_without_spaces", _emphasis_without_spaces)
    for token_type in ("math_inline", "math_inline_double", "math_block"):
        parser.add_render_rule(token_type, _render_formula)
    for token_type in ("softbreak", "hardbreak"):
        parser.add_render_rule(token_type, lambda *_: "<br>")
    parser.add_render_rule("image", _render_media)
    parser.add_render_rule("fence", _render_fence)
    return parser


_MARKDOWN = _parser()
