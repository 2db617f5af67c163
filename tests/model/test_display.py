import numpy as np
import pandas as pd
import pytest
from tables import cars, ols, plain

from downslope.model.display import equation


def test_the_equation_reproduces_predictions_from_a_year():
    frame = cars().assign(year=lambda rows: 2024 - rows.age).drop(columns="age")
    model = plain(frame)
    terms = equation(model).removeprefix("price = ").replace(",", "").replace("−", "-").replace("·", "*")
    assert frame.eval(terms).to_numpy() == pytest.approx(ols(frame).fittedvalues, abs=1)


def test_an_equation_reads_as_one_would_write_it():
    assert equation(plain({"x": [1, 2, 3], "price": [-3, -5, -7]})) == "price = −1.00000 − 2.000000·x"


def test_a_model_displays_as_text_and_in_a_notebook():
    model = plain(cars().rename(columns={"km": "<b>km\x1b[2J"}))
    assert f"{np.trunc(ols(cars()).params['age']):,.0f}" in repr(model) and "\x1b" not in repr(model)
    assert "&lt;b&gt;km" in model._repr_html_() and "<b>km" not in model._repr_html_()


def test_the_summary_is_that_of_statsmodels():
    got, right = plain(cars(20)).summary(level=0.9), ols(cars(20))
    expected = pd.concat([right.params, right.bse, right.conf_int(0.1), right.pvalues], axis=1)
    assert list(got.index) == ["(intercept)", "km", "age"]
    assert list(got) == ["theta", "standard_error", "lower", "upper", "p_value"]
    assert got.to_numpy() == pytest.approx(expected.to_numpy(), rel=1e-6, abs=0)
