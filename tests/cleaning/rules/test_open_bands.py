import pytest
from cleaned import column


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["<1", "1", "7", "20", "More than 20"], [0.5, 1, 7, 20, 20.5]),
        (["Under 18", "18", "40"], [17.5, 18, 40]),
        (["<0.2", "0.2", "3.5"], [0.1, 0.2, 3.5]),
        (["<1", "2", "19", ">20"], [1, 2, 19, 20]),
        (["<=1", "1", "20", "20+"], [1, 1, 20, 20]),
    ],
)
def test_a_strict_bound_moves_only_where_its_figure_also_occurs(cells, values):
    assert column(cells).read(cells) == values
