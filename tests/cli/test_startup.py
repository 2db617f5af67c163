"""What a command does not wait for."""

import subprocess
import sys

import pandas as pd
from tables import cars, with_fuel

SCRIPT = """
import sys
from downslope.cli import main

assert main(["run", "cars.parquet", "--target", "price", "--no-track"]) == 0
assert main(["predict", "reports/cars/model.json", "cars.parquet", "--output", "priced.xlsx"]) == 0
assert not {"pandas", "scipy", "matplotlib", "prefect"} & set(sys.modules), set(sys.modules)

import pyarrow
assert pyarrow.table({"a": [1]}).to_pandas().a.sum() == 1
"""


def test_a_small_run_imports_no_heavy_library():
    with_fuel(cars()).assign(sold=pd.date_range("2020-01-01", periods=40, freq="86400000000001ns")).to_parquet(
        "cars.parquet"
    )
    done = subprocess.run([sys.executable, "-c", SCRIPT], capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
