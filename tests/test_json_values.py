import json

import numpy as np

from itembank.json_values import json_value


def test_numpy_values_become_pythons_at_any_depth():
    value = {"fit": [{"n": np.int64(3), "ok": np.True_, "sd": np.float32(0.5)}], "grid": np.eye(2), "ids": ("a", None)}
    expected = '{"fit": [{"n": 3, "ok": true, "sd": 0.5}], "grid": [[1.0, 0.0], [0.0, 1.0]], "ids": ["a", null]}'
    assert json.dumps(json_value(value)) == expected


def test_what_is_not_finite_becomes_none():
    assert json_value([float("nan"), np.float32("inf"), np.array([-np.inf, 1.5])]) == [None, None, [None, 1.5]]


def test_the_original_is_left_as_it_was():
    value = {"flags": ["dif"]}
    json_value(value)["flags"].append("drift")
    assert value == {"flags": ["dif"]}
