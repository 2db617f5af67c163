"""Which terms are fitted, and what must not change the fit."""

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import fitted
from sklearn.linear_model import Lasso, LinearRegression, Ridge
from tables import cars, with_fuel

from downslope.descent.folds import fold_coefficients
from downslope.descent.lasso import lasso_minimum
from downslope.errors import InputError

CARS = with_fuel(cars()).rename(columns={"price": "y"})
SEEDS = st.integers(0, 10**6)
KINDS = st.sampled_from([{}, {"penalty": "ridge", "strength": 0.1}, {"cost": "huber", "huber_delta": 4000}])


def test_a_reference_level_is_held_at_zero_and_is_not_called_redundant():
    training = fitted(CARS).training
    assert training.names == ("km", "age", "fuel=Hybrid", "fuel=Petrol")
    assert (training.coefficients.theta[2], training.redundant) == (0, {})


@pytest.mark.parametrize("sampled", [None, 20])
def test_a_redundant_column_is_named_with_those_it_repeats(sampled):
    fit = fitted(CARS.assign(sum=0.1 * CARS.km + CARS.age / 3, again=CARS.fuel), sampled=sampled)
    assert fit.training.redundant == {
        "sum": ["km", "age"],
        "again=Hybrid": ["fuel=Hybrid"],
        "again=Petrol": ["fuel=Petrol"],
    }
    assert fit.theta == pytest.approx(fitted(CARS).theta, rel=1e-12)


def test_a_redundant_column_is_found_among_many_and_beside_high_powers():
    x = np.random.default_rng(0).normal(size=(300, 150))
    x[:, 140] = x[:, 3] - x[:, 70]
    assert fitted(pd.DataFrame(x).add_prefix("x").assign(y=x[:, 0] ** 2)).training.redundant == {"x140": ["x3", "x70"]}
    line = np.arange(100.0, 130)
    assert set(fitted({"x": line, "z": 2 * line, "y": np.sin(line)}, degree=5).training.redundant) == {
        "z",
        *(f"z^{power}" for power in range(2, 6)),
    }


def test_a_column_of_ones_is_a_term_when_there_is_no_intercept():
    frame = CARS.drop(columns="fuel")
    assert fitted(frame.assign(one=1), no_intercept=True).theta[-1] == pytest.approx(fitted(frame).theta[0], rel=1e-11)


def test_too_few_rows_and_too_large_powers_are_refused():
    with pytest.raises(InputError, match="2 usable rows for 3 coefficients"):
        fitted({"a": [1, 2], "b": [4, 3], "y": [1, 5]})
    with np.errstate(all="ignore"), pytest.raises(InputError, match="too large to square"):
        fitted(CARS.assign(km=CARS.km * 1e60), degree=3)


@given(SEEDS, KINDS, st.permutations(list(CARS.columns)), st.sampled_from([1e-90, 1e-3, 7, 1e90]))
def test_order_and_units_change_no_coefficient(seed, options, columns, unit):
    right = fitted(CARS, **options)
    other = fitted(CARS.sample(frac=1, random_state=seed)[columns].assign(km=lambda frame: frame.km * unit), **options)
    theta = dict(zip(other.training.names, other.theta[1:], strict=True))
    theta["km"] *= unit
    assert [theta[name] for name in right.training.names] == pytest.approx(right.theta[1:], rel=1e-6)


@given(SEEDS, KINDS)
def test_weights_act_as_repeated_rows(seed, options):
    weights = np.random.default_rng(seed).integers(1, 4, 40)
    repeated = fitted(CARS.loc[CARS.index.repeat(weights)], **options)
    assert fitted(CARS.assign(w=weights), weights="w", **options).theta == pytest.approx(repeated.theta, rel=1e-6)


@pytest.mark.parametrize("column", ["km", "y"])
def test_a_large_offset_loses_no_digits(column):
    frame = cars(60_000).rename(columns={"price": "y"})  # too many rows to be refined
    moved = fitted(frame.assign(**{column: frame[column] + 4e12}))
    assert moved.training.converged
    assert moved.theta[1:] == pytest.approx(fitted(frame).theta[1:], rel=1e-11)


@given(SEEDS, st.integers(5, 40), st.sampled_from([1e-3, 0.05, 0.5]))
def test_the_lasso_meets_its_conditions_of_optimality_on_tall_and_wide_tables(seed, rows, strength):
    random = np.random.default_rng(seed)
    x, y = random.normal(size=(rows, 20)) + random.normal(size=(rows, 1)), random.normal(size=rows)
    theta = lasso_minimum(x.T @ x / rows, x.T @ y / rows, np.full(20, strength))
    downhill = x.T @ (y - x @ theta) / rows
    assert downhill[theta != 0] == pytest.approx(strength * np.sign(theta[theta != 0]), abs=1e-8)
    assert np.abs(downhill).max() <= strength + 1e-8


@pytest.mark.parametrize(
    ("options", "peer"),
    [
        ({}, LinearRegression()),
        ({"penalty": "ridge", "strength": 0.2}, Ridge(0.2 * 32)),
        ({"penalty": "lasso", "strength": 9000}, Lasso(9000, tol=1e-12)),
    ],
)
def test_each_folds_fit_is_what_scikit_learn_gives_on_the_other_rows(options, peer):
    fit, x = fitted(CARS.drop(columns="fuel"), **options), CARS[["km", "age"]].to_numpy()
    for fold, ours in enumerate(fold_coefficients(fit.data, fit.training)):
        others = fit.data.sample.folds != fold
        right = peer.fit(x[others] / x.std(0), CARS.y[others]).predict(x / x.std(0))
        assert ours.intercept + x @ ours.theta == pytest.approx(right, rel=1e-9)


@pytest.mark.parametrize("options", [{}, {"cost": "mae"}, {"cost": "huber"}, {"penalty": "lasso", "strength": 1}])
def test_a_level_that_a_fold_lacks_adds_nothing_there(options):
    fit = fitted(CARS.assign(fuel=CARS.fuel.where(CARS.index != 0, "Steam")), **options)
    first, second, *_ = fold_coefficients(fit.data, fit.training)
    assert first.theta[-1] == 0 != second.theta[-1]


@pytest.mark.parametrize("penalty", ["ridge", "lasso", "elastic-net"])
def test_a_cross_validated_penalty_copes_with_more_terms_than_rows(penalty):
    random = np.random.default_rng(1)
    x = random.normal(size=(1060, 80))
    y = 5 * x[:, 0] - 4 * x[:, 1] + random.normal(size=1060)
    theta = fitted(pd.DataFrame(x[:60]).add_prefix("x").assign(y=y[:60]), penalty=penalty).theta
    assert np.var(y[60:] - x[60:] @ theta[1:]) < (0.8 if penalty == "ridge" else 0.1) * y.var()
