import pytest
from hypothesis import given
from hypothesis import strategies as st

from specvigil.common.quantities import (
    conversion_factor,
    format_value,
    unit_in_heading,
    whole_sample,
)


@pytest.mark.parametrize(
    ("heading", "unit"),
    [
        ("methane (ppm)", "ppm"),
        ("water [vol %] ", "vol %"),
        ("含水率（%）", "%"),
        ("methane", None),
        ("(ppm)", None),
    ],
)
def test_a_heading_gives_its_unit(heading, unit):
    assert unit_in_heading(heading) == unit


def test_only_units_of_one_kind_convert():
    assert conversion_factor("vol %", "ppm") == 10_000
    assert conversion_factor("PPM", "ppm") == 1
    assert conversion_factor("bar", "kPa") == 100
    assert conversion_factor("vol%", "wt%") is None
    assert conversion_factor("ppm", "kPa") is None
    assert (whole_sample("ppm"), whole_sample("kPa"), whole_sample(None)) == (1e6, None, None)


def test_a_value_is_rounded_to_what_its_interval_supports():
    assert format_value(412345.6, "ppm", (408300.1, 416391.1)) == "412,300 ppm"
    assert format_value(8.61234, "%", (8.4, 8.82)) == "8.61 %"
    assert format_value(-0.001, None, (-5, 5)) == "0.0"
    assert format_value(1234567.8) == "1,234,568"
    assert format_value("dry") == "dry"


@given(st.floats(-1e9, 1e9), st.floats(1e-3, 1e6))
def test_rounding_stays_well_inside_the_interval(value, half_width):
    shown = format_value(value, None, (value - half_width, value + half_width))
    assert abs(float(shown.replace(",", "")) - value) <= half_width / 15
