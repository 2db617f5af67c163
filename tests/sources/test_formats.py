import datetime
import json
import sqlite3
import zipfile
from decimal import Decimal
from pathlib import Path

import openpyxl
import pandas as pd
import pyarrow as pa
import pyarrow.parquet as pq
import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope import InputError
from downslope.sources.partition import Request

FRAME = pd.DataFrame({"town": ["Łódź", 'a "]", b'], "price": [1.5, 2.0]})
COLUMNS = FRAME.to_dict("list")


@pytest.mark.parametrize("indent", [None, 2])
@pytest.mark.parametrize("orient", ["records", "columns", "index", "split", "table"])
def test_json_as_pandas_writes_it(read, orient, indent):
    FRAME.to_json("a.json", orient=orient, indent=indent)
    assert COLUMNS.items() <= read("a.json").items()


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "document", [COLUMNS, {"count": 2, "results": FRAME.to_dict("records")}, [list(FRAME), *FRAME.to_numpy().tolist()]]
)
def test_json_as_services_send_it(read, document, encoding):
    Path("a.json").write_text(json.dumps(document, ensure_ascii=False), encoding=encoding)
    assert read("a.json") == COLUMNS


@given(st.lists(st.text(max_size=9).map("x{}".format), min_size=1), st.integers(1, 30), st.sampled_from([None, 0, 2]))
def test_a_json_array_reads_alike_in_chunks_of_any_size(read, monkeypatch, texts, chunk, indent):
    monkeypatch.setattr("downslope.sources.json_documents._CHUNK_CHARACTERS", chunk)
    written = json.dumps([{"text": text} for text in texts], indent=indent)
    Path("a.json").write_text(written)
    assert read("a.json") == {"text": texts}
    Path("a.json").write_text(written[:-1])
    with pytest.raises(InputError, match="truncated"):
        read("a.json")


def test_typed_cells_lose_nothing(read):
    table = pa.table(
        {
            "price": pa.array([Decimal("1.25")], pa.decimal64(10, 2)),
            "lap": pa.array([83_250], pa.duration("ms")),
            "start": pa.array([datetime.time(8, 30)]),
        }
    )
    pq.write_table(table, "a.parquet")
    assert read("a.parquet") == read(table) == {"price": [Decimal("1.25")], "lap": [83.25], "start": ["08:30:00"]}


def test_pandas_own_types_are_read_as_they_print(read):
    frame = pd.DataFrame({"quarter": pd.period_range("2011Q1", periods=1, freq="Q"), "band": pd.cut([1], [0, 5])})
    assert read(frame) == {"quarter": ["2011Q1"], "band": ["(0, 5]"]}


def test_a_categorical_type_is_passed_on(opened):
    frame = FRAME.assign(shop=pd.Categorical([7, 9]), fuel=pd.Categorical(["a", "b"]))
    frame.to_parquet("a.parquet")
    for data in (frame, pa.table(frame), "a.parquet"):
        assert opened(data).categorical == {"shop", "fuel"}


def test_excel_times_and_durations_are_clock_text(read):
    book = openpyxl.Workbook()
    for cell in (
        "price",
        datetime.time(3, 46, 57),
        datetime.timedelta(hours=27, seconds=0.25),
        datetime.timedelta(hours=30),
    ):
        book.active.append([cell])
    book.save("a.xlsx")
    assert read("a.xlsx") == {"price": ["03:46:57", "27:00:00.25", "30:00:00"]}


@pytest.mark.parametrize(("sheet", "value"), [("Notes", None), ("Notes", "stray"), ("Sheet1", None)])
def test_a_far_cell_that_is_not_part_of_the_table(read, sheet, value):
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as writer:
        FRAME.to_excel(writer, index=False)
        writer.book.create_sheet("Notes")["A1"] = "Made in spring"
        writer.book[sheet].cell(1_000_000, 16_000, value).number_format = "0.00"
    assert read("a.xlsx") == COLUMNS


def test_an_oversized_sheet_is_refused_before_it_is_loaded(read, monkeypatch):
    with pd.ExcelWriter("a.xlsx", engine="openpyxl") as writer:
        FRAME.to_excel(writer, index=False)
        writer.book.active.cell(1_000_000, 51, "stray")
    monkeypatch.delattr("downslope.sources.workbook._loaded")
    with pytest.raises(InputError, match="51,000,000 cells"):
        read("a.xlsx")


def test_formats_that_are_not_read_are_named(read):
    FRAME[["price"]].to_stata("old.dta")
    FRAME.to_stata("new.csv", version=118)
    Path("a.sav").write_bytes(b"$FL2@(#) SPSS DATA FILE" + bytes(range(256)))
    Path("a.sas7bdat").write_bytes(bytes(12) + b"\xc2\xea\x81\x60" + bytes(range(256)))
    FRAME.to_sql("sales", connection := sqlite3.connect("shop.db"))
    connection.close()
    with zipfile.ZipFile("shop.zip", "w") as archive:
        archive.write("shop.db")
    kinds = {"old.dta": "Stata", "new.csv": "Stata", "a.sav": "SPSS", "a.sas7bdat": "SAS", "shop.zip": "SQLite"}
    for name, kind in kinds.items():
        with pytest.raises(InputError, match=f"is an? {kind}"):
            read(name)


@pytest.mark.parametrize("group_rows", [None, 1000])
def test_wide_parquet_reads_the_same_in_strips(opened, read, monkeypatch, small_blocks, group_rows):
    rows = range(5001)
    table = pa.table({"make": [f"m{i % 7}" for i in rows], **{f"x{j}": [i * j / 7 for i in rows] for j in range(9)}})
    pq.write_table(table, "wide.parquet", row_group_size=group_rows)
    monkeypatch.setattr("downslope.sources.parquet.MOST_PAGE_BYTES", 50_000)
    assert read("wide.parquet") == table.to_pydict()
    partitions = opened("wide.parquet").partitions
    for request in (Request(), Request(rows=100), Request(needed=frozenset({"x3"}))):
        batches = [batch for partition in partitions for batch in partition.batches(request)]
        assert [cell for batch in batches for cell in batch.table["x3"].to_pylist()] == table["x3"].to_pylist()
        assert len(partitions) > 1 and [batch.closes for batch in batches].index(True) == len(batches) - 1


def test_json_dates_stay_as_they_are_written(read):
    Path("a.jsonl").write_text('{"sold": "2024-03-01T00:30:00+02:00", "car": {"made": "2019-05-01"}, "price": 1}\n')
    assert read("a.jsonl") == {"sold": ["2024-03-01T00:30:00+02:00"], "car.made": ["2019-05-01"], "price": [1]}
