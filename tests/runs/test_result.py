import json
import math

import pytest
from results import made_up
from tables import ROOT

from downslope.runs.result import RunResult


def holds(whole, part):
    if isinstance(part, dict):
        return all(key in whole and holds(whole[key], value) for key, value in part.items())
    return whole == part


@pytest.mark.parametrize(
    "path", sorted((ROOT / "tests/format_1/reports").glob("*/*/result.json")), ids=lambda p: p.parent.name
)
def test_a_result_of_the_first_version_opens_with_every_value(path):
    result = RunResult.model_validate_json(path.read_bytes())
    assert holds(result.as_dict(), json.loads(path.read_bytes()))
    assert result.published == result.passed and result.new_rows is None


def test_an_undefined_figure_is_null_and_the_file_reads_back():
    result = made_up(r2=math.nan, mae=math.inf, key_of_a_later_version=1)
    assert json.loads(result.to_json())["validation"]["r2"] is None
    assert RunResult.model_validate_json(result.to_json()) == result
