"""Work in which fixed costs decide: a tiny table, many tiny files, long texts, and predicting."""

import shutil

from tables import table_file
from timing import DOWNSLOPE, Bench, Timing, heading, row

TINY_FILES = 5_000


def short(bench: Bench) -> None:
    """Each against the plainest thing that it can be compared with."""
    heading("Short work", "Work", "Its time", "Against", "Its time", "Ratio", "Goal")
    path = bench.table("cars", 30, "csv")
    bench.run(path)  # so that neither side pays for making Prefect's database
    stock = bench.peer("empty_flow")
    _compared("30 rows, tracked", bench.run(path), "an empty stock flow", stock, "0.50")
    _compared("30 rows, `--no-track`", bench.run(path, "--no-track"), "an empty stock flow", stock, "0.15")

    folder = bench.folder / "tiny"
    folder.mkdir(exist_ok=True)
    for seed in range(TINY_FILES):
        table_file(folder, "cars", 30, "csv", seed)
    one_file = bench.run(bench.table("cars", 30 * TINY_FILES, "csv"), "--no-track")
    _compared(f"{TINY_FILES:,} files of 30 rows", bench.run(folder, "--no-track"), "one file", one_file, "15 s")

    with_prose, without = (bench.run(bench.table(kind, 3_800, "csv"), "--no-track") for kind in ("listings", "mixed"))
    _compared("3,800 `listings`, with long texts", with_prose, "no texts", without, "10 s")

    trained = bench.run(bench.table("curved", 20_000, "csv"), "--no-track")
    model = shutil.copy(bench.model_of(trained), bench.folder)
    predict = (DOWNSLOPE, "predict", model, bench.table("curved", 1_000_000, "csv", seed=1), "--output", "priced.csv")
    explained, plain = bench.best(*predict, "--explain"), bench.best(*predict)
    _compared("`predict --explain`, 1,000,000 `curved` rows", explained, "`predict`", plain, "2")


def _compared(work: str, ours: Timing, against: str, theirs: Timing, goal: str) -> None:
    row(work, f"{ours.seconds:.2f} s", against, f"{theirs.seconds:.2f} s", f"{ours.seconds / theirs.seconds:.2f}", goal)
