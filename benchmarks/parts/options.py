"""What each option costs."""

from timing import Bench, heading, row

OPTIONS = (
    "--form auto",
    "--form plain",
    "--optimizer adam",
    "--optimizer sgd",
    "--cost huber",
    "--cost mae",
    "--penalty lasso",
    "--degree 3",
    "--compare",
    "--drop-duplicates",
    "--dask local",
)


def options(bench: Bench) -> None:
    """One table under each of them."""
    heading("Options, on 900,000 `numeric` rows of CSV", "Option", "Time and memory")
    path = bench.table("numeric", 900_000, "csv")
    for words in OPTIONS:
        row(f"`{words}`", bench.run(path, "--no-track", *words.split()))
