"""What each reader keeps, and that it lists the rest."""

import base64

import pytest

from itembank.items.formats.package import pack
from itembank.items.formats.problems import Severity
from itembank.items.types import TrueFalse
from tests.formats.helpers import messages, qti_item, read


def moodle(text):
    return f"""<quiz><question type="multichoice"><questiontext format="html"><text><![CDATA[{text}]]></text>
      </questiontext><answer fraction="100"><text>a</text></answer><answer><text>b</text></answer>
      </question></quiz>"""


def test_two_images_with_one_name_stay_two_in_a_package():
    item = qti_item('<img src="image.png" alt="x"/>')
    reading = read("a.zip", pack({"1/q.xml": item, "1/image.png": b"one", "2/q.xml": item, "2/image.png": b"two"}))
    assert [(item.id, item.media[0].data) for item in reading.items] == [("Q1", b"one"), ("Q1-2", b"two")]


def test_two_images_with_one_name_stay_two_in_a_moodle_question():
    def holder(data):
        file = f'<file name="a b.png" path="/">{base64.b64encode(data).decode()}</file>'
        return f'<text>&lt;img src="@@PLUGINFILE@@/a%20b.png"&gt;</text>{file}'

    answers = "".join(f'<answer format="html">{holder(data)}</answer>' for data in (b"one", b"two"))
    [item] = read("a.xml", f'<quiz><question type="multichoice">{answers}</question></quiz>').items
    assert {media.data for media in item.media} == {b"one", b"two"}
    assert item.options[0] != item.options[1]


def test_an_embedded_image_may_be_longer_than_a_text():
    data = bytes(300_000)
    [item] = read("a.xml", moodle(f'<img src="data:image/png;base64,{base64.b64encode(data).decode()}">')).items
    assert item.media[0].data == data


@pytest.mark.parametrize(
    ("html", "stem", "note"),
    [
        ('Q<img src="https://example.org/a.png">', "Q", "is on another server"),
        ('Q<img src="gone.png" alt="A map">', 'Q<img alt="A map">', "gone.png is missing"),
        ('Q<iframe src="x"><p>no</p></iframe>', "Q", "An embedded page"),
        ("Q<script>if (a < b) x()</script>", "Q", "A script"),
        ("Q<svg><text>x</text></svg>", "Q", "An inline drawing"),
        ('<a href="@@PLUGINFILE@@/a.pdf">Q</a>', "Q", "a.pdf is not carried over"),
    ],
)
def test_what_html_loses_is_listed(html, stem, note):
    reading = read("a.xml", moodle(html))
    assert reading.items[0].stem == stem
    assert note in messages(reading)


def test_underlining_by_style_is_kept():
    [item] = read("a.xml", moodle('The <span style="text-decoration: underline">word</span>')).items
    assert item.stem == "The <u>word</u>"


def test_qti_feedback_and_scorers_rubrics_leave_the_stem():
    body = '<rubricBlock view="scorer"><p>Secret</p></rubricBlock><feedbackBlock>It is two</feedbackBlock>'
    reading = read("a.xml", qti_item(body + '<rubricBlock view="candidate"><p>Read</p></rubricBlock>'))
    assert (reading.items[0].stem, reading.items[0].rubric) == ("<p>Read</p>\n<p>Which?</p>", "Secret")
    assert "Feedback" in messages(reading)


def test_a_qti_key_may_come_from_the_mapping():
    mapping = '<mapping><mapEntry mapKey="y" mappedValue="1"/></mapping>'
    [item] = read("a.xml", qti_item("", f'<responseDeclaration identifier="R">{mapping}</responseDeclaration>')).items
    assert item.key_letters == "B"


def test_a_qti3_stimulus_is_a_passage():
    item = b"""<qti-assessment-item identifier="E"><qti-assessment-stimulus-ref href="s/text.xml"/><qti-item-body>
      <qti-extended-text-interaction><qti-prompt>Why?</qti-prompt></qti-extended-text-interaction>
      </qti-item-body></qti-assessment-item>"""
    stimulus = b"""<qti-assessment-stimulus><qti-stimulus-body><p>Listen<audio><source src="a.mp3"/></audio></p>
      </qti-stimulus-body></qti-assessment-stimulus>"""
    [essay] = read("a.zip", pack({"e.xml": item, "s/text.xml": stimulus, "s/a.mp3": b"sound"})).items
    assert essay.passage.text == f'Listen<audio src="{essay.media[0].src}" controls="controls"></audio>'


def test_gift_categories_ids_and_missing_words():
    [item] = read(
        "a.txt", "$CATEGORY: $course$/top/Maths/TCP//IP\n// [id:7] [tag:x]\nIf a<b then {~no =yes} here"
    ).items
    assert (item.id, item.subject, item.tags) == ("7", ("Maths", "TCP/IP"), ("x",))
    assert (item.stem, item.key) == ("If a&lt;b then _____ here", (1,))


@pytest.mark.parametrize(
    ("name", "text", "error"),
    [
        ("a.gift", "Fine{T}\n\nOpen {=a ~b", "line 3: The braces"),
        ("a.gift", "One{T}\nTwo{F}", "line 1: There are two sets of braces"),
        ("a.txt", "Q\nA. x\nB. y\nANSWER: C", "line 1: The answer C is not"),
        ("a.txt", "Q\nA. x\nC. y\nANSWER: A", "line 1: The options are lettered A, C"),
        ("a.xml", moodle("Q").replace('"100"', '"all"'), "line 1: The fraction 'all' is not a number"),
        (
            "a.zip",
            pack({"imsmanifest.xml": b'<m><resource type="imsqti_item" href="q.xml"/></m>'}),
            "q.xml: The manifest",
        ),
    ],
)
def test_errors_have_a_place_and_a_cause(name, text, error):
    assert error in messages(read(name, text), Severity.ERROR)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp932"])
def test_aiken_in_any_encoding_and_without_an_answer(encoding):
    text = "日本の首都はどこですか。\r\nＡ）京都\r\nＢ）東京\r\nAnswer：Ｂ\r\n\r\nIs it?\r\nA) True\r\nB) False\r\n"
    first, second = read("a.txt", text.encode(encoding)).items
    assert (first.options, first.key) == (("京都", "東京"), (1,))
    assert (second.type, second.needs_key) == (TrueFalse(), True)
