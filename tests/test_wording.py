"""Numbers and lists as messages give them."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope.wording import figure, listed, percent, short


@pytest.mark.parametrize(
    ("value", "in_full", "in_short"),
    [
        (2020, "2,020", "2020"),
        (120_000, "120,000", "120,000"),
        (0.5, "0.5000", "0.5"),
        (9.99999, "10.00", "10"),
        (1e20, "1.000e+20", "1e+20"),
        (-2.5e-10, "-2.500e-10", "-2.5e-10"),
        (float("nan"), "n/a", "n/a"),
    ],
)
def test_figures(value, in_full, in_short):
    assert (figure(value), short(value)) == (in_full, in_short)


@given(st.floats(1, 10), st.integers(-200, 200))
def test_a_written_number_reads_back_as_itself(mantissa, exponent):
    value = mantissa * 10.0**exponent
    for text in (figure(value), short(value)):
        assert float(text.replace(",", "")) == pytest.approx(value, rel=1e-3, abs=0)


def test_shares_and_lists():
    assert [percent(share) for share in (0.5, 0.0123, 1e-12)] == ["50%", "1.2%", "1e-10%"]
    assert [listed(list(items), most=2) for items in ("", "a", "ab", "abcd")] == ["", "a", "a and b", "a, b and 2 more"]
