"""Reading alone, by the quickest reader tried: `python reading.py SOURCE`. No fit can take less."""

import sys


def read(path: str):
    """A file as a Polars frame."""
    import polars as pl

    return pl.read_parquet(path) if path.endswith(".parquet") else pl.read_csv(path, infer_schema_length=2000)


def stream(address: str) -> None:
    """Lets the rows of a PostgreSQL table go by, as Arrow batches."""
    from adbc_driver_postgresql.dbapi import connect

    url, _, name = address.partition("#")
    with connect(url) as connection, connection.cursor() as cursor:
        cursor.execute(f"SELECT * FROM {name}")
        for _ in cursor.fetch_record_batch():
            pass


if __name__ == "__main__":
    (stream if sys.argv[1].startswith("postgresql:") else read)(sys.argv[1])
