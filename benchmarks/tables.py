"""Seeded tables for the benchmarks, written a chunk at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.parquet

CHUNK_CELLS = 10_000_000
LEVELS = {"fuel": 4, "region": 13, "make": 40, "model": 150}
CURVED_NOISE = 0.08  # the standard deviation of what no model can know, on the log scale
Maker = Callable[[np.random.Generator, int], pa.Table]


def _numbers(random: np.random.Generator, rows: int, count: int) -> tuple[dict[str, np.ndarray], np.ndarray]:
    """Correlated columns of unlike sizes, and a noisy line through them."""
    fixed = np.random.default_rng(count)
    sizes, slopes = 10 ** fixed.uniform(0, 3, count), fixed.normal(size=count)
    scaled = random.standard_normal((count, rows)) + 0.5 * random.standard_normal(rows)
    columns = {f"x{j}": np.round(sizes[j] * (3 + scaled[j]), 3) for j in range(count)}
    return columns, 10 * slopes @ scaled + 20 * random.standard_normal(rows)


def numeric(random: np.random.Generator, rows: int, count: int = 23) -> pa.Table:
    """Numbers, and a target that is a straight line in them."""
    columns, target = _numbers(random, rows, count)
    return pa.table(columns | {"y": np.round(target, 3)})


def wide(random: np.random.Generator, rows: int) -> pa.Table:
    """The same, with 900 numbers."""
    return numeric(random, rows, 900)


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
        columns[name] = _labels(name, count, codes)
    return pa.table(columns | {"y": np.round(target, 3)})


def curved(random: np.random.Generator, rows: int) -> pa.Table:
    """House prices: a curve in each of four numbers, a map with twelve dear spots, 400 builders and 6 kinds."""
    fixed = np.random.default_rng(400)
    area, age = np.round(random.lognormal(4.6, 0.4, rows), 1), random.integers(0, 100, rows)
    storey, station = random.integers(0, 25, rows), np.round(random.exponential(2, rows), 2)
    north, east = np.round(random.uniform(47, 48, rows), 5), np.round(random.uniform(8, 9, rows), 5)
    builder, kind = (400 * random.random(rows) ** 1.5).astype(int), random.integers(0, 6, rows)
    curves = 0.8 * np.log(area) + 0.3 * ((age - 55) / 55) ** 2 + 0.04 * np.sqrt(storey) + 0.25 * np.exp(-station)
    spots = zip(fixed.uniform(47, 48, 12), fixed.uniform(8, 9, 12), fixed.uniform(0.05, 0.2, 12), strict=True)
    place = sum(0.4 * np.exp(-((north - y) ** 2 + (east - x) ** 2) / (2 * width**2)) for y, x, width in spots)
    levels = fixed.normal(0, 0.15, 400)[builder] + fixed.normal(0, 0.1, 6)[kind]
    price = np.exp(9 + curves + place + levels + random.normal(0, CURVED_NOISE, rows))
    numbers = {"area": area, "age": age, "storey": storey, "station": station, "latitude": north, "longitude": east}
    texts = {"builder": _labels("builder", 400, builder), "kind": _labels("kind", 6, kind)}
    return pa.table(numbers | texts | {"y": np.round(price)})


def listings(random: np.random.Generator, rows: int) -> pa.Table:
    """Holiday lets: `mixed`, with a list of amenities and seven columns of prose, in which some words matter."""
    table, words = mixed(random, rows), np.array([f"word{place}" for place in range(12_000)])
    target, shares = table["y"].to_numpy(), 1 / np.arange(1, len(words) + 1)
    has = random.random((rows, 40)) < np.linspace(0.05, 0.9, 40)
    texts = {"amenities": [";".join(words[:40][row]) for row in has]}
    for place, length in enumerate((5, 30, 45, 45, 60, 90, 140)):
        drawn = random.choice(words, (rows, 2 * length), p=shares / shares.sum())
        texts[f"text{place}"] = [" ".join(row[: random.integers(2 * length)]) for row in drawn]
    target = target + 20 * has[:, :8].sum(axis=1) + 30 * np.array(["word30 " in text for text in texts["text6"]])
    return pa.table(table.to_pydict() | texts | {"y": target})


def cars(random: np.random.Generator, rows: int) -> pa.Table:
    """A small table of used cars, for the commands that should be quick."""
    km, age, power = random.integers(1_000, 250_000, rows), random.integers(1, 15, rows), random.integers(60, 300, rows)
    fuel = random.integers(0, 3, rows)
    price = 60_000 - 0.08 * km - 900 * age + 70 * power + 1_500 * fuel + random.normal(0, 2_000, rows)
    names = pa.array(["Petrol", "Diesel", "Hybrid"]).take(fuel)
    return pa.table({"km": km, "age": age, "power": power, "fuel": names, "y": price.round().astype(int)})


def _labels(name: str, count: int, codes: np.ndarray) -> pa.Array:
    return pa.array([f"{name} {code}" for code in range(count)]).take(codes)


MAKERS: dict[str, Maker] = {maker.__name__: maker for maker in (numeric, wide, mixed, curved, listings, cars)}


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
