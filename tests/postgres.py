"""A real PostgreSQL on loopback, started once for a session. Import both fixtures: `postgres` and `postgres_server`."""

import contextlib
import itertools
import os
import shutil
import socket
import subprocess
import tempfile
from dataclasses import dataclass
from pathlib import Path

import pytest

USER, PASSWORD = "analyst", "hunter2secret"
_numbers = itertools.count(1)


@dataclass(frozen=True)
class Postgres:
    """One database on the server."""

    port: int
    name: str = "postgres"
    password: str = PASSWORD

    @property
    def url(self):
        return f"postgresql://{USER}:{self.password}@127.0.0.1:{self.port}/{self.name}"

    def connect(self):
        import adbc_driver_postgresql.dbapi

        return adbc_driver_postgresql.dbapi.connect(self.url, autocommit=True)

    def execute(self, script):
        """Runs statements that are separated by semicolons."""
        with self.connect() as connection, connection.cursor() as cursor:
            for statement in filter(str.strip, script.split(";")):
                cursor.execute(statement)

    def rows(self, query):
        with self.connect() as connection, connection.cursor() as cursor:
            cursor.execute(query)
            return cursor.fetchall()

    def load(self, table, frame, mode="create_append"):
        """Adds a DataFrame's rows to a table, which is created if need be."""
        import pyarrow as pa

        with self.connect() as connection, connection.cursor() as cursor:
            cursor.adbc_ingest(table, pa.Table.from_pandas(frame, preserve_index=False), mode=mode)


def _absent(reason):
    if os.environ.get("DOWNSLOPE_TEST_ALL") == "1":
        pytest.fail(reason)
    pytest.skip(reason)


def _programs():
    found = shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)
    if not found:
        _absent("PostgreSQL's initdb is not installed")
    try:
        import adbc_driver_postgresql  # noqa: F401
    except ImportError:
        _absent("the extra `postgres` is not installed")
    return Path(found).resolve().parent


@contextlib.contextmanager
def serving_postgres():
    """A new server, with passwords required. PostgreSQL refuses to run as root, so there it runs as nobody."""
    programs = _programs()
    user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory(prefix="downslope-postgres-") as folder, socket.socket() as probe:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            for path in (folder, Path(folder, "password")):
                shutil.chown(path, user)

        def call(program, *words):
            done = subprocess.run(
                [programs / program, "-D", "data", *words], cwd=folder, user=user, capture_output=True, text=True
            )
            assert done.returncode == 0, done.stdout + done.stderr

        call("initdb", "-U", USER, "--pwfile=password", "--auth=scram-sha-256", "--no-sync", "--locale=C", "-E", "UTF8")
        probe.bind(("127.0.0.1", 0))
        port = probe.getsockname()[1]
        probe.close()
        with Path(folder, "data", "postgresql.conf").open("a") as settings:
            settings.write(f"port={port}\nlisten_addresses='127.0.0.1'\nunix_socket_directories=''\nfsync=off\n")
        call("pg_ctl", "--wait", "--log", "log", "start")
        try:
            yield Postgres(port)
        finally:
            call("pg_ctl", "--wait", "--mode", "immediate", "stop")


@pytest.fixture(scope="session")
def postgres_server():
    with serving_postgres() as server:
        yield server


@pytest.fixture
def postgres(postgres_server):
    """An empty database of the test's own."""
    name = f"shop{next(_numbers)}"
    postgres_server.execute(f"CREATE DATABASE {name}")
    return Postgres(postgres_server.port, name)
