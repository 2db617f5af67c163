"""Small made-up tables, and the outside reference for their fits."""

import csv
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import statsmodels.api as sm

import downslope

ROOT = Path(__file__).resolve().parent.parent
SHARED = ROOT.parent / "shared" / "data"
needs_shared = pytest.mark.skipif(not SHARED.exists(), reason="the reference files are not beside the checkout")


def cars(rows=40, seed=0):
    random = np.random.default_rng(seed)
    km, age = random.integers(10, 150, rows) * 1000, random.integers(1, 12, rows)
    price = 420_000 - 1.5 * km - 9_000 * age + random.integers(-8_000, 8_000, rows) + 0.25
    return pd.DataFrame({"km": km, "age": age, "price": price})


def with_fuel(frame, seed=1):
    fuel = np.random.default_rng(seed).choice(["Diesel", "Petrol", "Hybrid"], len(frame), p=[0.3, 0.5, 0.2])
    return frame.assign(fuel=fuel, price=frame.price + 12_000 * (fuel == "Diesel") + 30_000 * (fuel == "Hybrid"))


HOMES_NOISE = 10


def homes(rows, seed=0, noise=HOMES_NOISE):
    """Prices that no straight line fits: a curve, 30 towns, and a slope that depends on the kind."""
    random = np.random.default_rng(seed)
    area, age = random.uniform(30, 200, rows).round(1), random.uniform(0, 80, rows).round(1)
    town, is_flat = random.integers(0, 30, rows), random.random(rows) < 0.4
    price = 300 + area * (2 - is_flat) + 60 * np.cos(age / 15) + 40 * np.sin(town) + random.normal(0, noise, rows)
    texts = {"town": [f"Town {code}" for code in town], "kind": np.where(is_flat, "flat", "house")}
    return pd.DataFrame({"area": area, "age": age, **texts, "price": price.round(2)})


def ols(frame, target="price"):
    return sm.OLS(frame[target], sm.add_constant(frame.drop(columns=target).astype(float))).fit()


def write(rows, name="cars.csv", header=("km", "age", "price"), encoding="utf-8", **dialect):
    """`rows` is a DataFrame, or rows of cells to go under `header`."""
    if isinstance(rows, pd.DataFrame):
        header, rows = rows.columns, rows.astype(object).where(rows.notna(), "").itertuples(index=False)
    Path(name).parent.mkdir(exist_ok=True)
    with Path(name).open("w", newline="", encoding=encoding) as file:
        csv.writer(file, **dialect).writerows([*([header] if len(header) else []), *rows])
    return name


def plain(source, target="price", **settings):
    return downslope.fit(source, target, form="plain", **settings)


def assert_fits(source, frame, rel=1e-8, target="price", **settings):
    """The source gives the least-squares line of the clean `frame`, on all its rows."""
    model, right = plain(source, target, **settings), ols(frame, frame.columns[-1])
    assert model.table_schema.target.rows == len(frame)
    assert [model.intercept, *model.theta.values()] == pytest.approx(list(right.params), rel=rel)
    return model


def codes(model):
    findings = model["findings"] if isinstance(model, dict) else model.findings
    return {finding["code"] for finding in findings}


def read_rows(path):
    with Path(path).open(newline="", encoding="utf-8-sig") as file:
        return list(csv.DictReader(file))
