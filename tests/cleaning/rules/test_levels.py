import unicodedata

import numpy as np
import pyarrow as pa
import pytest
from cleaned import clean, column, whole_numbers


def labels_of(cleaned):
    return [level.label for level in cleaned.schema.columns["x"].levels]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Diesel", "Petrol", "Petrol", " PETROL ", "petrol."], ["Diesel", "Petrol"]),
        (["Citroën C3", unicodedata.normalize("NFD", "Citroën  C3"), "Ｆiat", "Fiat", "Fiat"], ["Citroën C3", "Fiat"]),
        (["None", "Single", "", "NA"], ["(blank)", "NA", "None", "Single"]),
        (["A", "", "#N/A", "?", "B"], ["(blank)", "A", "B"]),
        (["#sale", "#new", "#hot"], ["#hot", "#new", "#sale"]),
        (["*", "**", "***"], ["*", "**", "***"]),
        (["Yes", "Yes", "no", "no", "Y", "FALSE", "true"], ["no", "Yes"]),
    ],
)
def test_spellings_of_one_level_are_merged(cells, expected):
    assert labels_of(column(cells)) == expected


def test_a_text_that_too_few_rows_hold_is_kept_nowhere():
    cleaned = column([*"AB" * 30, "Ada Lovelace", "Alan Turing", "Alan Turing"])
    assert labels_of(cleaned) == ["A", "B"] and cleaned.schema.columns["x"].other_rows == 3
    assert "Ada" in repr(cleaned.log.entries)
    forwarded = cleaned.schema.model_dump_json() + repr(cleaned.log.forwardable({"x", "y"})) + repr(cleaned.findings)
    assert "lovelace" not in forwarded.lower() and "turing" not in forwarded.lower()


def test_twelve_thousand_levels_are_kept_in_a_source_of_many_batches(small_blocks):
    shops = np.random.default_rng(0).permutation(np.arange(36_000) % 12_000)
    cleaned = clean(pa.table({"x": [f"shop {shop}" for shop in shops], "y": whole_numbers(len(shops))}))
    assert [level.rows for level in cleaned.schema.columns["x"].levels] == [3] * 12_000


def test_a_plain_model_keeps_the_commonest_levels():
    cleaned = column([*"AAAABBBCCD"], form="plain", max_levels=2)
    assert labels_of(cleaned) == ["A", "B"] and cleaned.schema.columns["x"].reference == "a"


def test_a_job_keeps_its_reference_level():
    assert column([*"ABB"], earlier=column([*"AAB"]).schema).schema.columns["x"].reference == "a"


def test_a_list_keeps_its_items_although_no_two_rows_agree():
    cells = [f"Python;SQL;tool{place}" for place in range(60)]
    cleaned = column(cells)
    assert cleaned.values["x"].keys.to_pylist() == [cell.lower() for cell in cells]
    assert not cleaned.log.left_out
