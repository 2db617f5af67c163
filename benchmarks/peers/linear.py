"""The linear peers, each a whole process: `python linear.py PEER SOURCE`.

Each validates on five folds, fits all the rows, and prints its slopes as JSON.
"""

import json
import sys
from dataclasses import dataclass

import numpy as np
import polars as pl
from reading import read

FOLDS = 5


@dataclass(frozen=True)
class Table:
    """Numbers with their gaps filled and flagged, categories as codes, and the target."""

    names: list[str]
    numbers: np.ndarray
    codes: list[np.ndarray]
    target: np.ndarray

    @classmethod
    def of(cls, frame: pl.DataFrame) -> "Table":
        texts = [name for name, kind in frame.schema.items() if kind == pl.String]
        numbers = frame.drop("y", *texts)
        gappy = [column.name for column in numbers if column.null_count()]
        flags = [pl.col(name).is_null().alias(f"missing({name})") for name in gappy]
        numbers = numbers.with_columns(*flags, *(pl.col(name).fill_null(strategy="mean") for name in gappy))
        codes = [frame[name].cast(pl.Enum(frame[name].unique().sort())).to_physical().to_numpy() for name in texts]
        return cls(numbers.columns, numbers.cast(pl.Float64).to_numpy(order="c"), codes, frame["y"].to_numpy())


def validate_and_fit(model, matrix, table: Table) -> None:
    """`model` has scikit-learn's interface, and the table's numbers are the first columns of `matrix`."""
    target = table.target
    folds, squares = np.random.default_rng(0).integers(0, FOLDS, len(target)), 0.0
    for fold in range(FOLDS):
        train, test = np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)
        model.fit(matrix[train, :], target[train])
        squares += np.sum((matrix[test, :] @ model.coef_ + model.intercept_ - target[test]) ** 2)
    theta = dict(zip(table.names, model.fit(matrix, target).coef_.tolist(), strict=False))
    print(json.dumps({"theta": theta, "r2": 1 - squares / len(target) / target.var()}))


def intel(path: str) -> None:
    """Intel's scikit-learn, on a table of numbers."""
    from sklearnex.linear_model import LinearRegression

    table = Table.of(read(path))
    validate_and_fit(LinearRegression(), table.numbers, table)


def glum(path: str) -> None:
    """glum, whose matrices keep categories as codes."""
    import tabmat
    from glum import GeneralizedLinearRegressor

    table = Table.of(read(path))
    levels = [tabmat.CategoricalMatrix(codes, drop_first=True) for codes in table.codes]
    matrix = tabmat.SplitMatrix([tabmat.DenseMatrix(table.numbers), *levels])
    validate_and_fit(GeneralizedLinearRegressor(family="normal", alpha=0), matrix, table)


def read_sql(address: str, driver: str) -> None:
    """pandas.read_sql and scikit-learn's Ridge. `driver` is "psycopg", by way of SQLAlchemy, or "adbc"."""
    import pandas as pd
    from sklearn.linear_model import Ridge

    url, _, name = address.partition("#")
    if driver == "adbc":
        from adbc_driver_postgresql.dbapi import connect

        connection = connect(url)
    else:
        from sqlalchemy import create_engine

        connection = create_engine(url.replace("postgresql:", "postgresql+psycopg:")).connect()
    with connection:
        table = Table.of(pl.from_pandas(pd.read_sql(f"SELECT * FROM {name}", connection)))
    validate_and_fit(Ridge(alpha=1e-6), table.numbers, table)


if __name__ == "__main__":
    {"intel": intel, "glum": glum, "read_sql": read_sql}[sys.argv[1]](*sys.argv[2:])
