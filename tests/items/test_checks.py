import pytest

from itembank.items.formats.item import ItemData
from itembank.items.types import Essay, MultipleResponse, SingleChoice
from itembank.items.types.base import check_item

SOUND = {"id": "A", "type": SingleChoice(), "stem": "Which is a bird?", "options": ("Duck", "Dog"), "key": (0,)}


@pytest.mark.parametrize(
    ("changes", "codes"),
    [
        ({}, []),
        ({"key": ()}, ["no_key"]),
        ({"key": (0, 1)}, ["many_keys"]),
        ({"key": (0, 1), "type": MultipleResponse()}, []),
        ({"stem": ""}, ["no_stem"]),
        ({"options": ("Duck",)}, ["few_options"]),
        ({"options": ("Duck", "")}, ["empty_option"]),
        ({"options": ("A duck", "Dog", "A  duck")}, ["repeated_options"]),
        ({"options": ("Co", "CO")}, []),
        ({"options": ("A duck, since it has feathers", "A dog")}, ["long_key"]),
        ({"options": ("A dog", "A duck, since it has feathers")}, []),
        ({"options": ("羽があって卵を産むアヒル", "犬")}, ["long_key"]),
        ({"stem": "Which is NOT a bird?"}, ["negative_stem"]),
        ({"stem": "All are birds except"}, ["negative_stem"]),
        ({"stem": "正しくないものを選べ。"}, ["negative_stem"]),
        ({"stem": "Which is <strong>not</strong> a bird?"}, []),
        ({"stem": "Tom does not swim. Which has at least two wings?"}, []),
        ({"stem": '<img src="media/x.png" alt=" ">'}, ["no_alt_text"]),
        ({"stem": '<img src="media/x.png" alt="A duck">'}, []),
        ({"type": Essay(), "options": (), "key": ()}, ["no_rubric"]),
    ],
)
def test_findings(changes, codes):
    assert [finding.code for finding in check_item(ItemData(**SOUND | changes))] == codes
