"""Hostile and damaged files are refused with a cause, and reach nothing outside themselves."""

import io
import random
import zipfile

import pytest

from itembank.errors import InputError
from itembank.items.formats.catalogue import FORMATS
from itembank.items.formats.files import read_file, write_file
from itembank.items.formats.html.plain import plain_text
from itembank.items.formats.html.tidy import tidy
from itembank.items.formats.item import ItemData, PassageData
from itembank.items.formats.package import files_in, pack
from itembank.items.formats.qti.writer import write_item
from itembank.items.types import MultipleResponse, TrueFalse
from itembank.tables import Source
from tests.formats.helpers import messages, qti_item, read
from tests.formats.strategies import AWKWARD, LEAVES, MEDIA, WRAPPERS


def test_a_package_that_expands_too_far_is_refused():
    with pytest.raises(InputError, match="would expand to 20 MB"):
        read("a.zip", pack({"q.xml": bytes(20 * 1024 * 1024)}))


def test_a_package_cannot_understate_its_size():
    packed = bytearray(pack({"q.xml": bytes(20 * 1024 * 1024)}))
    size = packed.rindex(b"PK\x01\x02") + 24
    packed[size : size + 4] = (100).to_bytes(4, "little")
    assert "q.xml is damaged" in messages(read("a.zip", bytes(packed)))


def test_other_compression_methods_are_refused():
    with zipfile.ZipFile(buffer := io.BytesIO(), "w", zipfile.ZIP_BZIP2) as archive:
        archive.writestr("q.xml", qti_item(""))
    assert "not packed by zip's usual method" in messages(read("a.zip", buffer.getvalue()))


@pytest.mark.parametrize("depth", [200, 100_000])
def test_deep_xml_is_refused(depth):
    with pytest.raises(InputError, match="nested more than 150 deep"):
        read("a.xml", "<quiz>" + "<a>" * depth + "</a>" * depth + "</quiz>")


def test_entities_are_not_read(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("hidden")
    laughs = "".join(f'<!ENTITY e{n + 1} "{f"&e{n};" * 10}">' for n in range(9))
    for declarations in (f'<!ENTITY e9 SYSTEM "{secret.as_uri()}">', f'<!ENTITY e0 "ha">{laughs}'):
        with pytest.raises(InputError, match="entit"):
            read("a.xml", f"<!DOCTYPE x [{declarations}]>".encode() + qti_item("<p>&e9;</p>"))


def test_an_outside_document_type_is_not_read(tmp_path):
    (rules := tmp_path / "rules.dtd").write_text("not a document type")
    assert read("a.xml", f'<!DOCTYPE x SYSTEM "{rules.as_uri()}">'.encode() + qti_item("")).items


def test_an_item_reads_nothing_outside_its_folder(tmp_path):
    (folder := tmp_path / "item").mkdir()
    (folder / "own.png").write_bytes(b"own")
    (tmp_path / "secret.png").write_bytes(b"secret")
    (tmp_path / "secret.xml").write_text("<div>secret</div>")
    (folder / "link.png").symlink_to(tmp_path / "secret.png")
    images = "".join(f'<img src="{src}"/>' for src in ("own.png", "../secret.png", tmp_path / "secret.png", "link.png"))
    [item] = read_file(Source("q.xml", qti_item(f'<xi:include href="../secret.xml"/>{images}')), files_in(folder)).items
    assert ([media.data for media in item.media], item.passage) == ([b"own"], None)


def test_a_package_writes_nothing_and_its_names_go_no_further(tmp_path, monkeypatch):
    (folder := tmp_path / "work").mkdir()
    monkeypatch.chdir(folder)
    item = qti_item('<img src="../out.png"/>', identifier="../../out")
    written = write_file(read("a.zip", pack({"q.xml": item, "../out.png": b"x"})).items, FORMATS["qti21"])
    assert list(tmp_path.rglob("*")) == [folder]
    assert not any(".." in name for name in zipfile.ZipFile(io.BytesIO(written.data)).namelist())


def test_an_item_that_includes_itself_ends():
    assert "includes in turn" in messages(read("a.zip", pack({"q.xml": qti_item('<xi:include href="q.xml"/>')})))


BANK = [
    ItemData(
        id="Q1",
        type=MultipleResponse(),
        stem=tidy("".join(wrapper.format(leaf) for wrapper, leaf in zip(WRAPPERS[::-1], LEAVES, strict=False))),
        options=("a", "<b>b</b>", "c"),
        key=(0, 2),
        passage=PassageData("P", "Text"),
        media=tuple(MEDIA),
        subject=("A", "B"),
        tags=("t",),
    ),
    ItemData(id="Q2", type=TrueFalse(), stem="Is it?", options=("True", "False"), key=(1,)),
]
QTI12 = b"""<questestinterop><item ident="1"><presentation><material><mattext texttype="text/html">Q</mattext>
<matimage imagtype="image/png">eA==</matimage></material><response_lid><render_choice>
<response_label ident="a"><material><mattext>x</mattext></material></response_label><response_label ident="b"/>
</render_choice></response_lid></presentation><resprocessing><respcondition><varequal>a</varequal>
<setvar>1</setvar></respcondition></resprocessing></item></questestinterop>"""


def fuzz(name, seed, rounds):
    """Damage a good file. Reading gives items that every format can write, or an InputError."""
    if name == "qti12":
        filename, good = "a.xml", QTI12
    elif name in ("qti21", "qti30"):
        filename, good = "a.xml", write_item(BANK[0], name)
    else:
        filename, good = f"a{FORMATS[name].suffix}", write_file(BANK, FORMATS[name]).data
    rng = random.Random(seed)
    pieces = [piece.encode() for piece in (*AWKWARD, *LEAVES, "\n", "\n\n", "\0", "nan", "%00", "html-", "é")]
    readable = 0
    for _ in range(rounds):
        data = bytearray(good)
        for _ in range(rng.randint(1, 3)):
            at, other = rng.randrange(len(data) + 1), rng.randrange(len(good))
            piece = rng.choice([b"", rng.choice(pieces), good[other : other + 30], rng.randbytes(1)])
            data[at : at + rng.choice([0, 1, len(piece), 20])] = piece
        try:
            items = read(filename, bytes(data)).items
        except InputError:
            continue
        readable += 1
        assert all("\0" not in plain_text(text) for item in items for text in item.texts)
        write_file(items, FORMATS[rng.choice(["qti21", "qti30", "moodle_xml", "gift", "aiken"])])
    return readable


@pytest.mark.parametrize("name", ["qti12", "qti21", "qti22", "qti30", "moodle_xml", "gift", "aiken", "csv"])
def test_damaged_files_never_crash(name):
    assert fuzz(name, seed=1, rounds=60) > 0
