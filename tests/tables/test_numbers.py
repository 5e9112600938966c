import pytest

from itembank.tables.numbers import parse_number


@pytest.mark.parametrize(
    ("cell", "with_decimal_comma", "without"),
    [
        ("1,000", 1.0, None),
        ("1.000", 1.0, 1.0),
        ("0,125", 0.125, 0.125),
        ("−１．５", -1.5, -1.5),
        *((cell, None, None) for cell in ("", "nan", "1e999", "1_000", "1,000,000")),
    ],
)
def test_a_comma_that_could_group_thousands_is_not_guessed_at(cell, with_decimal_comma, without):
    assert parse_number(cell, decimal_comma=True) == with_decimal_comma
    assert parse_number(cell, decimal_comma=False) == without
