import unicodedata
from datetime import date, timedelta

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import assert_fits, cars, codes, ols, plain, with_fuel, write

from downslope import InputError
from downslope.cleaning.reading import read_numbers_of

CARS = cars()
GAP = None


def read(cells, name="x", delimiter=",", **settings):
    """How a column of these cells is read from a file, and the model that it went into."""
    frame = CARS[["age", "price"]].round().astype(int).assign(**{name: (cells * 40)[:40]})
    model = plain(write(frame, delimiter=delimiter), **settings)
    values = read_numbers_of(model.table_schema.columns[name], pa.array(cells))
    return [None if np.isnan(value) else value for value in values], model


@pytest.mark.parametrize(
    ("cells", "values", "unit"),
    [
        (["1,234.5", "12", "1,234,567"], [1234.5, 12, 1234567], ""),
        (["1.234,5", "12", "48.000"], [1234.5, 12, 48000], ""),
        (["2,6", "0,758", "1,250"], [2.6, 0.758, 1.25], ""),
        (["48.000", "950", "7.500"], [48000, 950, 7500], ""),
        (["45,000", "1,250", "980"], [45000, 1250, 980], ""),
        (["4,25,000", "80,000", "1,20,00,000"], [425000, 80000, 12000000], ""),
        (["1 234,5", "1\u202f000", "12\u00a0345"], [1234.5, 1000, 12345], ""),
        (["1'234.5", "1’000", "7"], [1234.5, 1000, 7], ""),
        (["1e3", "2.5E-2", ".5", "+3", "4."], [1000, 0.025, 0.5, 3, 4], ""),
        (["$5", "US$ 7.25", "9 USD", "12"], [5, 7.25, 9, 12], "$"),
        (["€ 48.000", "7.500 €", "EUR 12.990,-"], [48000, 7500, 12990], "€"),
        (["-$5", "$-6", "($7)", "$(8)", "9-", "−$10", "- $11", "$1"], [-5, -6, -7, -8, -9, -10, -11, 1], "$"),
        (["1,200.50 CR", "300.00 DR"], [-1200.5, 300], ""),
        (["CHF 1’200.–", "CHF 950.-", "1’000.--"], [1200, 950, 1000], "chf"),
        (["10.552,– €", "7.125,-"], [10552, 7125], "€"),
        (["8000万円", "1.2億円"], [8e7, 1.2e8], "円"),
        (["$5", "$ -", "$7*"], [5, 0, 7], "$"),
        (["R 45,222", "\u200eR ４５"], [45222, 45], "r"),
        (["950000", "1.5M"], [950000, 1.5e6], ""),
        (["800M", "1.2B"], [8e8, 1.2e9], ""),
        (["97214", "1.2L"], [97214, 120000], ""),
        (["1.2L", "2.0L"], [1.2, 2], "l"),
        (["$900k-$1.2M", "$1.2T"], [1.05e6, 1.2e12], "$"),
        (["0.05", "0.1", "7%"], [0.05, 0.1, 0.07], ""),
        (["600", "2000", "-200", "900"], [600, 2000, GAP, 900], ""),
        (["5", "30", "997", "998", "999", "12"], [5, 30, GAP, GAP, GAP, 12], ""),
        (["139", "489", "999", "250"], [139, 489, 999, 250], ""),
        (["3", "000", "7", "9", "1", "4"], [3, 0, 7, 9, 1, 4], ""),
        (["45%", "7.5 %", "-3%"], [45, 7.5, -3], "%"),
        (["45k", "1.5M", "2 bn", "800"], [45e3, 1.5e6, 2e9, 800], ""),
        (["₹ 4.5 Lakh", "Rs. 1.2 Cr", "Rs 50 L", "₹90,000"], [450000, 12e6, 5e6, 90000], "₹"),
        (["1.5 m", "2 m", "150 cm"], [1.5, 2, 1.5], "m"),
        (["45,000 kms", "12 Km", "7", "10 miles"], [45000, 12, 7, 16.09344], "km"),
        (["100 m2", "80 m²", "1000 sq. ft"], [100, 80, 92.90304], "m²"),
        (["1 year", "3 years", "18 months", "10+ years"], [1, 3, 1.5, 10], "years"),
        (["1000 - 2000", "10–20", "5 to 7", "-4 - -2", "50-60k"], [1500, 15, 6, -3, 55000], ""),
        (["$50k-$70k", "$1,000"], [60000, 1000], "$"),
        (["5.5 l/100km", "7 l/100km"], [5.5, 7], "l/100km"),
        (
            ["1", "2", "", "NA", "n/a", "?", "-", "NULL", "None", "#DIV/0!", "#N/A", "inf", "-Infinity", "nan"],
            [1, 2, *[GAP] * 12],
            "",
        ),
        (["3", "8", "-999", "5", "0"], [3, 8, GAP, 5, 0], ""),
        (["30", "80", "9999", "55"], [30, 80, GAP, 55], ""),
        (["-200", "-150", "-20", "300"], [-200, -150, -20, 300], ""),
        (["-1", "0", "1"], [-1, 0, 1], ""),
        (["0", "1990", "2005"], [0, 1990, 2005], ""),
    ],
)
def test_numbers(cells, values, unit):
    got, model = read(cells)
    assert got == [value and pytest.approx(value, rel=1e-14) for value in values]
    assert model.table_schema.columns["x"].unit == unit


def test_the_files_other_columns_settle_a_decimal_mark():
    frame = CARS.assign(km=CARS.km + 123)
    rows = [
        (f"{km:,}".replace(",", "."), age, str(price).replace(".", ","))
        for km, age, price in frame.itertuples(index=False)
    ]
    assert "ambiguous-number" not in codes(assert_fits(write(rows, delimiter=";"), frame))


def test_a_decimal_mark_that_nothing_settles_is_a_finding_with_an_option():
    values, model = read(["48.000", "7.500"], delimiter=";")
    assert values == [48000, 7500] and "ambiguous-number" in codes(model)
    values, model = read(["48.000", "7.500"], delimiter=";", decimal="point")
    assert values == [48, 7.5] and "ambiguous-number" not in codes(model)


def test_a_unit_that_cannot_be_converted_is_kept_apart():
    values, model = read(["23.4 kmpl", "17 kmpl", "20 kmpl", "26.6 km/kg", "19 kmpl", "30 km/kg", "11 kmpl"])
    assert values == [23.4, 17, 20, GAP, 19, GAP, 11]
    assert "x[km/kg]" in model.theta


def test_bare_numbers_take_the_unit_in_the_columns_name():
    assert read(["1000", "1200", "900", "100 Sq. Meter"], "total_sqft")[0][3] == pytest.approx(1076.391, rel=1e-6)


def test_a_target_in_a_second_currency_is_dropped_and_never_mixed():
    rows = [(km, age, f"${price}") for km, age, price in CARS.itertuples(index=False)]
    assert_fits(write([*rows, (5000, 2, "€9.5")]), CARS)


def test_a_code_proven_in_one_column_is_a_gap_where_it_stands_alone_in_another():
    frame = CARS.assign(km=CARS.km / 100 - 130)
    coded = frame.assign(km=frame.km.where(frame.index % 8 > 0, -200), unused=[-200, 5, 6, 7] * 10)
    model = plain(coded, exclude=["unused"])
    assert model.theta["km"] == pytest.approx(ols(frame.assign(km=coded.km, flag=coded.km == -200)).params["km"])
    assert "missing(km)" in model.theta and "missing-code" in codes(model)
    assert "missing(km)" not in plain(coded.drop(columns="unused")).theta


def test_a_coded_target_is_dropped_unless_codes_are_kept():
    frame = pd.concat([CARS, CARS[:3].assign(price=-999)])
    assert_fits(frame, CARS)
    assert plain(frame, keep_codes=True).table_schema.target.rows == 43


def test_gaps_are_filled_with_the_mean_and_flagged():
    gappy = CARS.assign(age=CARS.age.where(CARS.index % 7 > 0))
    right = ols(gappy.fillna(gappy.mean()).assign(flag=gappy.age.isna())).params
    assert list(plain(gappy).theta.values()) == pytest.approx(list(right[1:]))
    assert plain(gappy.fillna(0), missing=["age:0"]).theta == pytest.approx(plain(gappy).theta)


def terms(cells, name="c", **settings):
    return [
        term
        for term in plain(write(CARS.assign(**{name: (cells * 40)[:40]})), **settings).theta
        if term not in ("km", "age")
    ]


@pytest.mark.parametrize(
    ("cells", "expected"),
    [
        (["Diesel", "Petrol", "Petrol", " PETROL ", "petrol.", "Diesel"], ["c=Diesel"]),
        (["Citroën C3", unicodedata.normalize("NFD", "Citroën  C3"), "Ｆiat", "Fiat", "Fiat"], ["c=Citroën C3"]),
        (["None", "Single", "Single", "", "NA"], ["c=(blank)", "c=NA", "c=None"]),
        (["A", "A", "A", "", "#N/A", "?", "B"], ["c=(blank)", "c=B"]),
        (["*", "**", "**", "***"], ["c=*", "c=***"]),
        (["Yes", "no", "Y", "FALSE", "true"], ["c=Yes"]),
        (["01720", "60614", "60614"], ["c=01720"]),
        (["1Story", "2Story", "1.5Fin", "1Story"], ["c=1.5Fin", "c=2Story"]),
        ([*"ABA" * 12, "w", "x", "y", "z"], ["c=B", "c=(other)"]),
        ([f"plate {i}" for i in range(40)], []),
        (["same"], []),
        ([""], []),
        ([0.1], []),
        (list(range(100, 140)), ["c"]),
    ],
)
def test_kinds_of_column(cells, expected):
    assert terms(cells) == expected


@pytest.mark.parametrize("name", ["id", "Listing ID", "customerId", "userid", "Car No.", "Ticket #", "No", "row"])
def test_a_number_named_like_an_identifier_is_left_out_unless_asked_for(name):
    cells = [37 * i % 101 for i in range(40)]
    assert terms(cells, name) == []
    assert terms(cells, name, features=["km", "age", name]) == [name]


@pytest.mark.parametrize("name", ["zip", "Postal Code", "store_id"])
def test_named_codes_are_categories_unless_told_otherwise(name):
    assert terms([98178, 98125, 98125], name) == [f"{name}=98178"]
    assert terms([98178, 98125, 98125], name, numeric=[name]) == [name]


def test_a_number_can_be_made_a_category():
    assert terms([4, 6, 6, 8], categorical=["c"]) == ["c=4", "c=8"]


DAYS = [date(2021, 7, 4) + timedelta(days=9 * i + i % 4) for i in range(40)]


@pytest.mark.parametrize(
    "form",
    [
        "%Y-%m-%d",
        "%d/%m/%Y",
        "%m/%d/%Y",
        "%d.%m.%y",
        "%Y/%m/%d",
        "%Y%m%d",
        "%Y%m%dT000000",
        "%d %b %Y",
        "%B %d, %Y",
        "%d-%b-%y",
        "%Y-%m-%dT00:00:00Z",
        "%m/%d/%Y 12:00 AM",
        "%Y年%m月%d日",
        "%Y-%b-%d",
        "%a %b %d 00:00:00 %Y",
        "%A %d/%m/%Y",
        "%Y. %m. %d.",
        "%m.%d.%Y",
        "%B %d, %Y at 12:00 AM",
        "%Y-%m-%d 00:00:00 EST",
    ],
)
def test_dates_give_a_trend_per_year(form):
    years = [1970 + (day - date(1970, 1, 1)).days / 365.2425 for day in DAYS]
    assert_fits(
        write(CARS.assign(sold=[day.strftime(form) for day in DAYS])),
        CARS.assign(sold=years)[["km", "age", "sold", "price"]],
        1e-7,
    )


@pytest.mark.parametrize("form", ["%m/%Y", "%m-%Y", "%m.%Y", "%Y/%m", "%Y-%m", "%b-%y", "%B %Y"])
def test_months_give_a_trend_too(form):
    months = pd.to_datetime([day.replace(day=1) for day in DAYS])
    assert plain(write(CARS.assign(sold=months.strftime(form)))).theta == pytest.approx(
        plain(CARS.assign(sold=months)).theta
    )


def test_a_compact_date_with_a_gap_is_still_a_date():
    cells = ["NA", *(day.strftime("%Y%m%d") for day in DAYS[1:])]
    assert plain(write(CARS.assign(listed=cells))).theta == pytest.approx(
        plain(CARS.assign(listed=[None, *DAYS[1:]])).theta
    )


def test_a_year_that_may_come_first_is_not_guessed():
    name = write(CARS.assign(sold=[day.strftime("%y-%m-%d") for day in DAYS]))
    assert "ambiguous-date" in codes(plain(name))
    assert plain(name, date_order="year-first").theta == pytest.approx(plain(CARS.assign(sold=DAYS)).theta)


def test_an_ambiguous_date_is_never_guessed():
    cells = [f"{i % 11 + 1:02}/{i % 7 + 1:02}/2020" for i in range(40)]
    model = plain(write(CARS.assign(sold=cells)))
    assert "sold" not in model.theta and "--date-order" in model.findings[0]["message"]
    with pytest.raises(InputError, match="--date-order"):
        plain("cars.csv", features=["km", "sold"])
    assert (
        plain("cars.csv", date_order="day-first").theta["sold"]
        != plain("cars.csv", date_order="month-first").theta["sold"]
    )


def test_duplicates_are_kept_in_one_fold_or_dropped_on_request():
    doubled = pd.concat([CARS, CARS])
    model = assert_fits(doubled, doubled)
    assert "duplicates" in codes(model)
    assert model.validation == pytest.approx(plain(CARS).validation)
    assert_fits(doubled, CARS, drop_duplicates=True)
    assert plain(doubled.assign(id=range(80)), drop_duplicates=True).table_schema.target.rows == 80


NUMBERS = [
    str,
    "{:,}".format,
    "$ {:,}".format,
    "{:,} km".format,
    lambda value: f"{value / 1000}k",
    lambda value: f"{value - 500} - {value + 500}",
]


@given(
    st.integers(0, 10**6),
    st.sampled_from(",;\t|"),
    st.sampled_from(["utf-8", "utf-8-sig", "utf-16"]),
    st.sampled_from(NUMBERS),
    st.sets(st.sampled_from(["european", "title", "total", "blank", "repeat", "trailing", "index", "shout"])),
)
def test_any_mix_of_forms_gives_the_clean_tables_theta(seed, separator, encoding, number, quirks):
    frame = with_fuel(cars(40, seed), seed)
    swap = str.maketrans(",.", ".,") if "european" in quirks else {}
    header = ["KM", "Age", "fuel", "Price"] if "shout" in quirks else ["km", "age", "fuel", "price"]
    rows = [
        [
            number(km).translate(swap),
            age,
            fuel.upper() if "shout" in quirks and age % 2 else fuel,
            f"{price:,.2f}".translate(swap),
        ]
        for km, age, price, fuel in frame.itertuples(index=False)
    ]
    if "index" in quirks:
        header, rows = ["", *header], [[i, *row] for i, row in enumerate(rows)]
    rows[20:20] = [header] * ("repeat" in quirks) + [[], [""] * len(header)] * ("blank" in quirks)
    rows += [["Total", *[""] * (len(header) - 2), f"{frame.price.sum():,.2f}".translate(swap)]] * ("total" in quirks)
    rows = [[*row, ""] for row in rows] if "trailing" in quirks else rows
    model = plain(
        write(
            [*[["Stock, May"], []] * ("title" in quirks), header, *rows],
            header=(),
            delimiter=separator,
            encoding=encoding,
        )
    )
    assert list(model.theta.values()) == pytest.approx(list(plain(frame).theta.values()), rel=1e-8)
