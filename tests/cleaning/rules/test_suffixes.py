import pytest
from cleaned import about, column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["950000", "1.5M"], [950000, 1.5e6]),
        (["800M", "1.2B"], [8e8, 1.2e9]),
        (["97214", "1.2L"], [97214, 120000]),
        (["45k", "1.5M", "2 bn", "800"], [45e3, 1.5e6, 2e9, 800]),
        (["$900k-$1.2M", "$1.2T"], [1.05e6, 1.2e12]),
        (["₹ 4.5 Lakh", "Rs. 1.2 Cr", "Rs 50 L", "₹90,000"], [450000, 12e6, 5e6, 90000]),
        (["0.05", "0.1", "7%"], [0.05, 0.1, 0.07]),
        (["1,200.50 CR", "300.00 DR"], [-1200.5, 300]),
        (["£1.20", "95p"], [1.2, 0.95]),
    ],
)
def test_a_suffix_multiplies_where_that_brings_it_into_line(cells, values):
    cleaned = column(cells)
    assert cleaned.read(cells) == about(values)
    assert "--categorical x" in cleaned.overrides


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1.2L", "2.0L"], [1.2, 2]),
        (["1.5 m", "2 m", "150 cm"], [1.5, 2, 1.5]),
        (["5", "12", "7%"], [5, 12, 7]),
        (["4B", *range(1, 30)], [4, *range(1, 30)]),
        (["120 b", "95 m", *range(90, 130)], [120, 95, *range(90, 130)]),
    ],
)
def test_a_suffix_that_only_looks_like_a_multiplier(cells, values):
    assert column(cells).read(cells) == about(values)


def test_m_is_minutes_or_months_by_its_neighbours():
    assert column(["2h", "3h", "30m"]).read(["30m"]) == about([0.5])
    assert column(["2y", "3y", "6m"]).read(["6m"]) == about([0.5])
