"""PostgreSQL, whose rows travel as a binary COPY in both directions."""

import os
import re
from collections.abc import Iterator
from typing import Self

import pyarrow as pa
import pyarrow.compute as pc

from downslope.arrays import is_number
from downslope.errors import InputError
from downslope.sources.databases.database import OUR_MARK, Database, Table, quoted

_CONNECT_SECONDS = 20
_SILENT_SECONDS = 60  # after so long, the network is asked whether the server is still there
_LOCK_WAIT = "60s"
_BATCH_BYTES = 6 * 2**20
_NAME_BYTES = 63  # the server cuts longer names short
_WRITERS_LOCK = 0x646F776E  # any number that Downslope's writers share
_LONG_INTEGER = r"^-?\d{16,}$"  # more digits than a double keeps: an identifier, which stays text
_TYPES = {
    pa.bool_(): "boolean",
    pa.int64(): "bigint",
    pa.float64(): "double precision",
    pa.date32(): "date",
    pa.timestamp("us"): "timestamp without time zone",
    pa.timestamp("us", "UTC"): "timestamp with time zone",
    pa.string(): "text",
}


class Postgres(Database):
    """A database on a server."""

    @classmethod
    def connect(cls, location: str, label: str, writes: bool) -> Self:
        """Connects by libpq's rules, so that PGPASSWORD and ~/.pgpass work too."""
        try:
            import adbc_driver_postgresql.dbapi
        except ImportError:
            raise InputError(
                "PostgreSQL needs its driver. Install it with: pip install adbc-driver-postgresql "
                "(it is Downslope's extra `postgres`)."
            ) from None
        timeout = os.environ.get("PGCONNECT_TIMEOUT", _CONNECT_SECONDS)
        defaults = (
            f"connect_timeout={timeout}&keepalives_idle={_SILENT_SECONDS}&keepalives_interval=10"
            "&client_encoding=UTF8&fallback_application_name=downslope"
        )
        place, _, options = location.partition("?")  # the user's own come last, and so win
        uri = f"{place}?{defaults}&{options}".removesuffix("&")
        database = cls(adbc_driver_postgresql.dbapi.connect(uri, autocommit=True), label)
        database.execute("BEGIN" if writes else "BEGIN ISOLATION LEVEL REPEATABLE READ READ ONLY")
        database.execute(f"SET LOCAL lock_timeout = '{_LOCK_WAIT}'")
        database.execute("SET LOCAL synchronize_seqscans = off")  # or a large table's first row varies
        return database

    def tables(self) -> list[Table]:
        found = self.records(
            "SELECT n.nspname::text, c.relname::text, obj_description(c.oid, 'pg_class'), pg_table_is_visible(c.oid) "
            "FROM pg_class c JOIN pg_namespace n ON n.oid = c.relnamespace "
            "WHERE c.relkind IN ('r', 'p', 'v', 'm', 'f') "
            "AND n.nspname !~ '^pg_' AND n.nspname <> 'information_schema' ORDER BY 4 DESC, 1, 2"
        )
        return [Table(schema, name, OUR_MARK in (remark or ""), visible) for schema, name, remark, visible in found]

    def select(self, query: str) -> Iterator[pa.Table]:
        stored = self.fetch(f"SELECT * FROM (\n{query}\n) AS given LIMIT 0").schema
        aliases = [f"c{place}" for place in range(len(stored))]  # a join may repeat a name
        cells = ", ".join(map(_selected, aliases, stored))
        with self.cursor() as cursor:
            cursor.adbc_statement.set_options(**{"adbc.postgresql.batch_size_hint_bytes": str(_BATCH_BYTES)})
            cursor.execute(f"SELECT {cells} FROM (\n{query}\n) AS given ({', '.join(aliases)})")
            reader = cursor.fetch_record_batch()
            yield _converted(pa.RecordBatch.from_pylist([], reader.schema), stored)
            for batch in reader:
                yield _converted(batch, stored)

    def new_table(self, name: str) -> Table:
        schema, table = re.fullmatch(r'(?:("[^"]+"|[^."]+)\.)?(.+)', name, re.S).groups()  # type: ignore[union-attr]
        schema = schema or self.records("SELECT coalesce(current_schema()::text, 'public')")[0][0]
        if len(table.encode()) > _NAME_BYTES:
            raise InputError(f"Cannot write to {self.label}: a table's name may have {_NAME_BYTES} bytes at most.")
        return Table(schema.strip('"'), table.strip('"'))

    def storable(self, kind: pa.DataType) -> pa.DataType:
        if pa.types.is_timestamp(kind):
            return pa.timestamp("us", "UTC" if kind.tz else None)
        if pa.types.is_date(kind):
            return pa.date32()
        if is_number(kind) and kind != pa.uint64():
            return pa.int64() if pa.types.is_integer(kind) else pa.float64()
        return kind if kind in _TYPES else pa.string()

    def column_type(self, kind: pa.DataType) -> str:
        return _TYPES[kind]

    def columns(self, table: Table) -> list[tuple[str, str]]:
        with self.cursor() as cursor:
            cursor.execute(
                "SELECT attname::text, format_type(atttypid, atttypmod) FROM pg_attribute "
                "WHERE attrelid = $1::text::regclass AND attnum > 0 AND NOT attisdropped ORDER BY attnum",
                (table.sql,),
            )
            return [(name, kind) for name, kind in cursor.fetchall()]

    def create(self, table: Table, columns: str) -> None:
        self.execute(f"CREATE TABLE {table.sql} ({columns})")
        self.execute(f"COMMENT ON TABLE {table.sql} IS '{OUR_MARK}'")

    def append(self, table: Table, rows: pa.RecordBatchReader) -> None:
        with self.cursor() as cursor:
            cursor.adbc_ingest(table.name, rows, mode="append", db_schema_name=table.schema)

    def lock(self) -> None:
        self.fetch(f"SELECT pg_advisory_xact_lock({_WRITERS_LOCK})::text")


def _type_name(column: pa.Field) -> str:
    """The server's name for a type that Arrow lacks."""
    return str((column.metadata or {}).get(b"ADBC:postgresql:typname", b"").decode())


def _selected(alias: str, column: pa.Field) -> str:
    """The SQL that gives a column in a type that Arrow has. Enums, UUIDs, JSON and the like come as their text."""
    name, kind = quoted(alias), column.type
    if _type_name(column) == "money" or pa.types.is_float32(kind):  # as a double, a `real` 0.1 is 0.10000000149
        return f"{name}::numeric::float8" if _type_name(column) else f"{name}::text::float8"
    if pa.types.is_timestamp(kind) or pa.types.is_date(kind):
        return f"CASE WHEN isfinite({name}) THEN {name} END"
    if pa.types.is_interval(kind):
        return f"(extract(epoch FROM {name}) * 1e6)::int8"
    if is_number(kind) or pa.types.is_boolean(kind) or _type_name(column) == "numeric":
        return name
    return f"{name}::text"


def _converted(batch: pa.RecordBatch, stored: pa.Schema) -> pa.Table:
    columns = []
    for cells, column in zip(batch.columns, stored, strict=True):
        if pa.types.is_interval(column.type):
            cells = cells.cast(pa.duration("us"))
        elif _type_name(column) == "numeric":
            cells = getattr(cells, "storage", cells)
            if not pc.any(pc.match_substring_regex(cells, _LONG_INTEGER)).as_py():
                cells = cells.cast(pa.float64())
        columns.append(cells)
    return pa.table(columns, names=stored.names)
