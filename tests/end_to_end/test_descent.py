"""Descent and inference behind the whole pipeline. Their arithmetic is tested in tests/descent."""

import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given, settings
from hypothesis import strategies as st
from tables import cars, codes, ols, plain, with_fuel, write

import downslope
from downslope import InputError, TrainingError

CARS = cars()


def test_a_stalled_optimiser_fails_the_run(run, monkeypatch):
    monkeypatch.setattr("downslope.descent.optimizers.conjugate", lambda *_: iter(()))
    with pytest.raises(TrainingError):
        downslope.fit(CARS, "price")
    assert "not-converged" in codes(run(write(CARS), status=3).result)


def test_a_run_that_is_cut_short_says_so_and_has_no_standard_errors():
    model = plain(CARS, learning_rate=0.01, iterations=20)
    assert "not-converged" in codes(model)
    assert set(model.standard_errors.values()) == {None}


def test_a_small_plain_run_does_not_import_scipy():
    words = ["run", write(with_fuel(CARS)), "--target", "price", "--form", "plain", "--no-track"]
    script = f"import sys; from downslope.cli import main; sys.exit(main({words}) or 'scipy' in sys.modules)"
    subprocess.run([sys.executable, "-c", script], check=True, capture_output=True)


def test_a_small_table_gets_the_classical_prediction_interval():
    new = cars(5, seed=9).assign(age=[1, 5, 9, 15, 30])
    right = ols(CARS).get_prediction(sm.add_constant(new[["km", "age"]])).conf_int(obs=True)
    assert plain(CARS).predict(new)[["lower", "upper"]].to_numpy() == pytest.approx(right, rel=1e-9)


@settings(max_examples=6)
@given(
    st.integers(0, 10**6),
    st.permutations(["km", "age", "price", "fuel"]),
    st.sampled_from([1e-6, 0.001, 3, 1e7]),
    st.integers(3, 90),
)
def test_order_batches_and_units_change_no_prediction(seed, columns, unit, batch):
    frame = with_fuel(cars(80, seed), seed)
    frame.loc[::9, "age"] = np.nan
    right = plain(frame)
    shuffled = frame.sample(frac=1, random_state=seed)[columns]
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("downslope.sources.frames.BLOCK_ROWS", batch)
        assert plain(shuffled).validation["mae"] == pytest.approx(right.validation["mae"], rel=1e-9)
        rescaled = plain(shuffled.assign(km=shuffled.km * unit)).predict(frame.assign(km=frame.km * unit))
    pd.testing.assert_series_equal(rescaled.prediction, right.predict(frame).prediction, rtol=1e-9)


@pytest.mark.parametrize("settings", [{"cost": "huber"}, {"cost": "mae", "no_intercept": True}, {"degree": 5}])
def test_a_term_that_one_fold_lacks_does_not_spoil_validation(settings):
    frame = CARS.assign(age=CARS.age.where(CARS.index != 3))
    assert plain(frame, **settings).validation["r2"] > plain(CARS, **settings).validation["r2"] - 0.2


def test_a_very_high_degree_still_arrives():
    assert "not-converged" not in codes(plain(CARS, features=["km"], degree=15))


def test_a_rate_that_bounces_is_said_to():
    assert "bouncing" in plain(CARS, features=["km"], learning_rate=2, iterations=100).findings[0]["message"]


@pytest.mark.parametrize(
    ("settings", "why"),
    [
        ({"penalty": "lasso", "optimizer": "adam"}, "exact zeros"),
        ({"penalty": "ridge", "cost": "mae"}, "squared cost"),
        ({"strength": 1}, "needs penalty"),
        ({"batch_size": 8}, "only to optimizer=.minibatch"),
        ({"form": "auto", "degree": 2}, "form=.auto"),
        ({"init": "1,2"}, "θ has 3"),
        ({"learning_rate": -1}, "learning_rate"),
    ],
)
def test_senseless_settings_are_refused(settings, why):
    with pytest.raises(InputError, match=why):
        downslope.fit(CARS, "price", **settings)


def test_a_redundant_column_is_named_with_those_it_repeats():
    model = plain(CARS.assign(sum=0.1 * CARS.km + CARS.age / 3))
    assert list(model.theta) == ["km", "age"]
    assert "sum repeats km and age" in model.findings[0]["message"]


def test_two_rows_give_their_line():
    model = downslope.fit({"x": [1, 3], "y": [3, 7]}, "y")
    assert (model.intercept, model.theta["x"]) == pytest.approx((1, 2))
    assert model.standard_errors == {"x": None}
    assert model.predict({"x": 2}).prediction[0] == pytest.approx(5)


def test_a_perfect_fit_is_exact_and_raises_no_alarm():
    model = downslope.fit({"x": range(30), "y": [2 * x + 1 for x in range(30)]}, "y")
    assert (model.intercept, model.theta["x"], model.validation["r2"]) == pytest.approx((1, 2, 1), rel=1e-13)
    assert not model.findings


@pytest.mark.parametrize("column", ["km", "price"])
@pytest.mark.parametrize("power", [-150, -90, 90, 150])
def test_extreme_magnitudes_are_right_or_refused(column, power):
    frame = CARS.assign(**{column: CARS[column] * 10.0**power})
    if abs(power) > 100:
        with pytest.raises(InputError, match=f'"{column}" has values of about'):
            downslope.fit(frame, "price")
    else:
        slope = ols(CARS).params["km"] * 10.0 ** (power if column == "price" else -power)
        assert plain(frame).theta["km"] == pytest.approx(slope, rel=1e-10, abs=0)


@pytest.mark.parametrize("column", ["km", "price"])
def test_a_large_offset_loses_no_digits(column, small_blocks):
    frame = cars(6000)
    assert plain(frame.assign(**{column: frame[column] + 4e12})).theta == pytest.approx(
        dict(ols(frame).params[1:]), rel=1e-10
    )


def test_a_lasso_with_no_intercept_tries_strengths_that_spare_the_columns_beside_a_year():
    random = np.random.default_rng(0)
    frame = pd.DataFrame({"year": random.uniform(2020, 2022, 150), "size": random.normal(size=150)})
    frame["price"] = 80 + 8 * frame["size"] + random.normal(size=150)
    model = downslope.fit(frame, "price", penalty="lasso", no_intercept=True)
    assert model.theta["size"] == pytest.approx(8, abs=0.4)
