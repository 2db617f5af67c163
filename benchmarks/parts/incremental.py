"""A run that finds all but one of its files in the cache."""

from checks import check_same_theta
from tables import table_file
from timing import DOWNSLOPE, Bench, heading, row

FILES, ROWS = 50, 200_000


def incremental(bench: Bench) -> None:
    """The run after one file is added, against a run with nothing cached."""
    heading(f"One new file among {FILES}, each of {ROWS:,} `numeric` rows of CSV", "Full run", "Next run", "Gain")
    folder = bench.folder / "monthly"
    folder.mkdir(exist_ok=True)
    *_, newest = (table_file(folder, "numeric", ROWS, "csv", seed) for seed in range(FILES))
    held = newest.rename(bench.folder / "held")
    bench.run(folder, "--no-track")
    held.rename(newest)
    again = bench.once(DOWNSLOPE, "run", folder, "--target", "y", "--json", "--no-track")
    full = bench.run(folder, "--no-track")
    check_same_theta(full, again, 1e-10)
    row(full.time, again.time, again.lead_over(full))
