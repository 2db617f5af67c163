import datetime
import sqlite3
import sys
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st
from tables import assert_fits, cars, with_fuel

from downslope import InputError
from downslope.errors import TransientError
from downslope.sources.partition import Request

CARS = cars()


class Sqlite:
    url = "shop.db"

    def execute(self, script):
        connection = sqlite3.connect(self.url)
        connection.executescript(script)
        connection.close()

    def load(self, table, frame):
        connection = sqlite3.connect(self.url)
        frame.to_sql(table, connection, index=False)
        connection.close()


@pytest.fixture(params=["sqlite", "postgres"])
def database(request):
    database = Sqlite() if request.param == "sqlite" else request.getfixturevalue("postgres")
    database.load("sales", CARS)
    return database


def test_a_table_or_a_query_fits_like_its_export(database):
    assert_fits(f"{database.url}#sales", CARS)
    assert_fits(f"{database.url}#SALES", CARS)
    assert_fits(database.url, CARS[CARS.age > 3], query="-- old cars\nselect * from sales where age > 3; -- done")


@pytest.mark.parametrize("ending", ["; /* done */", "; -- don't keep the rest", ";;\n", " /* a; */", " -- a;"])
def test_a_query_may_end_in_a_semicolon_and_comments(database, read, ending):
    assert read(database.url, query=f"select 'a; -- b' as \"c; --\"{ending}") == {"c; --": ["a; -- b"]}


def test_names_are_quoted(database, read):
    database.execute('create table "a ""b"".c" ("select" integer, "x?%s $1" text)')
    database.execute("""insert into "a ""b"".c" values (1, 'é')""")
    assert read(f'{database.url}#a "b".c') == {"select": [1], "x?%s $1": ["é"]}


def test_views_and_repeated_names(database, read):
    database.execute("create view dear as select * from sales where price > 300000")
    assert read(f"{database.url}#dear")["price"] == list(CARS.price[CARS.price > 300_000])
    assert list(read(database.url, query="select km, age as km from sales").values()) == [list(CARS.km), list(CARS.age)]


def test_every_pass_sees_the_same_rows(database, opened, small_blocks):
    database.load("many", with_fuel(cars(6000)))
    source = opened(database.url, query="select *, random() as draw from many")
    before = [batch.table for partition in source.partitions for batch in partition.batches(Request())]
    database.execute("delete from many")
    batches = [batch for partition in source.partitions for batch in partition.batches(Request())]
    assert not source.whole and [batch.table for batch in batches] == before
    assert sum(len(batch.table) for batch in batches) == source.rows == 6000
    assert [batch.closes for batch in batches] == [False] * (len(batches) - 1) + [True]


@pytest.mark.parametrize(
    "query",
    [
        "delete from sales returning *",
        "with gone as (delete from sales returning *) select * from gone",
        "select * from sales; delete from sales",
    ],
)
def test_reading_changes_nothing(database, read, query):
    with pytest.raises(InputError):
        read(database.url, query=query)
    assert len(read(f"{database.url}#sales")["km"]) == 40


@pytest.mark.parametrize(
    ("ending", "query", "said"),
    [
        ("#sale", None, 'no table "sale". Did you mean "sales"'),
        ("", None, "Name a table.*Its tables are: sales"),
        ("", "select prise from sales", "prise"),
        ("", "select * from sales where age < 0", "gives no rows"),
        ("#sales", "select 1", "only one of them"),
    ],
)
def test_a_failure_is_one_line(database, read, ending, query, said):
    with pytest.raises(InputError, match=said) as failure:
        read(database.url + ending, query=query)
    assert "\n" not in str(failure.value) and "hunter" not in str(failure.value)


def test_sqlite_addresses(read):
    Sqlite().load("sales", CARS)
    for address in ("sqlite:///shop.db#sales", f"sqlite:///{Path('shop.db').absolute()}#main.sales"):
        assert read(address)["km"] == list(CARS.km)
    Path("shop.db").rename("odd ?#1.dat")
    assert read("odd ?#1.dat#sales")["km"] == list(CARS.km)
    with pytest.raises(InputError, match="no database"):
        read("shop.db#sales")
    assert not Path("shop.db").exists()


def test_sqlite_types_may_change_after_any_number_of_rows(read):
    Sqlite().execute(
        "create table t (late_real, late_text, late_any, bytes);"
        "with recursive n(i) as (select 1 union all select i + 1 from n where i < 70000) "
        "insert into t select i, 1.234, null, x'00ff' from n;"
        "insert into t values (0.1, 'on request', 9007199254740993, null)"
    )
    assert {name: [cells[0], cells[-1]] for name, cells in read("shop.db#t").items()} == {
        "late_real": [1, 0.1],
        "late_text": ["1.2340", "on request"],
        "late_any": [None, 9007199254740993],
        "bytes": [None, None],
    }


@given(st.lists(st.none() | st.integers(-(2**40), 2**40) | st.floats(-1e9, 1e9) | st.just("text"), min_size=1))
def test_no_sqlite_cell_changes(read, values):
    Path("shop.db").unlink(missing_ok=True)
    connection = sqlite3.connect("shop.db", isolation_level=None)
    connection.executescript("pragma synchronous = off; create table t (x)")
    connection.executemany("insert into t values (?)", zip(values))
    connection.close()
    assert [cell if cell in (None, "text") else float(cell) for cell in read("shop.db#t")["x"]] == values


UTC = datetime.UTC
POSTGRES_CELLS = {
    "12345.678::numeric(10, 3)": 12345.678,
    "-0.00001::numeric": -0.00001,
    "12345678901234567890::numeric": "12345678901234567890",
    "'Infinity'::numeric": float("inf"),
    "0.1::real": 0.1,
    "7::smallint": 7,
    "12.5::money": 12.5,
    "true": "true",
    "date '1940-02-29'": datetime.date(1940, 2, 29),
    "date 'infinity'": None,
    "timestamp '-infinity'": None,
    "timestamp '2024-03-01 08:30'": datetime.datetime(2024, 3, 1, 8, 30),
    "timestamptz '2024-03-01 08:30+02'": datetime.datetime(2024, 3, 1, 6, 30, tzinfo=UTC),
    "time '08:30:01.25'": "08:30:01.25",
    "interval '1 day 2.5 seconds'": 86_402.5,
    "'good'::mood": "good",
    "5::rooms": 5,
    "1.5::cash": 1.5,
    "2.5::cost": 2.5,
    "'ab'::char(4)": "ab",
    "'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid": "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11",
    "'{\"a\": 1}'::jsonb": '{"a": 1}',
    "array[1, 2]": "{1,2}",
    "point(1, 2)": "(1,2)",
    "null": None,
}


def test_postgres_types(postgres, read):
    cells = ", ".join(f"{cell} as c{place}" for place, cell in enumerate(POSTGRES_CELLS))
    postgres.execute(
        "create type mood as enum ('good'); create domain rooms as int; create domain cost as numeric(5, 1);"
        f"create domain cash as money; create schema shop; create table shop.t as select {cells}"
    )
    found = [cell for [cell] in read(f"{postgres.url}#shop.t").values()]
    assert dict(zip(POSTGRES_CELLS, found, strict=True)) == POSTGRES_CELLS


@pytest.mark.parametrize(
    ("old", "new", "said"),
    [("hunter2", "hunter3", "password is wrong"), ("/shop", "/absent", "does not exist"), ("1:", "1:x", "Cannot read")],
)
def test_a_refused_connection_names_no_password(postgres, read, old, new, said):
    with pytest.raises(InputError, match=said) as failure:
        read(postgres.url.replace(old, new) + "#sales")
    assert "hunter" not in str(failure.value) and "\n" not in str(failure.value)


def test_a_password_may_hold_any_sign(postgres, read, monkeypatch):
    password = "p@ss/w#r?d 100%"
    postgres.execute(
        f"create role odd login password '{password}'; create table t as select 1 x; grant all on t to odd"
    )
    place = postgres.url.rpartition("@")[2]
    monkeypatch.setenv("PASSWORD", password)
    for written in (password, "${PASSWORD}"):
        assert read(f"postgresql+psycopg://odd:{written}@{place}#t") == {"x": [1]}


def test_a_lost_connection_is_never_a_short_table(postgres, read):
    ending = "case when i = 900000 then pg_terminate_backend(pg_backend_pid()) end"
    query = f"select i, {ending} from generate_series(1, 2000000) i"
    with pytest.raises(TransientError, match="connection was lost"):
        read(postgres.url, query=query)


def test_a_query_that_fails_midway_is_never_a_short_table(postgres, read):
    with pytest.raises(InputError, match="division by zero"):
        read(postgres.url, query="select 1 / (900000 - i) as x from generate_series(1, 1000000) i")


def test_a_missing_driver_gives_the_install_command(read, monkeypatch):
    monkeypatch.setitem(sys.modules, "adbc_driver_postgresql.dbapi", None)
    with pytest.raises(InputError, match="pip install"):
        read("postgresql://127.0.0.1/shop#sales")
