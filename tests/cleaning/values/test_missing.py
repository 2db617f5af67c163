import pyarrow as pa
import pytest

from downslope.cleaning.values.levels import level_keys
from downslope.cleaning.values.missing import MISSING_SPELLINGS, are_missing, is_missing


@pytest.mark.parametrize("cell", [*MISSING_SPELLINGS, " n/A ", "#DIV/0!", "####", "Err:502", "—", "..", "Unknown"])
def test_missing_words(cell):
    assert is_missing(cell) and are_missing(pa.array([cell])).all()


@pytest.mark.parametrize("cell", ["0", "#sale", "#1", "Nancy", "-5", "nana"])
def test_words_that_only_look_missing(cell):
    assert not is_missing(cell) and not are_missing(pa.array([cell])).any()


def test_none_is_a_level_and_an_error_cell_is_not():
    assert level_keys(pa.array(["None", "NA", "#sale", "#REF!", "N/A"])).to_pylist() == ["none", "na", "#sale", "", ""]
