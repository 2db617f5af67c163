from pathlib import Path

import numpy as np
import pytest
from tables import assert_fits, cars, plain, read_rows, write

from downslope import InputError

CARS = cars()
ROWS = [list(row) for row in CARS.itertuples(index=False)]
HEADER = list(CARS.columns)
TOTAL = list(CARS.sum())


@pytest.mark.parametrize("ending", ["\n", "\r\n", "\r", "\r\r\n"])
@pytest.mark.parametrize("separator", ",;\t| ")
def test_separators_and_line_ends(separator, ending):
    assert_fits(write(CARS, delimiter=separator, lineterminator=ending), CARS)


@pytest.mark.parametrize(
    ("encoding", "names"),
    [
        ("utf-8-sig", "kilométrage âge prix"),
        ("cp1252", "kilométrage âge prix€"),
        ("cp1250", "miejscowość długość wartość"),
        ("iso8859-2", "miejscowość długość wartość"),
        ("utf-16", "kilométrage âge prix"),
        ("cp1251", "пробег возраст стоимость"),
        ("gb18030", "行驶里程 车辆年龄 销售价格"),
        ("cp932", "走行距離 経過ねんすう 販売の価格"),
        ("cp949", "주행거리 차량나이 판매가격"),
    ],
)
def test_encodings(encoding, names):
    *features, target = names.split()
    model = assert_fits(write(ROWS, header=names.split(), encoding=encoding), CARS, target=target)
    assert list(model.theta) == features


@pytest.mark.parametrize("sign", "£€¥")
def test_a_windows_file_whose_only_odd_byte_is_a_currency_sign(sign):
    rows = [(km, age, f"{sign}{price}") for km, age, price in ROWS]
    assert assert_fits(write(rows, encoding="cp1252"), CARS).table_schema.target.unit == sign


LAYOUTS = {
    "title": [["Dealer stock, spring"], [], HEADER, *ROWS],
    "padded title": [["Stock 2024", "", ""], ["", "", ""], HEADER, *ROWS],
    "export details": [["Exported", "2024-03-01"], ["Rows", "40"], ["Sorted by", "price"], [], HEADER, *ROWS],
    "comments": [["# made by a script"], ["# on 3 May"], HEADER, *ROWS],
    "group row": [["Use", "", "Money"], HEADER, *ROWS],
    "units": [HEADER, ["km", "years", "EUR"], *ROWS],
    "repeated header": [HEADER, HEADER, *ROWS[:9], HEADER, *ROWS[9:]],
    "empty rows": [[], HEADER, [], *ROWS[:9], ["", "", ""], [" "], *ROWS[9:], [], ["", "", ""]],
    "empty columns": [["", row[0], "", *row[1:], ""] for row in [HEADER, *ROWS]],
    "separator after data rows": [HEADER, *([*row, ""] for row in ROWS)],
    "separator after the header": [[*HEADER, ""], *ROWS],
    "separator after some rows": [HEADER, *([*row, *[""] * (i % 3 == 0)] for i, row in enumerate(ROWS))],
    "separator after most rows": [HEADER, *([*row, *[""] * (i % 3 > 0)] for i, row in enumerate(ROWS))],
    "total": [HEADER, *ROWS, ["Total", *TOTAL[1:]]],
    "total and average": [HEADER, *ROWS, [], ["TOTAL:", *TOTAL[1:]], ["Average", 5, 250_000]],
    "subtotal": [HEADER, *ROWS[:20], ["Subtotal", 99, 5_000_000], *ROWS[20:]],
    "unlabelled total": [HEADER, *ROWS, TOTAL],
    "totals in words": [HEADER, *ROWS, ["Total sales", *TOTAL[1:]], ["Average price", 6, 250_000], ["Count", 40, 40]],
    "unlabelled total and average": [HEADER, *ROWS, TOTAL, [value / 40 for value in TOTAL]],
    "unlabelled total first": [HEADER, TOTAL, *ROWS],
    "a footer with figures": [HEADER, *ROWS, ["Number of records", "", 40], ["Exported by", "Bob", 2024]],
    "a small table below": [
        HEADER,
        *ROWS,
        [],
        ["year", "sold", "revenue"],
        [2022, 14, 3_500_000],
        [2023, 26, 6_500_000],
    ],
    "details that name the target": [["Report", "price", "list"], [], HEADER, *ROWS],
    "units with digits": [HEADER, ["km", "years", "$000"], *ROWS],
    "many comments": [*[["# a remark"]] * 120, HEADER, *ROWS],
    "footnote": [HEADER, *ROWS, [], ["Source: our own books, 2024"], ["* before tax"]],
    "index": [["", *HEADER], *([i, *row] for i, row in enumerate(ROWS))],
    "pandas index": [["Unnamed: 0", *HEADER], *([7 * i, *row] for i, row in enumerate(ROWS))],
    "R row numbers": [HEADER, *([i, *row] for i, row in enumerate(ROWS, 1))],
    "case and spaces": [[" KM", "Age ", "PRICE"], *ROWS],
    "quoted line breaks": [[*HEADER, "remark"], *([*row, f'line {i}\n"second", line'] for i, row in enumerate(ROWS))],
}


@pytest.mark.parametrize("layout", LAYOUTS)
def test_layouts(layout):
    assert_fits(write(LAYOUTS[layout], header=()), CARS)


@pytest.mark.parametrize("layout", [name for name in LAYOUTS if "separator" not in name and "R row" not in name])
def test_layouts_in_a_workbook(layout):
    import openpyxl

    book = openpyxl.Workbook()
    for row in LAYOUTS[layout]:
        book.active.append([None if cell == "" else cell for cell in row])
    book.save("cars.xlsx")
    assert_fits("cars.xlsx", CARS)


@pytest.mark.parametrize("layout", ["title", "padded title", "export details", "units", "group row", "repeated header"])
def test_the_header_is_found_without_the_targets_help(layout):
    with pytest.raises(InputError, match='Did you mean "price"'):
        plain(write(LAYOUTS[layout], header=()), "prise")


@pytest.mark.parametrize("above", [[], [["Some cars"], []]])
def test_no_header(above):
    assert list(assert_fits(write([*above, *ROWS], header=()), CARS, target=None).theta) == ["column_1", "column_2"]


def test_a_sep_line():
    Path("cars.csv").write_text("sep=^\n" + CARS.to_csv(sep="^", index=False))
    assert_fits("cars.csv", CARS)


def test_columns_aligned_by_spaces():
    Path("cars.data").write_text(
        "".join(f' {km:8}   {age:3} {price:12}\t"car no {km + age}" \n' for km, age, price in ROWS)
    )
    assert_fits("cars.data", CARS, target="column_3", exclude=["column_4"])


def test_columns_aligned_by_tabs():
    Path("cars.txt").write_text(
        "km\t\tage\tprice\n" + "".join(f"{km}\t{chr(9) * (km < 80_000)}{age}\t{price}\n" for km, age, price in ROWS)
    )
    assert_fits("cars.txt", CARS)


def test_a_space_after_each_comma():
    Path("cars.csv").write_text("km, age, price\n" + "".join(f'{km}, {age}, "{price:,}"\n' for km, age, price in ROWS))
    assert_fits("cars.csv", CARS)


def test_a_row_of_units_names_the_units():
    assert plain(write(LAYOUTS["units"], header=())).table_schema.target.unit == "€"


def test_duplicate_names():
    assert list(assert_fits(write(ROWS, header=["x", "X", "price"]), CARS).theta) == ["x", "X_2"]


def test_a_stray_quote_is_text():
    Path("cars.csv").write_text(
        "km,age,price,id\n" + "".join(f"{k},{a},{p},r{i}{chr(34) * (i == 3)}\n" for i, (k, a, p) in enumerate(ROWS))
    )
    assert_fits("cars.csv", CARS)


def test_a_company_called_total_is_data():
    frame = CARS.assign(brand=["Shell", "Total"] * 20)[["brand", *HEADER]]
    assert plain(write(frame)).table_schema.target.rows == 40


def test_each_groups_total_is_dropped():
    frame, rows = CARS.assign(make=["Ford"] * 15 + ["Opel"] * 21 + ["Fiat"] * 4)[["make", *HEADER]], []
    for make, group in frame.groupby("make", sort=False):
        rows += [*group.itertuples(index=False), [f"{make} Total", *group[HEADER].sum()]]
    assert plain(write([*rows, ["Grand Total", *TOTAL]], header=frame.columns)).theta == pytest.approx(
        plain(frame).theta
    )


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("km,age,price\n" + "1,2,3\n2,1,5\n3,3,8\n" + "age,km,price\n1,2,3\n4,4,4\n", "other columns, begin on line 5"),
        ('x,town,price\n1,Leeds,10\n2,",21\n3,York,29\n4,",42\n5,Hull,50\n', "line 3: a quote"),
        ('"km,age,price"\n"1,2,3"\n"2,1,5"\n', "one quoted cell"),
    ],
)
def test_what_cannot_be_read_safely_is_refused(text, said):
    Path("cars.csv").write_text(text)
    with pytest.raises(InputError, match=said):
        plain("cars.csv")


def test_a_row_whose_cells_slid_into_a_blank_column_is_listed():
    rows = [[*row, "nice" * (i % 4 == 0)] for i, row in enumerate(ROWS)]
    assert_fits(write([*rows, [45, 500, 3, 320_000, ""]], header=[*HEADER, "id"]), CARS, exclude=["id"])


def test_a_file_may_leave_its_trailing_blanks_off():
    rows = [[*row, *["nice"] * (i % 10 == 0)] for i, row in enumerate(ROWS)]
    assert_fits(write(rows, header=[*HEADER, "remark"]), CARS, exclude=["remark"])


def test_text_as_numpy_and_pandas_print_it():
    np.savetxt("numpy.txt", CARS, header="km age price")
    Path("pandas.txt").write_text(CARS.set_axis(range(0, 120, 3)).to_string())
    for name in ("numpy.txt", "pandas.txt"):
        assert list(assert_fits(name, CARS).theta) == ["km", "age"]


def test_a_cell_merged_downward_holds_for_its_rows():
    frame = CARS.assign(make=["Ford"] * 25 + ["Opel"] * 15, line=range(40)).set_index(["make", "line"])
    frame.to_excel("cars.xlsx")
    assert plain("cars.xlsx").theta == pytest.approx(plain(frame).theta) and "make=Opel" in plain(frame).theta


def test_guesses_can_be_overridden():
    name = write(LAYOUTS["total"], header=())
    assert plain(name, keep_totals=True).table_schema.target.rows == 41
    assert_fits(
        write([[2019, 2020, 2021], *ROWS], header=(), delimiter="~"), CARS, target="2021", separator="~", header_line=1
    )


def test_dropped_rows_are_listed_with_their_lines(run):
    rows = [[*row, "a\nb" if i == 0 else "c"] for i, row in enumerate(ROWS)]
    odd = [[1, 2], [], [1, 2, 3, 4, 5], [5000, 3, "On request", "d"], [6000, 4, "", "e"]]
    said = run(write([["Title"], [*HEADER, "id"], *rows[:5], *odd, *rows[5:]], header=()))
    listed = [(row["file"], int(row["line"]), row["row"]) for row in read_rows(said.folder / "dropped_rows.csv")]
    assert listed == [
        ("cars.csv", 9, "1,2"),
        ("cars.csv", 11, "1,2,3,4,5"),
        ("cars.csv", 12, "5000 | 3 | On request | d"),
        ("cars.csv", 13, "6000 | 4 |  | e"),
    ]
    assert said.result["rows"] == {"read": 44, "used": 40, "dropped": 4}
    assert "wrong number of cells" in said.report
