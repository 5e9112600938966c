import html

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from itembank.errors import InputError
from itembank.items.formats.html.markup import from_text, sanitise
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.notation.transcribing import transcribe
from itembank.items.formats.notation.typesetting import typeset, typeset_option

PICTURE = f"media/{'a' * 64}.png"
SOUND = f"media/{'b' * 64}.mp3"


@pytest.mark.parametrize(
    "text",
    [
        "If a<b and c>d, then &lt; means what?",
        "<script>alert(1)</script>",
        "What is 2*3*4, or (a+b)*(c+d)*2, or 2**3**4?",
        "It is width*height*depth, or base**power, or a*b*c, or x**y**z.",
        "Pens cost $5 and pads cost $6, or $5-$10 together.",
        "The ____ was un____ and __init__ was _private_.",
        "The set {x|x>0} and x^2+y^2 and ~3~",
        "See [1](2) at C:\\temp",
    ],
)
def test_ordinary_text_stays_as_typed(text):
    assert typeset(text) == from_text(text)


@pytest.mark.parametrize("text", ["> 5", "1.", "- 3", "# of cases", "1/2", "NA", "***"])
def test_an_option_is_never_a_block(text):
    assert typeset_option(text) == from_text(text)


@pytest.mark.parametrize(
    ("text", "markup"),
    [
        ("**not** *this*", "<strong>not</strong> <em>this</em>"),
        ("{漢字|かんじ}を読む", "<ruby>漢字<rt>かんじ</rt></ruby>を読む"),
        ("H[sub]2[/sub]O is [u]wet[/u]", "H<sub>2</sub>O is <u>wet</u>"),
        ("次の**「正しくない」**ものは", "次の<strong>「正しくない」</strong>ものは"),
        ("この**{漢字|かんじ}**を", "この<strong><ruby>漢字<rt>かんじ</rt></ruby></strong>を"),
        ("**あ**と*い*と***う***", "<strong>あ</strong>と<em>い</em>と<em><strong>う</strong></em>"),
        ("**un**happy, *un*kind", "<strong>un</strong>happy, <em>un</em>kind"),
        ("walk**ed**, un**believ**able", "walk<strong>ed</strong>, un<strong>believ</strong>able"),
        ("**width*height** is it", "<strong>width*height</strong> is it"),
        ("one\ntwo", "one<br>two"),
        (f'![A "big" cat]({PICTURE})', f'<img src="{PICTURE}" alt="A &quot;big&quot; cat">'),
        (f"![A bell]({SOUND})", f'<audio src="{SOUND}" controls="controls">A bell</audio>'),
        ("`<b onclick=x>bold</b><script>x</script>`{=html}", "<b>bold</b>"),
    ],
)
def test_notation(text, markup):
    assert typeset(text) == markup


def test_a_formula_becomes_mathml():
    markup = typeset(r"Is $\frac{1}{2} < x^2$?")
    assert "<mfrac>" in markup
    assert plain_text(markup) == "Is 1/2<x^2?"


def test_text_in_a_formula_stays_text():
    assert "<b>" not in typeset(r"$\text{<b>x</b>}$").partition("<mtext>")[2]


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (r"$\frac{1}$", "incomplete"),
        ("$x^$", "incomplete"),
        (r"$\sqr{2}$", r"unknown command \\sqr"),
        ("![a](https://example.org/a.png)", "not in the bank"),
    ],
)
def test_a_fault_names_its_cause(text, cause):
    with pytest.raises(InputError, match=cause):
        typeset(text)


@pytest.mark.parametrize(
    "text",
    [
        "Which is **not** *prime*?\n\n- 2\n- 4",
        "| x | y |\n| --- | --- |\n| 1 | $x^2$ |",
        f"{{漢字|かんじ}} ![A cat]({PICTURE}) H[sub]2[/sub]O",
        "Run this:\n\n```\nif a < b:\n    pass\n```",
        "Solve\n\n$$x^2 = 4$$",
    ],
)
def test_imported_html_opens_in_the_notation(text):
    assert transcribe(typeset(text)) == text


def test_wrappers_that_do_not_show_are_dropped():
    assert transcribe("<div><p><span>One</span> <b>two</b></p>\n<p>three</p></div>") == "One **two**\n\nthree"


@pytest.mark.parametrize(
    "markup",
    [
        '<table><tbody><tr><td colspan="2">wide</td></tr></tbody></table>',
        "Solve <math><mi>x</mi></math> now",
        f'<img src="{PICTURE}" alt="A cat" width="20">',
    ],
)
def test_what_the_notation_lacks_is_kept(markup):
    assert typeset(transcribe(markup)) == markup


@settings(max_examples=150, deadline=None, derandomize=True)
@given(
    st.text("ab1 *_$`[]{}|\\<>&#-.!()\n漢", max_size=25), st.sampled_from(["{}", "<b>{}</b>x", "<ul><li>{}</li></ul>"])
)
def test_opening_an_item_never_changes_its_text(text, wrapper):
    markup = sanitise(wrapper.format(html.escape(text)))
    assert plain_text(typeset(transcribe(markup))) == plain_text(markup)
    assert plain_text(typeset_option(transcribe(markup, option=True))) == plain_text(markup)
