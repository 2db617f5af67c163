import contextlib
import sqlite3

import pytest

from downslope.flows.server.home import database_file, private_folder, secret_file


def execute(path, sql):
    with contextlib.closing(sqlite3.connect(path)) as database:
        return database.execute(sql).fetchall()


@pytest.mark.parametrize(("upgraded", "tables"), [(True, [("flow_run",)]), (False, [])])
def test_only_the_history_of_version_0_1_is_copied_and_only_once(monkeypatch, tmp_path, upgraded, tables):
    monkeypatch.setenv("PREFECT_HOME", str(tmp_path))
    execute("prefect.db", "create table flow_run (id)")
    if upgraded:
        (private_folder() / "secret").write_text("downslope:old")
    secret = secret_file().read_text()
    execute("prefect.db", "create table later (id)")
    assert secret_file().read_text() == secret
    assert execute(database_file(), "select name from sqlite_master") == tables
