"""Memory at ten times the rows."""

from timing import Bench, heading, row

SIZES = {"numeric": 900_000, "mixed": 500_000, "curved": 400_000}


def memory(bench: Bench) -> None:
    """The peak on each kind of Parquet file, and on one with ten times its rows."""
    heading("Memory", "Table", "Rows", "Peak", "At ten times the rows", "Ratio")
    for kind, rows in SIZES.items():
        few, many = (bench.run(bench.table(kind, size, "parquet"), "--no-track") for size in (rows, 10 * rows))
        row(f"`{kind}`", f"{rows:,}", few.memory, many.memory, f"{many.megabytes / few.megabytes:.2f}")
