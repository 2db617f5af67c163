import pyarrow as pa
import pytest
from cleaned import about, clean, column
from tables import write


@pytest.mark.parametrize(
    ("cells", "values"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567]),
        (["1.234,5", "12", "48.000"], [1234.5, 12, 48000]),
        (["2,6", "0,758", "1,250"], [2.6, 0.758, 1.25]),
        (["48.000", "950", "7.500"], [48000, 950, 7500]),
        (["45,000", "1,250", "980"], [45000, 1250, 980]),
        (["€ 48.000", "7.500 €", "EUR 12.990,-"], [48000, 7500, 12990]),
        # These only look like thousands.
        (["0.125", "1.250", "2.000"], [0.125, 1.25, 2]),
        (["1.234", "5.678", "2.501"], [1.234, 5.678, 2.501]),
        (["$1.859", "$2.049", "$1.999"], [1.859, 2.049, 1.999]),
    ],
)
def test_a_mark_that_the_cells_show_passes_without_a_finding(cells, values):
    cleaned = column(cells)
    assert cleaned.read(cells) == about(values) and not cleaned.findings


@pytest.mark.parametrize("cells", [["1.250", "2", "3.500", "0"], ["1.000", "2", "2.500"], ["1.250", "1500", "3.125"]])
def test_three_decimals_beside_whole_numbers_are_not_thousands(cells):
    assert column(cells).read(cells) == about(list(map(float, cells)))


def test_the_other_columns_settle_it():
    cleaned = clean(pa.table({"x": ["48.123", "7.501", "12.005"] * 5, "y": ["1,5", "2,25", "7"] * 5}))
    assert cleaned.read(["48.123"]) == [48123] and "ambiguous-number" not in cleaned.findings
    assert cleaned.overrides == ["--decimal point"]


def test_what_nothing_settles_is_a_finding_with_an_option():
    name = write([("48.000", 5), ("7.500", 9)] * 5, header=["x", "y"], delimiter=";")
    guessed, told = clean(name), clean(name, decimal="point")
    assert guessed.read(["48.000"]) == [48000] and "--decimal point" in guessed.findings["ambiguous-number"]
    assert told.read(["48.000"]) == [48] and "ambiguous-number" not in told.findings
