"""The peers, each as a whole process: `python peers.py PEER FILE`. A fit prints its slopes as JSON.

Tables are read with Polars, the quickest reader tried. Each peer validates on five folds and then fits all rows.
"""

import json
import sys

import numpy as np


def read(path):
    import polars as pl

    return pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path, infer_schema_length=2000)


def prepared(path):
    """Numbers with their gaps filled and flagged, categories as codes, and the target."""
    import polars as pl

    frame = read(path)
    if frame["y"].dtype == pl.String:  # the dirty table, cleaned by one who knows what is in it
        figures = pl.col("km", "age", "power", "y").str.replace_all(r"[^\d.]", "").cast(pl.Float64)
        frame = frame.with_columns(figures, pl.col("fuel").str.to_lowercase())
    texts = [name for name, kind in frame.schema.items() if kind == pl.String]
    numbers = frame.drop("y", *texts)
    gappy = [column.name for column in numbers if column.null_count()]
    flags = [pl.col(name).is_null().alias(f"missing({name})") for name in gappy]
    numbers = numbers.with_columns(*flags, *(pl.col(name).fill_null(strategy="mean") for name in gappy)).cast(
        pl.Float64
    )
    codes = [frame[name].cast(pl.Enum(frame[name].unique().sort())).to_physical().to_numpy() for name in texts]
    return numbers.columns, numbers.to_numpy(order="c"), codes, frame["y"].cast(pl.Float64).to_numpy()


def validated(fit, matrix, target):
    """`fit` returns the intercept and the slopes."""
    folds, squares = np.random.default_rng(0).integers(0, 5, len(target)), 0.0
    for fold in range(5):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        intercept, slopes = fit(matrix[train, :], target[train])
        squares += np.sum((matrix[test, :] @ slopes + intercept - target[test]) ** 2)
    return fit(matrix, target)[1], 1 - squares / len(target) / target.var()


def glum(numbers, codes, target):
    import tabmat
    from glum import GeneralizedLinearRegressor

    def fit(x, y):
        model = GeneralizedLinearRegressor(family="normal", alpha=0).fit(x, y)
        return model.intercept_, model.coef_

    parts = [tabmat.CategoricalMatrix(column, drop_first=True) for column in codes]
    return validated(fit, tabmat.SplitMatrix([tabmat.DenseMatrix(numbers), *parts]) if parts else numbers, target)


def _standardised(solve, numbers, codes, target, dense=False):
    import scipy.sparse

    deviations = numbers.std(axis=0)
    matrix = (numbers - numbers.mean(axis=0)) / deviations
    if codes:
        ones, rows = np.ones(len(target)), np.arange(len(target))
        parts = [scipy.sparse.csr_array((ones, (rows, column)))[:, 1:] for column in codes]
        few = dense or sum(part.shape[1] for part in parts) < 20
        matrix = (
            np.hstack([matrix, *(part.toarray() for part in parts)])
            if few
            else scipy.sparse.hstack([scipy.sparse.csr_array(matrix), *parts], "csr")
        )
    slopes, r2 = validated(solve, matrix, target)
    return slopes[: len(deviations)] / deviations, r2


def _scikit(model):
    return lambda x, y: (model.fit(x, y).intercept_, model.coef_)


def ridge(*table):
    from sklearn.linear_model import Ridge

    return _standardised(_scikit(Ridge(alpha=1e-6, tol=1e-6)), *table)


def sgd(*table):
    from sklearn.linear_model import SGDRegressor

    return _standardised(_scikit(SGDRegressor(penalty=None, random_state=0, average=True)), *table)


def statsmodels(*table):
    import statsmodels.api as sm

    def fit(x, y):
        theta = sm.OLS(y, sm.add_constant(x)).fit().params
        return theta[0], theta[1:]

    return _standardised(fit, *table, dense=True)


def rowwise(*table):
    """Textbook batch descent, each step a pass over the rows."""

    def fit(x, y):
        slopes, rate = np.zeros(x.shape[1]), 1 / np.linalg.eigvalsh(x.T @ x / len(y))[-1]
        while True:
            errors = x @ slopes - y
            step = rate * (errors - errors.mean()) @ x / len(y)
            slopes -= step
            if np.abs(step).max() < 1e-7 * np.abs(slopes).max():
                return -errors.mean(), slopes

    return _standardised(fit, *table, dense=True)


def train_pipeline(path, saved):
    import joblib
    from sklearn.compose import make_column_selector, make_column_transformer
    from sklearn.impute import SimpleImputer
    from sklearn.linear_model import Ridge
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import OneHotEncoder, StandardScaler

    frame = read(path).to_pandas()
    columns = make_column_transformer(
        (
            make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
            make_column_selector(dtype_include="number"),
        ),
        (OneHotEncoder(handle_unknown="ignore"), make_column_selector(dtype_exclude="number")),
    )
    joblib.dump(make_pipeline(columns, Ridge()).fit(frame.drop(columns="y"), frame["y"]), saved)


def predict(path, saved, output):
    import joblib
    import pandas as pd

    frame = pd.read_csv(path, engine="pyarrow")
    frame.assign(prediction=joblib.load(saved).predict(frame)).to_csv(output, index=False)


def empty_flow():
    from prefect import flow, task

    @task
    def nothing(step):
        return step

    flow(name="empty")(lambda: [nothing(step) for step in range(6)])()


if __name__ == "__main__":
    peer, *arguments = sys.argv[1:]
    if peer in ("glum", "ridge", "sgd", "statsmodels", "rowwise"):
        names, *table = prepared(*arguments)
        slopes, r2 = globals()[peer](*table)
        print(json.dumps({"theta": dict(zip(names, slopes.tolist(), strict=False)), "r2": r2}))
    else:
        globals()[peer](*arguments)
