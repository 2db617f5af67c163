import numpy as np
import pandas as pd
import pytest
from sklearn.datasets import load_diabetes
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import GridSearchCV, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import check_estimator
from tables import cars, with_fuel

from downslope import Regressor


def test_it_passes_scikit_learns_checks():
    results = check_estimator(Regressor(), on_skip=None)
    assert sum(result["status"] == "passed" for result in results) > 40


def test_a_plain_fit_is_that_of_linear_regression():
    X, y = load_diabetes(return_X_y=True)
    X = np.column_stack([np.arange(len(X)), X])  # in a raw table, this would be taken for the row's number
    got, right = Regressor("plain").fit(X, y), LinearRegression().fit(X, y)
    assert [got.intercept_, *got.coef_] == pytest.approx([right.intercept_, *right.coef_], rel=1e-7)
    ours, theirs = (make_pipeline(StandardScaler(), last) for last in (Regressor("plain"), LinearRegression()))
    assert cross_val_score(ours, X, y, cv=3) == pytest.approx(cross_val_score(theirs, X, y, cv=3))


def test_a_raw_frame_in_a_grid_search():
    frame = with_fuel(cars(120))
    X = frame.drop(columns="price").assign(km=frame.km.map("{:,} km".format))
    search = GridSearchCV(Regressor(penalty="ridge"), {"strength": [100, 1e-4]}, cv=3, error_score="raise")
    search.fit(X, frame.price)
    assert search.best_params_ == {"strength": 1e-4} and search.best_score_ > 0.99
    assert list(search.feature_names_in_) == ["km", "age", "fuel"]
    assert search.best_estimator_.model_.target == "price" and not hasattr(search.best_estimator_, "coef_")


def test_a_bad_setting_is_a_value_error():
    with pytest.raises(ValueError, match="degree"):
        Regressor(degree=0).fit(cars()[["km"]], cars().price)


@pytest.mark.parametrize("target", ["price", "", " km", "KM"])
def test_only_the_columns_are_features_whatever_the_names(target):
    random = np.random.default_rng(0)
    table = pd.DataFrame(random.normal(size=(40, 2)), columns=[" km ", "engine  size"])
    y = (3 * table[" km "] - table["engine  size"]).rename(target)
    regressor = Regressor(form="plain").fit(table.set_index(pd.Index(random.normal(size=40), name="key")), y)
    assert regressor.coef_ == pytest.approx([3, -1])
    assert regressor.predict(table) == pytest.approx(y.to_numpy())
