"""Models that release 0.1.0 wrote, beside the predictions that it made with them."""

import json

import pandas as pd
import pytest
from tables import ROOT

import downslope

FORMAT_1 = ROOT / "tests/format_1"
FIGURES = ["prediction", "lower", "upper"]
MODELS = {
    "searched": ("log(capped(area))", "log(1+visits)", "title~loft", "age*garden=Y", "max(age-8,0)", "missing(age)"),
    "asked": ("log(area)*age", "town=(other)*garden=Y", "max(age-21,0)", "town=(blank)"),
    "classical": ("area^2", "town=Acme Inc."),
    "through-zero": ("area",),
}


@pytest.mark.parametrize("name", MODELS)
def test_predictions_limits_and_theta_stay_as_they_were(name):
    path, rows = FORMAT_1 / f"models/{name}.json", FORMAT_1 / "models/rows.csv"
    model, stored = downslope.load_model(path), json.loads(path.read_text(encoding="utf-8"))
    assert set(MODELS[name]) <= set(model.theta)
    assert (model.intercept, model.theta, model.smearing) == (stored["intercept"], stored["theta"], stored["smearing"])
    before = pd.read_csv(path.with_suffix(".csv"))
    assert model.predict(rows)[FIGURES].to_numpy() == pytest.approx(before.to_numpy(), rel=1e-9)
    model.save("model.json")
    assert downslope.load_model("model.json").predict(rows).equals(model.predict(rows))


def test_units_dates_and_numbers_within_text_are_read_as_they_were():
    before = pd.read_csv(FORMAT_1 / "predictions.csv")
    after = downslope.load_model(FORMAT_1).predict(FORMAT_1 / "predictions.csv")
    assert after[FIGURES].to_numpy() == pytest.approx(before[FIGURES].to_numpy(), rel=1e-12)
    assert list(after.notes != "") == list(before.notes.notna())
