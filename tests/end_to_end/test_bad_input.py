"""Refusals, stated limits, and fuzzing of our own parsers. HYPOTHESIS_PROFILE=fuzz runs the last for longer."""

from pathlib import Path

import numpy as np
import openpyxl
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given
from hypothesis import strategies as st
from tables import cars, plain, write

import downslope
from downslope import DownslopeError, InputError
from downslope.cleaning.columns import Number
from downslope.cleaning.reading import read_numbers_of
from downslope.config import limits

CARS = cars()
TEXT = CARS.to_csv(index=False).encode()


@pytest.mark.parametrize(
    ("name", "content", "said"),
    [
        ("a.csv", b"", "is empty"),
        ("a.csv", b"\n \n", "is empty"),
        ("a.csv", b"km,age,price\n", "no rows"),
        ("a.csv", b"km,age,price\n1,2,3\n", "only one usable row"),
        ("a.csv", b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR" + bytes(range(256)), "binary"),
        ("a.csv", b"<!DOCTYPE html><html>Sign in</html>", "web page"),
        ("a.csv", TEXT + b'5,"unclosed,3\n' + TEXT, "line 42"),
        ("a.csv", b"km,price\n1,low\n2,high\n3,low\n", '"price" is not numeric'),
        ("a.csv", b"km,price\n1,5\n2,5\n3,5\n", "5 in every row"),
        ("a.csv", TEXT + b"1,2,\n" * 50, "50 of 90 rows would be dropped"),
        ("a.csv", b"km,price\n" + b"x1,1,500\n" * 9, "header names 2 columns"),
        ("a.parquet", CARS.to_parquet()[:-50], "truncated"),
        ("a.xlsx", b"PK\x03\x04 cut short", "truncated"),
        ("a.jsonl", b"[1, 2]\n", "not a JSON object"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_refusal_names_the_file_and_the_cause(run, name, content, said):
    Path(name).write_bytes(content)
    message = run(name, "--form", "plain", status=2).err
    assert name in message and said in message and message.count("\n") == 1


def test_a_table_whose_other_columns_are_constant_is_refused(run):
    Path("a.csv").write_bytes(b"km,price\n1,5\n1,6\n1,8\n")
    assert "no usable feature" in run("a.csv", "--form", "plain", status=2).err


@pytest.mark.parametrize(
    ("header", "said"), [(["a", "b", "c"], "shares no columns"), (["km", "age", "cost"], 'has no column "price"')]
)
def test_a_stranger_in_the_folder(header, said):
    write(CARS, "parts/1.csv")
    write(CARS.to_numpy(), "parts/2.csv", header)
    with pytest.raises(InputError, match=rf"2\.csv {said}"):
        plain("parts")


def test_most_rows_may_be_dropped_on_request():
    Path("a.csv").write_bytes(TEXT + b"1,2,\n" * 50)
    assert plain("a.csv", max_dropped=0.9).table_schema.target.rows == 40


def test_the_column_limit():
    def wide(columns):
        return write(
            [[i, 2 * i + i % 3, *[0] * (columns - 2)] for i in range(12)],
            header=["km", "price", *(f"c{i}" for i in range(columns - 2))],
        )

    assert list(plain(wide(limits.COLUMNS), features=["km"]).theta) == ["km"]
    with pytest.raises(InputError, match="limit is 5,000"):
        plain(wide(limits.COLUMNS + 1))


def test_the_term_limit(monkeypatch):
    monkeypatch.setattr(limits, "TERMS", 6)
    assert len(plain(CARS, degree=3).theta) == 6
    with pytest.raises(InputError, match="8 terms"):
        plain(CARS, degree=4)


@pytest.mark.parametrize("place", [0, 39])
def test_the_line_limit(place):
    def long(size):
        return write(CARS.assign(id=["x" * size if i == place else str(i) for i in range(40)]))

    assert plain(long(limits.LINE_BYTES - 100)).table_schema.target.rows == 40
    with pytest.raises(InputError, match="longer than the limit"):
        plain(long(limits.LINE_BYTES + 1))


def test_the_workbook_limits(monkeypatch):
    CARS.to_excel("cars.xlsx", index=False)
    monkeypatch.setattr(limits, "WORKBOOK_CELLS", 41 * 3)
    assert plain("cars.xlsx").table_schema.target.rows == 40
    book = openpyxl.load_workbook("cars.xlsx")
    book.active["XFD1048576"] = "stray"
    book.save("stray.xlsx")
    with pytest.raises(InputError, match="stray cells"):
        plain("stray.xlsx")
    monkeypatch.setattr(limits, "WORKBOOK_BYTES", 10_000)
    with pytest.raises(InputError, match="unpacks to"):
        plain("cars.xlsx")


def test_the_limit_on_listed_rows(run, monkeypatch):
    monkeypatch.setattr(limits, "LISTED_ROWS", 3)
    Path("a.csv").write_bytes(TEXT + b"1,2,\n" * 5)
    said = run("a.csv")
    assert said.result["rows"]["dropped"] == 5 and "stops at 3 rows" in said.report
    assert len(pd.read_csv(said.folder / "dropped_rows.csv")) == 3


PIECES = [*"0123456789.,' -+()$€%/:eEkmT\"\u00a0−²½９", "00", "999", "2020", "lakh", " to ", "km", "Jan", "NA", "1e999"]
CELLS = st.lists(st.sampled_from(PIECES), max_size=9).map("".join)


@given(
    st.lists(CELLS | st.text(max_size=8), max_size=12),
    st.sampled_from([None, "day-first", "month-first"]),
    st.sampled_from(["point", "comma"]),
)
@example(["¹", "\uf000"], None, "point")
def test_a_cell_reads_the_same_alone_as_among_others(cells, order, mark):
    column = Number(name="x", source="x", date_order=order, decimal=mark)
    together = read_numbers_of(column, pa.array(cells, pa.string()))
    assert not np.isinf(together).any()
    np.testing.assert_array_equal(together, [read_numbers_of(column, pa.array([cell]))[0] for cell in cells])


@given(st.floats(-1e15, 1e15), st.sampled_from(["{!r}", "{:,.2f}", "{:e}", "{:,.0f}"]))
def test_number_text_is_read_as_python_reads_it(value, form):
    text = form.format(value)
    assert read_numbers_of(Number(name="x", source="x"), pa.array([text]))[0] == float(text.replace(",", ""))


@given(
    st.lists(
        st.sampled_from(
            [
                *',;\t\n\n\r" ',
                "price",
                "km",
                "1",
                "2",
                "3.5",
                "1,5",
                "Total",
                "é",
                "-999",
                "1/2/20",
                "1,2\n",
                "3,5\n",
                "4,9\n",
            ]
        ),
        max_size=40,
    ).map("".join),
    st.sampled_from(["price", None]),
)
@example('km,price\n"', "price")
def test_any_text_gives_a_finite_model_or_a_message(text, target):
    Path("a.csv").write_text(text, newline="")
    try:
        model = downslope.fit("a.csv", target)
    except DownslopeError as error:
        assert "what its name says" not in str(error)
    else:
        assert np.isfinite(list(model.theta.values())).all()
