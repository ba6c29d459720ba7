import pytest

from lunco.graph.units import parse_unit


@pytest.mark.parametrize(
    ("first", "second", "ratio"),
    [
        ("N.m", "J", 1),
        ("km/h", "m/s", 1 / 3.6),
        ("A.h", "C", 3600),
        ("W/(m2.K4)", "kg.s-3.K-4", 1),
        ("min", "ms", 6e4),
        ("mm^2", "m2", 1e-6),
    ],
)
def test_units_of_one_dimension(first, second, ratio):
    a, b = parse_unit(first), parse_unit(second)
    assert a.exponents == b.exponents and a.factor / b.factor == pytest.approx(ratio) and a.is_like(b) == (ratio == 1)


def test_an_offset_makes_a_difference_and_nonsense_is_not_a_unit():
    assert not parse_unit("degC").is_like(parse_unit("K")) and parse_unit("furlong") is None
