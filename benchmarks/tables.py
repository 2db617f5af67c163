"""Seeded tables for the benchmarks, written a chunk at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv
import pyarrow.parquet

CHUNK_CELLS = 10_000_000
LEVELS = {"fuel": 4, "region": 13, "make": 40, "model": 150}
Maker = Callable[[np.random.Generator, int], pa.Table]


def _numbers(random: np.random.Generator, rows: int, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Correlated columns of unlike sizes, and a noisy line through them."""
    fixed = np.random.default_rng(count)
    sizes, slopes = 10 ** fixed.uniform(0, 3, count), fixed.normal(size=count)
    scaled = random.standard_normal((count, rows)) + 0.5 * random.standard_normal(rows)
    columns = {f"x{j}": np.round(sizes[j] * (3 + scaled[j]), 3) for j in range(count)}
    return columns, 10 * slopes @ scaled + 20 * random.standard_normal(rows)


def numeric(random: np.random.Generator, rows: int, count: int = 20) -> pa.Table:
    columns, target = _numbers(random, rows, count)
    return pa.table(columns | {"y": np.round(target, 3)})


def wide(random: np.random.Generator, rows: int) -> pa.Table:
    return numeric(random, rows, 1000)


def mixed(random: np.random.Generator, rows: int) -> pa.Table:
    """Twelve numbers, four of them with gaps, and four categories with 207 levels in all."""
    numbers, target = _numbers(random, rows, 12)
    columns = {
        name: pa.array(values, mask=random.random(rows) < 0.05 * (j % 3 == 0))
        for j, (name, values) in enumerate(numbers.items())
    }
    for name, count in LEVELS.items():
        codes = (count * random.random(rows) ** 1.5).astype(int)
        target += np.random.default_rng(count).normal(0, 8, count)[codes]
        columns[name] = pa.array([f"{name} {code}" for code in range(count)]).take(codes)
    return pa.table(columns | {"y": np.round(target, 3)})


def tidy(random: np.random.Generator, rows: int) -> pa.Table:
    """Used cars: the clean twin of `dirty`."""
    km, age, power = random.integers(1_000, 250_000, rows), random.integers(1, 15, rows), random.integers(60, 300, rows)
    fuel = random.integers(0, 3, rows)
    price = 60_000 - 0.08 * km - 900 * age + 70 * power + 1_500 * fuel + random.normal(0, 2_000, rows)
    names = pa.array(["Petrol", "Diesel", "Hybrid"]).take(fuel)
    return pa.table({"km": km, "age": age, "power": power, "fuel": names, "y": price.round().astype(int)})


def dirty(random: np.random.Generator, rows: int) -> pa.Table:
    table = tidy(random, rows)

    def grouped(name: str, before: str, after: str) -> pa.Array:
        text = pc.replace_substring_regex(table[name].cast(pa.string()), r"^(\d+)(\d{3})$", r"\1,\2")
        return pc.binary_join_element_wise(before, text, after, "")

    shouted = pc.if_else(np.arange(rows) % 7 == 0, pc.utf8_upper(table["fuel"]), table["fuel"])
    columns = {
        "km": grouped("km", "", " kms"),
        "age": grouped("age", "", " yrs"),
        "power": grouped("power", "", " bhp"),
    }
    return pa.table(columns | {"fuel": shouted, "y": grouped("y", "$", ".00")})


MAKERS: dict[str, Maker] = {maker.__name__: maker for maker in (numeric, wide, mixed, tidy, dirty)}


def table_file(folder: Path, kind: str, rows: int, ending: str, seed: int = 0) -> Path:
    """The file, made if it is not there yet."""
    path = folder / f"{kind}-{rows}-{seed}.{ending}"
    if path.exists():
        return path
    random, draft, make = np.random.default_rng(seed), path.with_suffix(".draft"), MAKERS[kind]
    schema = make(np.random.default_rng(0), 1).schema
    chunk = min(500_000, CHUNK_CELLS // len(schema))
    with (pyarrow.csv.CSVWriter if ending == "csv" else pyarrow.parquet.ParquetWriter)(draft, schema) as writer:
        for start in range(0, rows, chunk):
            writer.write_table(make(random, min(chunk, rows - start)))
    return draft.rename(path)
