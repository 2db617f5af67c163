"""Bundling small files saves time, and changes nothing else."""

from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from downslope.sources.bundles import Bundle

FILES = 70


def write_shops(ending="csv", rows=9):
    """A file for each shop. Some end in a total, a footnote or a second table, and some have a bad row."""
    random = np.random.default_rng(0)
    Path("shops").mkdir()
    for shop in range(FILES):
        km = random.integers(1_000, 90_000, rows)
        frame = pd.DataFrame({"fuel": random.choice(["Petrol", "Diesel"], rows), "km": km})
        frame["price"] = (20_000 - km / 10 + random.normal(0, 200, rows)).round(2)
        if shop % 9 == 4:
            frame.loc[3, "price"] = np.nan
        path = Path(f"shops/{shop:03}.{ending}")
        if ending == "parquet":
            frame.to_parquet(path)
            continue
        total = f"{frame.price.sum():.2f}"
        feet = {10: f"Total,,{total}\n", 20: f"Petrol,{km.sum()},{total}\n", 30: "Source: own,,\n", 40: "1,2\n\n"}
        path.write_text(("Sales\n\n" if shop % 7 == 0 else "") + frame.to_csv(index=False) + feet.get(shop, ""))


@pytest.mark.parametrize(("ending", "rows"), [("csv", 9), ("parquet", 9), ("csv", 70)])
def test_bundles_give_the_same_fit_and_the_same_account(run, opened, monkeypatch, small_blocks, ending, rows):
    write_shops(ending, rows)
    assert any(isinstance(partition.reader, Bundle) for partition in opened("shops").partitions)
    together = run("shops", "--form", "plain", "--reports", "together")
    monkeypatch.setattr("downslope.sources.bundles.FEWEST_FILES", FILES + 1)
    apart = run("shops", "--form", "plain", "--reports", "apart")
    assert together.result["rows"] == apart.result["rows"] and together.result["rows"]["used"] == FILES * rows - 8
    assert together.result["theta"] == pytest.approx(apart.result["theta"], rel=1e-9)
    assert (together.folder / "dropped_rows.csv").read_text() == (apart.folder / "dropped_rows.csv").read_text()


def test_a_change_to_any_file_of_a_bundle_is_seen(run, small_blocks):
    write_shops(rows=70)
    used = run("shops", "--form", "plain").result["rows"]["used"]
    with Path("shops/033.csv").open("a") as file:
        file.write("Petrol,5000,19500\n")
    assert run("shops", "--form", "plain").result["rows"]["used"] == used + 1
