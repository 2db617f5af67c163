from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from cleaned import clean
from hypothesis import assume, given
from hypothesis import strategies as st
from tables import cars, plain, with_fuel, write

NAMES = [
    *("covid", "paid", "reynolds_number", "views_num", "income_by_zip", "zip", "min_stay", "index", "order", "no"),
    *("key", "id", "total", "date", "time", "year", "serial", "price (k)", "weight_lb", "%", "count", "sum", "row"),
]
LABELS = [
    *("Total", "Average", "Max", "Sum", "Mean", "Subtotal", "All", "Count", "Total War", "Grand total", "None", "NA"),
    *("#sale", "4B", "R1", "May", "y", "label", "unknown", "Note: new", "(other)"),
]


@given(
    st.integers(0, 10**6),
    st.lists(st.sampled_from(NAMES), min_size=3, max_size=3, unique=True),
    st.lists(st.sampled_from(LABELS), min_size=2, max_size=4, unique=True),
    st.integers(30, 150),
)
def test_a_clean_table_under_awkward_names_and_labels_fits_as_lstsq_does(seed, names, labels, rows):
    assume(not set(labels) <= {"None", "NA", "unknown"})  # a column of nothing else is empty
    random = np.random.default_rng(seed)
    figures = np.column_stack(
        [random.integers(0, 90_000, rows), random.normal(0, 50, rows).round(3), random.uniform(1, 10, rows).round(2)]
    )
    codes = random.permutation(np.arange(rows) % len(labels))
    design = np.column_stack([figures, np.eye(len(labels))[codes]])
    y = (design @ [0.001, 2, 3, *random.normal(500, 50, len(labels))] + random.normal(size=rows)).round(2)
    frame = pd.DataFrame(figures, columns=names).astype({names[0]: int})
    frame.insert(seed % 4, "label", np.array(labels)[codes])
    model = plain(write(frame.assign(y=y)), "y")
    right = np.linalg.lstsq(design, y)[0]
    assert model.table_schema.target.rows == rows
    assert [model.theta[name] for name in names] == pytest.approx(right[:3], rel=1e-7)
    assert model.predict("cars.csv").prediction.to_numpy() == pytest.approx(design @ right, rel=1e-7)


ODD_LINES = {"blank": "", "empty": ",", "header": "x,y", "no target": "5,", "text": "5,ask", "ragged": "1,2,3"}


@given(
    st.integers(0, 10**6),
    st.lists(st.lists(st.sampled_from(sorted(ODD_LINES)), max_size=5), min_size=1, max_size=4),
    st.sets(st.sampled_from(["title", "total", "readme"])),
)
def test_every_line_and_file_is_accounted_for(tmp_path_factory, seed, oddities, extras):
    random, folder = np.random.default_rng(seed), Path(tmp_path_factory.mktemp("sales"))
    lines_in, targets, listed = 0, [], set()
    for file, odd in enumerate(oddities):
        y = random.integers(1000, 9000, 30).tolist()
        body = [f"{random.integers(1, 99)},{each}" for each in y]
        for kind in odd:
            body.insert(random.integers(3, len(body) - 1), ODD_LINES[kind])
        top = ["Sales of the year", "x,y"] if "title" in extras else ["x,y"]
        lines = [*top, *body, *([f"Total,{sum(y)}"] if "total" in extras else [])]
        (folder / f"{file}.csv").write_text("\n".join(lines) + "\n")
        unusable = {*ODD_LINES.values(), f"Total,{sum(y)}"} - {"", ","}
        listed |= {(f"{file}.csv", n) for n, line in enumerate(lines, 1) if n > len(top) and line in unusable}
        lines_in, targets = lines_in + len(lines), targets + y
    if "readme" in extras:
        (folder / "README.md").write_text("About these files")
    cleaned = clean(folder)
    log, blank = cleaned.log, sum(odd.count("blank") + odd.count("empty") for odd in oddities)
    assert cleaned.values["y"].tolist() == targets
    assert {(Path(row["file"]).name, row["line"]) for row in log.listed_rows.to_pylist()} == listed
    assert lines_in == log.lines == log.header_lines + log.rows_used + log.rows_dropped + blank
    assert log.files_read + len(log.files_skipped) == len(list(folder.iterdir()))


@given(st.integers(0, 10**6))
def test_a_rows_prediction_is_the_same_alone_in_any_batch_and_in_any_order(seed):
    random = np.random.default_rng(seed)
    choices = {
        "km": ["48000", "48,000", "30,000 km", "20000 miles", "45k", "", "lots", "$5"],
        "age": ["2", "2.5", "3 years", "-999", "n/a", "5%"],
        "fuel": ["Diesel", "PETROL", "Hydrogen", "", "Total"],
    }
    new = pd.DataFrame({name: random.choice(cells, 6) for name, cells in choices.items()})
    model = plain(with_fuel(cars(40, seed), seed))
    together = model.predict(new).prediction.to_numpy()
    for rows in (random.permutation(6), random.permutation(6)[:3], [seed % 6]):
        assert model.predict(new.iloc[rows]).prediction.to_numpy() == pytest.approx(together[rows], rel=1e-13)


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
