import math

from django.template import Context, Template
from hypothesis import given
from hypothesis import strategies as st
from lxml import etree

from itembank.plots import Plot

MARKUP = '<script>"&'


def test_names_stay_text():
    plot = Plot(MARKUP, MARKUP, MARKUP, x_ticks={0: MARKUP}).points([0], [0], label=MARKUP, notes=[MARKUP])
    svg = etree.fromstring(Template("{{ plot }}").render(Context({"plot": plot.texts([0], [0], [MARKUP])})))
    assert list(svg.itertext()).count(MARKUP) == 6
    assert svg.get("aria-label") == MARKUP


def test_a_point_lies_over_its_tick():
    svg = etree.fromstring(Plot("", x_range=(0, 10), y_ticks={}).points([4], [1]).svg())
    assert float(svg.find(".//circle").get("cx")) == float(svg.xpath("text[.='4']/@x")[0])


@given(st.lists(st.floats(-1e9, 1e9) | st.sampled_from([math.nan, math.inf]), max_size=6))
def test_any_values_give_finite_coordinates(values):
    svg = Plot("").line(values, values).points(values, values).bars(values, values).rule(y=0).svg()
    assert "nan" not in svg
    assert "inf" not in svg


def test_a_short_axis_still_has_a_scale():
    svg = etree.fromstring(Plot("", x_ticks={}, y_range=(-1.9, 1.6), height=100).svg())
    assert svg.xpath("text/text()") == ["−1", "0", "1"]
