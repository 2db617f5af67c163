"""What reading and writing need of a database, whichever engine it is."""

import abc
import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from downslope.errors import InputError, suggestion
from downslope.wording import listed

OUR_MARK = "Written by Downslope, which replaces its rows each time it scores."


@dataclass(frozen=True)
class Table:
    """A table or view, spelled as the database spells it."""

    schema: str
    name: str
    ours: bool = False  # whether it bears `OUR_MARK`
    visible: bool = True  # whether its name alone finds it
    view: bool = False

    @property
    def sql(self) -> str:
        """The quoted name, for a statement."""
        return f"{quoted(self.schema)}.{quoted(self.name)}"

    @property
    def label(self) -> str:
        """The name as a user would type it."""
        return self.name if self.visible else f"{self.schema}.{self.name}"


def quoted(name: str) -> str:
    """A name that SQL takes as it is, whatever it holds."""
    return '"' + name.replace('"', '""') + '"'


class Database(abc.ABC):
    """An open connection, inside one transaction. Closing it without a COMMIT undoes everything."""

    def __init__(self, connection: Any, label: str) -> None:
        self.connection = connection
        self.label = label

    @abc.abstractmethod
    def tables(self) -> list[Table]:
        """Every table and view, apart from the system's own."""

    @abc.abstractmethod
    def select(self, query: str) -> Iterator[pa.Table]:
        """The query's rows in batches, as plain Arrow types. The first batch has no rows, and names the columns."""

    def select_table(self, table: Table) -> Iterator[pa.Table]:
        """As `select`, for all of a table."""
        return self.select(f"SELECT * FROM {table.sql}")

    @abc.abstractmethod
    def new_table(self, name: str) -> Table:
        """The table that a user means by a name that finds none."""

    @abc.abstractmethod
    def column_type(self, kind: pa.DataType) -> str:
        """The SQL type that holds one of the types that `storable` gives."""

    @abc.abstractmethod
    def storable(self, kind: pa.DataType) -> pa.DataType:
        """The nearest Arrow type that the driver can write."""

    @abc.abstractmethod
    def columns(self, table: Table) -> list[tuple[str, str]]:
        """Each column's name and SQL type."""

    @abc.abstractmethod
    def create(self, table: Table, columns: str) -> None:
        """Creates a table that bears `OUR_MARK`, from the SQL of its columns."""

    @abc.abstractmethod
    def append(self, table: Table, rows: pa.RecordBatchReader) -> None:
        """Adds the rows to the table."""

    @abc.abstractmethod
    def lock(self) -> None:
        """Keeps Downslope's other writers out until the transaction ends."""

    def column_names(self, names: Sequence[str]) -> list[str]:
        """The names under which columns are stored."""
        return list(names)

    @contextlib.contextmanager
    def cursor(self) -> Iterator[Any]:
        """A cursor whose failure to close never hides the failure that led to it."""
        cursor = self.connection.cursor()
        try:
            yield cursor
        finally:
            with contextlib.suppress(Exception):
                cursor.close()

    def execute(self, statement: str) -> None:
        """Runs a statement that gives no rows."""
        with self.cursor() as cursor:
            cursor.adbc_statement.set_sql_query(statement)
            cursor.adbc_statement.execute_update()

    def fetch(self, query: str) -> pa.Table:
        """All the rows of a small query."""
        with self.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetch_arrow_table()

    def records(self, query: str) -> list[tuple[Any, ...]]:
        """All the rows of a small query, as Python values."""
        return list(zip(*(column.to_pylist() for column in self.fetch(query).columns), strict=True))

    def find(self, name: str) -> Table | None:
        """The table that a user means by `name` or `schema.name`: as typed, or else in any letter case."""
        tables = self.tables()
        for fold in (str, str.lower):
            for table in tables:
                if fold(name) in map(fold, _spellings(table)):
                    return table
        return None

    def no_table(self, name: str) -> InputError:
        """The message for a table that is missing, or was not named."""
        labels: Sequence[str] = [table.label for table in self.tables()]
        known = f"Its tables are: {listed(labels, 20)}." if labels else "It has no tables."
        database = self.label.removesuffix(f"#{name}")
        if not name:
            return InputError(f"Name a table, as in {database}#TABLE, or give --query. {known}")
        return InputError(f'{database} has no table "{name}".{suggestion(name, labels)} {known}')


def _spellings(table: Table) -> list[str]:
    names = [table.name, quoted(table.name)]
    qualified = [f"{schema}.{name}" for schema in (table.schema, quoted(table.schema)) for name in names]
    return [*names, *qualified] if table.visible else qualified
