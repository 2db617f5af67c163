import csv
import io
import json
import sqlite3
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from tables import cars, ols, plain, read_rows, with_fuel, write

import downslope
from downslope import InputError

FRAME = with_fuel(cars(60))


@pytest.fixture
def model():
    fitted = plain(FRAME)
    fitted.save("model.json")
    return fitted


def test_a_plain_model_predicts_exactly_theta_x_however_far_out(model):
    got = model.predict({"km": 9e6, "age": -40, "fuel": "diesel"})
    theta = model.theta
    assert got.prediction[0] == pytest.approx(
        model.intercept + 9e6 * theta["km"] - 40 * theta["age"] + theta["fuel=Diesel"], rel=1e-13
    )
    assert got.notes[0].count("outside the training range") == 2


def test_an_unseen_level_gets_the_average_effect_and_a_gap_the_mean(model):
    new = pd.DataFrame({"km": [50_000, None], "age": [5, 5], "fuel": ["Steam", "Petrol"]}, index=["a", "b"])
    got = model.predict(new)
    assert got.prediction["a"] == pytest.approx(model.predict(FRAME.assign(km=50_000, age=5)).prediction.mean())
    assert got.prediction["b"] == pytest.approx(model.predict(new.fillna(FRAME.km.mean())).prediction["b"])
    assert "Steam is unseen" in got.notes["a"] and "km is missing" in got.notes["b"]


def test_under_a_log_a_wild_input_is_bounded_but_modest_extrapolation_works():
    model = downslope.fit({"age": [1, 2, 3, 4], "price": [16_000, 8_000, 4_000, 2_000]}, "price")
    got = model.predict({"age": [5, -2015]})
    assert got.prediction[0] == pytest.approx(1000)
    assert got.prediction[1] <= 3 * 16_000 and "bounded" in got.notes[1]


def test_one_row_out_for_each_row_in(model, cli):
    rows = [
        ["5", "X1", "30,000 km", "Petrol", "=1+1"],
        ["", "", "", "", ""],
        ["5", "X3"],
        ["junk", "X,4", "30000", "Hybrid", "a\nb"],
    ]
    cli("predict", "model.json", write(rows, header=["AGE", "plate", "km", "fuel", "notes"]), "--output", "out.csv")
    got = read_rows("out.csv")
    assert list(got[0]) == ["AGE", "plate", "km", "fuel", "input_notes", "prediction", "lower", "upper", "notes"]
    assert [row["km"] for row in got] == ["30,000 km", "", "", "30000"]
    assert [row["input_notes"] for row in got] == ["'=1+1", "", "", "a\nb"]
    assert [bool(row["prediction"]) for row in got] == [True, True, False, True]
    assert [row["notes"] == "" for row in got] == [True, False, False, False]
    assert "5,X3" in got[2]["notes"] and "junk" in got[3]["notes"]


def test_any_source_streams_in_order(model, cli, small_blocks):
    new = with_fuel(cars(9000, 4))
    write(new[:5000], "new/a.csv")
    new[5000:].to_parquet("new/b.parquet", index=False)
    got = pd.read_csv(io.StringIO(cli("predict", "model.json", "new").out))
    assert got.prediction.to_numpy() == pytest.approx(model.predict(new).prediction.to_numpy(), rel=1e-14)


def test_a_new_file_may_have_other_habits():
    frame = cars().assign(sold=pd.date_range("2020-01-01", periods=40, freq="9D"))
    model = plain(write(frame))
    right = model.predict({"km": 48_000, "age": 2.5, "sold": "2020-06-25"}).prediction[0]
    assert (
        model.predict(write([["48.000", "2,5", "25.06.2020"]], header=["km", "age", "sold"], delimiter=";")).prediction[
            0
        ]
        == right
    )
    with pytest.raises(InputError, match="--date-order"):
        model.predict({"km": 48_000, "age": 2, "sold": "03/04/2020"})


@pytest.mark.parametrize(
    "text",
    ["km\nunknown\n50000\n60000\n", "km\n40000 km\n50000 km\n60000 km\n", "car,km\nFord,TBD\nOpel,50000\nFiat,60000\n"],
)
def test_no_row_of_a_narrow_file_is_lost(text):
    model = plain(FRAME, features=["km"])
    Path("new.csv").write_text(text)
    assert list(model.predict("new.csv").prediction[1:]) == list(model.predict({"km": [50_000, 60_000]}).prediction)


def test_set(model, cli):
    [row] = csv.DictReader(io.StringIO(cli("predict", "model.json", "--set", "KM=30,000", "--set", "age=2").out))
    assert float(row["prediction"]) == pytest.approx(model.predict({"km": 30_000, "age": 2, "fuel": ""}).prediction[0])
    assert "fuel is missing" in row["notes"]
    assert 'Did you mean "age"' in cli("predict", "model.json", "--set", "aeg=2", status=2).err


def test_refusals_lose_nothing(model, cli):
    name = write(FRAME)
    Path("out.csv").write_text("earlier")
    assert "overwritten" in cli("predict", "model.json", name, "--output", name, status=2).err
    assert (
        'no column "fuel"'
        in cli("predict", "model.json", write(cars(), "new.csv"), "--output", "out.csv", status=2).err
    )
    assert Path("out.csv").read_text() == "earlier" and len(read_rows(name)) == 60


def test_a_saved_model_is_whole_and_holds_no_rows():
    model = plain(FRAME.assign(owner=[f"Owner Name{i}" for i in range(60)]))
    model.save("model.json")
    assert downslope.load_model("model.json") == model
    assert "name17" not in Path("model.json").read_text().lower()


@pytest.mark.parametrize(
    ("change", "why"),
    [
        ({"format": 2}, "Upgrade"),
        ({"theta": {"km": 1}}, "theta does not match"),
        ({"theta": {"km": 1e308}}, "less than"),
        ({"intercept": "x"}, "intercept"),
        ({"intercept": float("nan")}, "finite"),
        ({"terms": [[{"column": "gone"}]]}, "gone"),
    ],
)
def test_a_model_is_validated_on_load(model, change, why):
    Path("model.json").write_text(json.dumps(json.loads(model.to_json()) | change))
    with pytest.raises(InputError, match=why):
        downslope.load_model("model.json")


def test_a_model_displays_as_text_and_in_a_notebook():
    model = plain(cars().rename(columns={"km": "<b>km"}))
    assert f"{ols(cars()).params['age']:,.1f}" in repr(model)
    assert "&lt;b&gt;km" in model._repr_html_() and "<b>km" not in model._repr_html_()


def intricate():
    """Every kind of term, under names and levels that need quoting."""
    random = np.random.default_rng(0)
    frame = pd.DataFrame({'size "m2"': random.lognormal(4, 0.6, 400), "age": random.uniform(0, 30, 400).round()})
    frame["o'clock"] = random.choice(["it's", 'a "b"', "Étage", "*", ""], 400)
    frame["garden"] = random.choice(["Y", "N"], 400)
    frame["title"] = [
        f"{random.choice(['nice', '100%', 'old_'])},{random.choice(['flat', 'loft'])} no{i}" for i in range(400)
    ]
    effect = (
        0.5 * frame.title.str.contains("loft")
        + 0.3 * frame.title.str.contains("%")
        + 0.4 * (frame["o'clock"] == "Étage")
    )
    frame["price"] = frame['size "m2"'] * np.exp(effect + abs(frame.age - 12) / 10 + random.normal(0, 0.05, 400))
    frame.loc[::13, "age"] = np.nan
    new = frame.drop(columns="price")[:14].copy()
    new.loc[1, "age"], new.loc[2, "o'clock"], new.loc[3, 'size "m2"'], new.loc[4, "garden"] = 2015, "unseen", -5, "yes"
    return downslope.fit(frame, "price", interact=["age:garden"]), new


def simple():
    return plain(FRAME.assign(age=FRAME.age.where(FRAME.index > 3)), degree=2), FRAME[:8].assign(
        fuel=["Steam", *FRAME.fuel[1:8]]
    )


@pytest.mark.parametrize("case", [simple, intricate])
def test_sql_matches_predict_in_sqlite(case, cli):
    model, new = case()
    model.save("model.json")
    database = sqlite3.connect(":memory:")
    new.to_sql("new", database)
    got = [value for (value,) in database.execute(f"SELECT {cli('export', 'model.json', '--as', 'sql').out} FROM new")]
    database.close()
    assert got == pytest.approx(list(model.predict(new).prediction), rel=1e-11)


@pytest.mark.parametrize("case", [simple, intricate])
def test_the_excel_formula_matches_predict_in_a_formula_engine(case, cli):
    import formulas
    import openpyxl
    from openpyxl.formula.translate import Translator

    model, new = case()
    model.save("model.json")
    formula, book = cli("export", "model.json", "--as", "excel").out.strip(), openpyxl.Workbook()
    book.active.append(list(model.inputs))
    for line, row in enumerate(new[list(model.inputs)][:5].itertuples(index=False), 2):
        book.active.append([None if cell != cell or cell == "" else cell for cell in row])
        book.active[f"Z{line}"] = Translator(formula, "Z2").translate_formula(f"Z{line}")
    book.save("new.xlsx")
    cells = formulas.ExcelModel().loads("new.xlsx").finish().calculate()
    got = [cells[f"'[new.xlsx]SHEET'!Z{line}"].value[0, 0] for line in range(2, 7)]
    assert got == pytest.approx(list(model.predict(new[:5]).prediction), rel=1e-10)
