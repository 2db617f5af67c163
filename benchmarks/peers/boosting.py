"""The boosting peers, each a whole process: `python boosting.py PEER TRAINING_FILE HELD_OUT_FILE TARGET`.

Each fits the logarithm of the target once, with its defaults, and prints its predictions for the held-out rows as JSON.
"""

import json
import sys

import numpy as np
import pandas as pd

ISO_DATE = r"\d{4}-\d\d-\d\d"


def features(frame: pd.DataFrame) -> pd.DataFrame:
    """Numbers as they are, dates split into parts, and other text as categories."""
    columns = {}
    for name, cells in frame.items():
        if pd.api.types.is_numeric_dtype(cells):
            columns[name] = cells.astype(float)
        elif cells.head(100).astype(str).str.fullmatch(ISO_DATE).all():
            dates = pd.to_datetime(cells).dt
            parts = {"year": dates.year, "month": dates.month, "day": dates.dayofyear, "weekday": dates.weekday}
            columns |= {f"{name}_{part}": values for part, values in parts.items()}
        else:
            columns[name] = cells.fillna("").astype(str).astype("category")
    return pd.DataFrame(columns)


def lightgbm(categories: list[str]):
    from lightgbm import LGBMRegressor

    return LGBMRegressor(verbose=-1)


def catboost(categories: list[str]):
    from catboost import CatBoostRegressor

    return CatBoostRegressor(cat_features=categories, verbose=False, allow_writing_files=False)


def ebm(categories: list[str]):
    from interpret.glassbox import ExplainableBoostingRegressor

    return ExplainableBoostingRegressor(n_jobs=-1)


def main(peer: str, training: str, held_out: str, target: str) -> None:
    read = pd.read_parquet if training.endswith(".parquet") else pd.read_csv
    known = read(training)
    rows = features(pd.concat([known, read(held_out)], ignore_index=True).drop(columns=target))
    model = {"lightgbm": lightgbm, "catboost": catboost, "ebm": ebm}[peer](list(rows.select_dtypes("category")))
    model.fit(rows[: len(known)], np.log(known[target]))
    print(json.dumps(np.exp(model.predict(rows[len(known) :])).tolist()))


if __name__ == "__main__":
    main(*sys.argv[1:])
