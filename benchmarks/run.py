"""Downslope against its peers. `make bench` runs the usual parts; `make bench ARGS="features huge"` names others."""

import argparse
import compileall
import gzip
import json
import os
import pickle
import platform
import shutil
import sys
import sysconfig
import tempfile
import time
from pathlib import Path

import pyarrow.csv
from tables import table_file
from timing import DOWNSLOPE, Bench, Timing, heading, row

import downslope
from downslope import stages
from downslope.scanning.scan import scan_piece

SIZES = {"numeric": 10_000_000, "mixed": 5_000_000, "dirty": 5_000_000, "wide": 100_000}


def seconds(timing: Timing) -> str:
    return f"{timing.seconds:.1f} s"


def both(timing: Timing) -> str:
    return f"{timing.seconds:.1f} s, {timing.megabytes:,.0f} MB"


def agree(ours: Timing, theirs: Timing, tolerance: float) -> None:
    own = json.loads(ours.output)
    for name, slope in json.loads(theirs.output)["theta"].items():
        if abs(own["theta"][name] - slope) > tolerance * (abs(slope) + 100 * own["standard_errors"][name]):
            sys.exit(f"θ of {name} is {own['theta'][name]}, and the peer has {slope}")


def large(bench: Bench) -> None:
    heading(
        "Read, fit and validate",
        "Table",
        "`--no-track`",
        "Tracked",
        "`fit`",
        "glum",
        "Ridge",
        "Reading alone",
        "Lead",
        "Lead, tracked",
    )
    for kind, size in SIZES.items():
        for ending in ("csv", "parquet"):
            for rows in (size // 10, size):
                path = table_file(bench.folder, kind, rows, ending)
                ours, tracked = bench.run(path, "--no-track"), bench.run(path)
                fit = bench.python(f"import downslope; downslope.fit({str(path)!r}, target='y')")
                peers = [bench.peer(name, path) for name in ("glum", "ridge")]
                for peer in peers:
                    agree(ours, peer, 1e-3)
                fastest = min(peer.seconds for peer in peers)
                leads = (f"{fastest / own.seconds:.1f}×" for own in (ours, tracked))
                row(
                    f"{kind}, {rows:,} rows, {ending}",
                    both(ours),
                    both(tracked),
                    seconds(fit),
                    *map(both, peers),
                    seconds(bench.peer("read", path)),
                    *leads,
                )


def others(bench: Bench) -> None:
    heading("Other peers, on 1,000,000 numeric rows of CSV", "Peer", "Time and memory", "Downslope's lead")
    path = table_file(bench.folder, "numeric", 1_000_000, "csv")
    ours = bench.run(path, "--no-track")
    for name, tolerance in {"statsmodels": 1e-7, "sgd": 0.05, "rowwise": 1e-4}.items():
        agree(ours, peer := bench.peer(name, path), tolerance)
        row(name, both(peer), f"{peer.seconds / ours.seconds:.1f}×")


def small(bench: Bench) -> None:
    heading("Short commands", "Work", "Downslope", "Against", "Its time", "Ratio")

    def compared(work: str, ours: Timing, against: str, theirs: Timing) -> None:
        row(work, f"{ours.seconds:.2f} s", against, f"{theirs.seconds:.2f} s", f"{ours.seconds / theirs.seconds:.2f}")

    path, million = (
        table_file(bench.folder, "tidy", 30, "csv"),
        table_file(bench.folder, "mixed", 1_000_000, "csv", seed=1),
    )
    bench.run(path)  # so that neither side pays for making Prefect's database
    stock, pandas = bench.peer("empty_flow"), bench.python("import pandas")
    compared("30 rows, tracked", bench.run(path), "an empty flow", stock)
    compared("30 rows, `--no-track`", bench.run(path, "--no-track"), "an empty flow", stock)
    compared(
        "30 rows, one feature, `--no-track`", bench.run(path, "--no-track", "--features", "km"), "an empty flow", stock
    )
    compared("`--help`", bench.best(DOWNSLOPE, "run", "--help"), "importing pandas", pandas)
    training = table_file(bench.folder, "mixed", 50_000, "csv")
    downslope.fit(training, "y").save(bench.folder / "model.json")
    bench.peer("train_pipeline", training, "pipeline.joblib")
    compared(
        "`predict --set`", bench.best(DOWNSLOPE, "predict", "model.json", "--set", "x1=5"), "importing pandas", pandas
    )
    ours = bench.best(DOWNSLOPE, "predict", "model.json", million, "--output", "out.csv")
    compared(
        "`predict`, 1,000,000 rows",
        ours,
        "pandas and scikit-learn",
        bench.peer("predict", million, "pipeline.joblib", "out.csv"),
    )
    dirty, tidy = (
        bench.run(table_file(bench.folder, kind, 1_000_000, "csv"), "--no-track") for kind in ("dirty", "tidy")
    )
    compared("1,000,000 dirty rows", dirty, "their clean twin", tidy)


def incremental(bench: Bench) -> None:
    heading("One new file among 100, of 300,000 numeric rows of CSV each", "Full run", "Next run", "Gain")
    folder = bench.folder / "parts"
    folder.mkdir(exist_ok=True)
    files = [table_file(folder, "numeric", 300_000, "csv", seed) for seed in range(100)]
    held = files[-1].rename(bench.folder / "held")
    bench.run(folder, "--no-track")
    held.rename(files[-1])
    again = bench.once(DOWNSLOPE, "run", folder, "--target", "y", "--json", "--no-track")
    full = bench.run(folder, "--no-track")
    agree(full, again, 1e-10)
    row(seconds(full), seconds(again), f"{full.seconds / again.seconds:.1f}×")


def features(bench: Bench) -> None:
    heading("Each feature, with `--no-track`", "Work", "Time and memory")
    tall, mixed = (
        table_file(bench.folder, "numeric", 1_000_000, "csv"),
        table_file(bench.folder, "mixed", 500_000, "csv"),
    )
    choices = [
        "--form auto", "--form plain",
        *(f"--optimizer {name}" for name in ("batch", "momentum", "adam", "minibatch", "sgd")),
        "--cost huber", "--cost mae", "--penalty lasso", "--degree 3", "--compare", "--drop-duplicates", "--dask local",
    ]  # fmt: skip
    for options in choices:
        row(f"1,000,000 × 20, `{options}`", both(bench.run(tall, "--no-track", *options.split())))
    row("500,000 mixed rows, `--penalty lasso`", both(bench.run(mixed, "--no-track", "--penalty", "lasso")))
    cars = pyarrow.csv.read_csv(table_file(bench.folder, "tidy", 2_000_000, "csv"))
    if not (bench.folder / "cars.xlsx").exists():
        with tall.open("rb") as source, gzip.open(bench.folder / "tall.csv.gz", "wb", 3) as packed:
            shutil.copyfileobj(source, packed)
        owners = pyarrow.array([f"owner {place % 1_000_000}" for place in range(len(cars))])
        pyarrow.csv.write_csv(cars.append_column("owner", owners), bench.folder / "levels.csv")
        cars.slice(0, 1_000_000).to_pandas().to_json(bench.folder / "cars.jsonl", orient="records", lines=True)
        cars.slice(0, 200_000).to_pandas().to_excel(bench.folder / "cars.xlsx", index=False)
    for work, name in {
        "1,000,000 × 20, gzip": "tall.csv.gz",
        "2,000,000 rows with a category of 1,000,000 levels": "levels.csv",
        "1,000,000 × 5, JSON Lines": "cars.jsonl",
        "200,000 × 5, a workbook": "cars.xlsx",
    }.items():
        row(work, both(bench.run(name, "--no-track")))
    few = table_file(bench.folder, "tidy", 30, "csv")
    run = bench.folder / Path(json.loads(bench.run(few, "--no-track").output)["report"]).parent
    for number in range(1000):
        shutil.copytree(run, run.with_name(f"2020-01-01_000000_{number:03}"), copy_function=os.link)
    row("30 rows, after 1,000 earlier runs", both(bench.once(DOWNSLOPE, "run", few, "--target", "y", "--no-track")))


def scaling(bench: Bench) -> None:
    """What a cluster could share out, and what it would send back."""
    heading(
        "For Dask, on 10,000,000 numeric rows of CSV",
        "Partitions",
        "Read by each",
        "Returned by each",
        "Scan, on one core",
        "Merging",
        "The rest of a run",
    )
    path = table_file(bench.folder, "numeric", 10_000_000, "csv")
    with stages.unrecorded(downslope.Settings(source=str(path), target="y")) as job:
        scanned = stages.scale(job, stages.clean(job, stages.load(job)))
        partitions, start = scanned.source.partitions, time.perf_counter()
        sent = [pickle.dumps(scan_piece(partition, place, scanned.scan)) for place, partition in enumerate(partitions)]
        scanning, total = time.perf_counter() - start, scanned.scan.cleaning.new_counts()
        for part in sent:
            total.extend(pickle.loads(part).counts)
        merging = time.perf_counter() - start - scanning
    bench.run(path, "--no-track")
    rest = bench.once(DOWNSLOPE, "run", path, "--target", "y", "--no-track")  # from the cache, so with no scan
    sizes = (f"{size / len(partitions) / 2**20:.2f} MB" for size in (path.stat().st_size, sum(map(len, sent))))
    row(len(partitions), *sizes, f"{scanning:.1f} s", f"{merging:.2f} s", seconds(rest))


def huge(bench: Bench) -> None:
    heading("100,000,000 × 20 numbers, Parquet (about 8 GB)", "`--no-track`")
    row(both(bench.run(table_file(bench.folder, "numeric", 100_000_000, "parquet"), "--no-track")))


def main() -> None:
    parts = {part.__name__: part for part in (small, large, others, incremental, features, scaling, huge)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", help=f"any of {', '.join(parts)} (default: the first four)")
    parser.add_argument("--folder", type=Path, help="keep the tables here, to use again (default: a temporary folder)")
    parser.add_argument("--repeats", type=int, default=2)
    options = parser.parse_args()
    for folder in (sysconfig.get_path("purelib"), Path(downslope.__file__).parent):
        compileall.compile_dir(folder, quiet=2)
    print(f"{os.cpu_count()} cores, {platform.machine()}, Python {platform.python_version()}")
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.folder or Path(scratch)).resolve()
        folder.mkdir(exist_ok=True)
        for name in options.parts or list(parts)[:4]:
            parts[name](Bench(folder, options.repeats))


if __name__ == "__main__":
    main()
