import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm
from hypothesis import given
from hypothesis import strategies as st
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import PredefinedSplit, cross_val_predict
from statsmodels.stats.outliers_influence import variance_inflation_factor
from tables import cars, ols, plain, with_fuel

from downslope import stages
from downslope.cleaning.hashes import row_hashes
from downslope.config.settings import Settings
from downslope.evaluation.assessment import assess
from downslope.scanning.moments import Moments

FRAME = with_fuel(cars(80))
DESIGN = FRAME[["km", "age"]].assign(diesel=FRAME.fuel == "Diesel", hybrid=FRAME.fuel == "Hybrid").astype(float)


def assessed(frame, **settings):
    with stages.unrecorded(Settings(target="price", form="plain", **settings)) as job:
        return assess(stages.train(job, stages.scale(job, stages.clean(job, stages.load(job, frame)))))


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("intercept", [True, False])
def test_inference_matches_statsmodels(weighted, intercept):
    weights = np.arange(80) % 4 + 0.5 if weighted else np.ones(80)
    x = sm.add_constant(DESIGN) if intercept else DESIGN[["km", "age"]]
    right = sm.WLS(FRAME.price, x, weights).fit()
    whitened = sm.OLS(right.model.wendog, right.model.wexog).fit().get_influence()
    frame = (FRAME if intercept else FRAME.drop(columns="fuel")).assign(w=weights)
    ours, own = assessed(frame, weights="w", no_intercept=not intercept).inference, slice(not intercept, None)
    assert ours.errors[own] == pytest.approx(right.bse, rel=1e-9)
    assert ours.robust_errors[own] == pytest.approx(right.HC3_se, rel=1e-8)
    assert ours.p_values[own] == pytest.approx(right.pvalues, rel=1e-6, abs=0)
    assert ours.critical * ours.errors[own] == pytest.approx(right.conf_int()[1] - right.params, rel=1e-8)
    assert ours.adjusted_r2 == pytest.approx(right.rsquared_adj, rel=1e-10)
    assert ours.leverage == pytest.approx(whitened.hat_matrix_diag, rel=1e-8)
    assert ours.cooks == pytest.approx(whitened.cooks_distance[0], rel=1e-7)


def test_vif_matches_statsmodels():
    x = sm.add_constant(DESIGN).to_numpy()
    assert assessed(FRAME).inference.vif == pytest.approx([variance_inflation_factor(x, i) for i in range(1, 5)])


def test_a_small_table_gets_the_classical_prediction_interval():
    frame, new = cars(), cars(5, seed=9).assign(age=[1, 5, 9, 15, 30])
    right = ols(frame).get_prediction(sm.add_constant(new[["km", "age"]])).conf_int(obs=True)
    assert plain(frame).predict(new)[["lower", "upper"]].to_numpy() == pytest.approx(right, rel=1e-9)


def test_validation_is_what_refitting_each_fold_gives():
    ours = assessed(FRAME)
    scan, values = ours.fit.problem.scan, ours.fit.problem.sample.values
    folds = scan.splitter.folds(scan.plan, values, row_hashes(scan.plan, values))
    scaled = (DESIGN - DESIGN.mean()) / DESIGN.std()
    errors = cross_val_predict(LinearRegression(), scaled, FRAME.price, cv=PredefinedSplit(folds)) - FRAME.price
    assert list(np.bincount(folds)) == [16] * 5
    assert ours.model.validation == pytest.approx(
        {
            "mae": errors.abs().mean(),
            "rmse": np.sqrt((errors**2).mean()),
            "r2": 1 - (errors**2).mean() / FRAME.price.var(ddof=0),
        }
    )


@given(st.integers(0, 10**6), st.lists(st.integers(0, 30), max_size=5))
def test_moments_add_up_wherever_the_rows_are_cut(seed, cuts):
    matrix = np.random.default_rng(seed).normal(1e9, 1, (3, 30))
    total = sum(
        (Moments.of_rows(part) for part in np.split(matrix, sorted(cuts), axis=1)), Moments.of_rows(matrix[:, :0])
    )
    assert total.cross == pytest.approx(30 * np.cov(matrix - 1e9, ddof=0), abs=1e-10)


@given(
    st.integers(0, 10**6),
    st.permutations(list(FRAME.columns)),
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
        assert plain(shuffled).validation == pytest.approx(right.validation, rel=1e-9)
        rescaled = plain(shuffled.assign(km=shuffled.km * unit)).predict(frame.assign(km=frame.km * unit))
    pd.testing.assert_series_equal(rescaled.prediction, right.predict(frame).prediction, rtol=1e-9)
