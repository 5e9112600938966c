"""Formats for every template. A missing value shows as a dash."""

import math

from django import template

register = template.Library()


def _format(value: float | str | None, spec: str) -> str:
    if value is None or value == "" or not math.isfinite(number := float(value)):
        return "–"
    return format(number, spec).replace("-", "−")


@register.filter
def number(value: float | None, places: int = 2) -> str:
    return _format(value, f"z,.{places}f")


@register.filter
def signed(value: float | None, places: int = 2) -> str:
    return _format(value, f"+z,.{places}f")


@register.filter
def count(value: float | None) -> str:
    return _format(value, ",.0f")


@register.filter
def percent(value: float | None, places: int = 0) -> str:
    return _format(value, f"z.{places}%")


@register.filter
def p_value(value: float | None) -> str:
    text = number(value, 3)
    return "< 0.001" if text == "0.000" else text


@register.filter
def words(name: str) -> str:
    return name.replace("_", " ").capitalize()
