"""Ill-conditioned problems, against answers worked out in exact fractions."""

import json
from fractions import Fraction

import numpy as np
import pandas as pd
import pytest
from hypothesis import given
from hypothesis import strategies as st
from problems import fitted
from tables import SHARED, needs_shared

from downslope.descent.compensated import doubled, summed, times
from downslope.descent.folds import fold_coefficients
from downslope.descent.triangular import invert_upper
from downslope.selection.cholesky import Cholesky

SEEDS = st.integers(0, 10**6)
NIST = json.loads((SHARED / "nist/certified.json").read_text()) if SHARED.exists() else {}


def fractions(values):
    return np.vectorize(Fraction, otypes=[object])(np.asarray(values, float))


def exact_least_squares(columns, y, weights=None):
    """Gauss-Jordan elimination on the normal equations, with an intercept."""
    x = np.column_stack([fractions(np.ones(len(y))), *columns])
    weighted = x.T if weights is None else x.T * fractions(weights)
    system = weighted @ np.column_stack([x, fractions(y)])
    for pivot in range(len(system)):
        row = system[pivot] / system[pivot, pivot]
        system = system - np.outer(system[:, pivot], row)
        system[pivot] = row
    return system[:, -1].astype(float)


@given(SEEDS, st.integers(2, 9), st.sampled_from([0, 1, 2]), st.sampled_from([1e-6, 1.0]), st.booleans())
def test_polynomials(seed, degree, start, noise, weighted):
    random = np.random.default_rng(seed)
    x = start + random.uniform(size=30) * 2
    y, weights = np.exp(x) + noise * random.normal(size=30), random.uniform(1, 9, 30) if weighted else np.ones(30)
    right = exact_least_squares([fractions(x) ** power for power in range(1, degree + 1)], y, weights)
    fit = fitted({"x": x, "w": weights, "y": y}, degree=degree, weights="w")
    assert fit.theta == pytest.approx(right, rel=1e-12, abs=0)
    assert [fit.training.reference.intercept, *fit.training.reference.theta] == pytest.approx(right, rel=1e-12, abs=0)


@given(SEEDS, st.integers(1, 9), st.sampled_from([0.0, 1e3]))
def test_columns_that_are_all_but_alike(seed, digits_alike, offset):
    random = np.random.default_rng(seed)
    x = offset + random.normal(size=(25, 1)) + 10.0**-digits_alike * random.normal(size=(25, 4))
    y = x.sum(axis=1) + random.normal(size=25)
    fit = fitted(pd.DataFrame(x).add_prefix("x").assign(y=y))
    assert fit.theta == pytest.approx(exact_least_squares(fractions(x).T, y), rel=1e-12, abs=0)


@pytest.mark.parametrize("sampled", [None, 500])
def test_refinement_has_its_own_name(sampled):
    x = np.arange(6000) % 41 + 20.0
    fit = fitted({"x": x, "y": sum(x**power for power in range(7))}, degree=6, sampled=sampled)
    history = fit.training.history
    assert fit.theta == pytest.approx([1] * 7, rel=1e-12)
    assert (history.phases[1], history.phases[-1]) == ("descent", "refinement")
    assert "Refinement" in fit.training.why_stopped


def test_near_twins_beside_a_category_of_a_large_table(monkeypatch):
    monkeypatch.setattr("downslope.descent.conditioning.BATCH_CELLS", 0)
    rows = np.arange(6000)
    km, diesel = rows * 7919 % 140 * 1000.0, rows % 3 == 0
    frame = {"km": km, "twin": km + rows % 37, "fuel": np.where(diesel, "b", "a")}
    fit = fitted(frame | {"y": 7 + 2 * km - 3 * frame["twin"] + 11 * diesel}, sampled=500)
    assert not fit.scaler.factor.from_rows
    assert fit.theta == pytest.approx([7, 2, -3, 11], rel=1e-12)


def test_the_folds_of_a_high_degree_keep_their_digits():
    x = np.linspace(3, 9, 40)
    fit, powers = fitted({"x": x, "y": np.sin(2 * x)}, degree=9), np.vander(x, 10, increasing=True)
    others = fit.data.sample.folds != 2
    right = exact_least_squares([fractions(x[others]) ** power for power in range(1, 10)], np.sin(2 * x[others]))
    ours = fold_coefficients(fit.data, fit.training)[2]
    assert powers @ np.append(ours.intercept, ours.theta) == pytest.approx(powers @ right, abs=1e-6)


@needs_shared
@pytest.mark.parametrize("name", NIST)
def test_nist_to_twelve_digits(name):
    case = NIST[name]
    degree = int(case["terms"][-1].partition("^")[2] or 1)
    frame = pd.read_csv(SHARED / "nist" / case["csv"], dtype=str).map(float)
    fit = fitted(frame, degree=degree, no_intercept=not case["intercept"])
    assert fit.theta == pytest.approx(case["coefficients"], rel=1e-12, abs=0)


@given(SEEDS)
def test_a_doubled_dot_product_keeps_thirty_digits(seed):
    a, b = np.random.default_rng(seed).normal(size=(2, 37))
    total = summed(times(doubled(a), doubled(b)))
    assert abs(Fraction(total.value) + Fraction(total.error) - fractions(a) @ fractions(b)) < 1e-29


@pytest.mark.parametrize("size", [1, 64, 65, 201])
def test_triangular_solves_match_numpy(size):
    rows = np.random.default_rng(size).normal(size=(3 * size, size))
    gram = rows.T @ rows / len(rows)
    assert Cholesky(gram).solve(rows[0]) == pytest.approx(np.linalg.solve(gram, rows[0]))
    assert invert_upper(np.triu(gram)) @ np.triu(gram) == pytest.approx(np.eye(size))
