"""A table in PostgreSQL, on a server that the benchmark starts for itself as the tests do."""

import sys

import numpy as np
import pytest
from checks import check_same_theta
from tables import numeric
from timing import HERE, Bench, heading, row

sys.path.append(str(HERE.parent / "tests"))
from postgres import Postgres, serving_postgres

ROWS = 500_000  # and ten times as many
FEATURES = 10
DRIVERS = {"psycopg": "SQLAlchemy and psycopg", "adbc": "ADBC"}


def database(bench: Bench) -> None:
    """Against pandas.read_sql and Ridge, and at a tenth of the rows."""
    try:
        with serving_postgres() as server:
            _compare(bench, _filled(server, "few", chunks=1), _filled(server, "many", chunks=10))
    except pytest.skip.Exception as reason:
        print(f"\nPostgreSQL was not measured: {reason}.")


def _filled(server: Postgres, name: str, chunks: int) -> str:
    random = np.random.default_rng(0)
    for _ in range(chunks):
        server.load(name, numeric(random, ROWS, FEATURES).to_pandas())
    server.execute(f"VACUUM ANALYZE {name}")
    return f"{server.url}#{name}"


def _compare(bench: Bench, few: str, many: str) -> None:
    heading(f"PostgreSQL, {10 * ROWS:,} rows of {FEATURES} numbers", "Work", "Time and memory", "Lead")
    ours = bench.run(many, "--no-track")
    row("`--no-track`", ours, "")
    row("The same, on a tenth of the rows", bench.run(few, "--no-track"), "")
    row("Reading alone", bench.peer("reading", many), "")
    for driver, label in DRIVERS.items():
        check_same_theta(ours, peer := bench.peer("linear", "read_sql", many, driver))
        row(f"`pandas.read_sql` through {label}, and Ridge", peer, ours.lead_over(peer))
