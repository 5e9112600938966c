import pytest
from hypothesis import given

from itembank.errors import InputError
from itembank.items.formats.html.markup import as_typed, from_text, link_media, media_names, sanitise
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.html.tidy import tidy
from tests.formats.helpers import quick
from tests.formats.strategies import MEDIA, markup, typed


@pytest.mark.parametrize(
    ("raw", "safe"),
    [
        ('<p onclick="x()" style="color:red" class="c" hx-get="/">a</p>', "<p>a</p>"),
        ("a<script>x()</script><style>p{}</style>", "a"),
        ('<a href="javascript:x()">a</a>', "<a>a</a>"),
        ('<img src="https://example.org/a.png" alt="a" onerror="x()">', '<img alt="a">'),
        ('<img src="media/../secret">', "<img>"),
        ('<math href="javascript:x()"><mi>x</mi></math>', "<math><mi>x</mi></math>"),
        ("<ruby>漢<rt>かん</rt></ruby>", "<ruby>漢<rt>かん</rt></ruby>"),
        ("a\0b&#1;c", "abc"),
    ],
)
def test_sanitise(raw, safe):
    assert sanitise(raw) == safe


@pytest.mark.parametrize(
    ("html", "text"),
    [
        ("a &lt; b", "a < b"),
        ("<p>one\ntwo</p><p>three<br>four</p>", "one two\nthree\nfour"),
        ("<ruby>漢<rp>(</rp><rt>かん</rt><rp>)</rp></ruby>字", "漢字"),
        ("<table><tr><td>1</td><td><p>2</p></td></tr></table>", "1 | 2"),
        ("<math><mfrac><mn>1</mn><msup><mi>x</mi><mn>2</mn></msup></mfrac></math>", "1/(x^2)"),
        ('see <img alt="a map">', "see [image: a map]"),
    ],
)
def test_plain_text(html, text):
    assert plain_text(sanitise(html)) == text


@pytest.mark.parametrize(
    ("raw", "usual"),
    [
        ("<div>\n  <p>a\n   b<br></p>\n <p>&nbsp;</p></div>", "a b"),
        ("<div>a</div><div><span>b</span></div>", "<p>a</p>\n<p>b</p>"),
        ("a<p></p>b", "a<p></p>b"),
        ("<pre>a\n  b</pre>", "<pre>a\n  b</pre>"),
    ],
)
def test_tidy(raw, usual):
    assert tidy(raw) == usual


@quick
@given(markup)
def test_tidy_settles_at_once(html):
    assert tidy(html) == html


@quick
@given(typed)
def test_typed_text_is_already_tidy_and_comes_back(html):
    assert tidy(html) == from_text(as_typed(html)) == html


def test_end_tags_that_html_lets_one_omit_are_no_depth():
    assert sanitise("<ul>" + "<li><p>x" * 500 + "</ul>").count("</li>") == 500


def test_tags_left_open_cannot_multiply():
    with pytest.raises(InputError, match="too many tags open"):
        sanitise("".join(f"<div><b id={n}></div>" for n in range(90)) + "<p>x" * 40_000)


def test_only_real_tags_refer_to_media():
    tag = f'<img alt="x" src="{MEDIA[0].src}">'
    html = sanitise(tag) + from_text(tag.replace(MEDIA[0].src, MEDIA[1].src))
    assert media_names(html) == [MEDIA[0].name]
    assert link_media(html, lambda name: "/m?a&b").count('src="/m?a&amp;b"') == 1


@pytest.mark.parametrize(
    "raw", ["<div>" * 30_000, "<rt>" * 3000, "<li><dd>" * 3000, "<span><div></span>" * 500, "x" * 200_001], ids=len
)
def test_deep_or_long_markup_is_refused(raw):
    with pytest.raises(InputError, match="nested more than 100|limit is 200,000"):
        sanitise(raw)
