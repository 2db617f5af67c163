import csv
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from downslope import InputError
from downslope.config import limits
from downslope.sources.dialect import detect_encoding
from downslope.sources.partition import Request

BODY = "".join(f"{i},{2 * i + 1}\n" for i in range(1, 31))


def put(text):
    Path("a.csv").write_bytes(text.encode())
    return "a.csv"


@pytest.mark.parametrize(
    ("row", "is_units"),
    [
        ("(150),(1200)", False),
        ("($1.5),(2.5%)", False),
        ("[12],[13]", False),
        ("$1000,$1000", False),
        ("(km),($000)", True),
        ("[m2],'000 EUR", True),
        ("(1/min),(per 1000)", True),
    ],
)
def test_a_first_row_is_units_only_if_it_cannot_be_numbers(opened, row, is_units):
    source = opened(put(f"km,price\n{row}\n{BODY}"))
    assert (bool(source.units), source.lines_above, len(source.sample_table())) == (
        is_units,
        1 + is_units,
        31 - is_units,
    )


@pytest.mark.parametrize("above", ["km,cost\n" + BODY, "1,2\n2,3\n3,4\n", "a,b,c\n" + BODY.replace("\n", ",1\n")])
def test_rows_above_the_header_are_never_skipped_on_a_guess(read, above):
    with pytest.raises(InputError, match="rows of data above the header"):
        read(put(f"{above}km,price\n{BODY}"))
    assert len(read("a.csv", header_line=above.count("\n") + 1)["km"]) == 30


@pytest.mark.parametrize("above", ["Exported,2024-03-01\nRows,40\nVersion,2\nPage,1\n", "lat,lon\n52.5,13.4\n\n"])
def test_export_details_are_skipped_and_counted(opened, above):
    assert opened(put(f"{above}km,price\n{BODY}")).lines_above == above.count("\n") + 1


@given(
    st.lists(st.sampled_from(["7,8", "", "1,2,3", " ", '5,"a\n\nb"']), max_size=12),
    st.sampled_from(["", "Sales\n\n"]),
    st.sampled_from(["\n", "\r\n", "\r\r\n", "\r"]),
)
def test_every_line_is_accounted_for(opened, rows, title, ending):
    text = title + "km,price\n" + BODY + "".join(f"{row}\n" for row in rows)
    source = opened(put(text.replace("\n", ending)))
    [batch] = [batch for partition in source.partitions for batch in partition.batches(Request())]
    continued = 2 * rows.count('5,"a\n\nb"')
    assert source.lines_above + len(batch.table) + len(batch.ragged) + len(batch.blank_lines) + continued == text.count(
        "\n"
    )
    assert batch.table["km"].to_pylist()[:30] == list(map(str, range(1, 31)))


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
def test_blank_lines_are_rows_on_request(read, ending):
    name = put("price\n2\n\n4\n\n".replace("\n", ending))
    assert read(name) == {"price": ["2", "4"]}
    assert read(name, blank_rows=True) == {"price": ["2", None, "4"]}


@pytest.mark.parametrize("doubled", [True, False])
def test_quotes_may_be_doubled_or_escaped(read, doubled):
    texts = ['15" rims, black', 'a "b", c', 'wheels 15"', "C:\\cars\\", "plain", 'two\n"lines"']
    if not doubled:
        texts.remove("C:\\cars\\")
    with Path("a.csv").open("w", newline="") as file:
        dialect = {"doublequote": doubled, "escapechar": None if doubled else "\\", "quoting": csv.QUOTE_NONNUMERIC}
        csv.writer(file, **dialect).writerows([["text", "price"], *([text, 5] for text in texts)])
    assert read("a.csv") == {"text": texts, "price": ["5"] * len(texts)}


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("price (£);£12k;£5 pw", "cp1252"),
        ("area m³;Citroën;£5", "cp1252"),
        ("Besançon;Nîmes;Sète", "cp1252"),
        ("Tromsø;España", "cp1252"),
        ("Łódź;Kraków", "cp1250"),
        ("Plzeň;České Budějovice", "cp1250"),
        ("Győr;Pécs;Hódmezővásárhely", "cp1250"),
    ],
)
def test_western_and_central_european_text_are_told_apart(text, encoding):
    data = text.encode(encoding)
    assert data.decode(detect_encoding(data)) == text


@pytest.mark.parametrize("cell", ["x", "x" * 99 + "\n"], ids=["one line", "many"])
@pytest.mark.parametrize("rows_before", [0, 5000])
def test_the_row_limit_holds_anywhere(read, cell, rows_before):
    def long(size):
        return put("text,price\n" + "a,1\n" * rows_before + f'"{cell * (size // len(cell))}",2\n' + "b,3\n" * 9)

    assert len(read(long(limits.LINE_BYTES - 100))["price"]) == rows_before + 10
    with pytest.raises(InputError, match="longer than the limit"):
        read(long(limits.LINE_BYTES + 200))


@pytest.mark.parametrize("make", ["Ford", "Citroën"])
def test_a_stray_zero_byte_does_not_make_a_binary_file(read, make):
    Path("a.csv").write_bytes(f"make,price\n{make}\0,1\n".encode() + f"{make},2\n".encode() * 30)
    assert read("a.csv")["make"] == [f"{make}\0"] + [make] * 30
