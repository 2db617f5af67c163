from pathlib import Path
from types import SimpleNamespace

import pytest
from processes import webhook
from tables import cars, write

from downslope.config.settings import Settings
from downslope.runs.notices import notify


@pytest.fixture
def hook():
    with webhook() as (host, posts):
        yield SimpleNamespace(address=f"json://{host}", notices=posts)


def test_each_failure_is_announced_once_and_nothing_else_is(run, hook):
    options = ("--notify", f"{hook.address}/SEKRET")
    run(write(cars()), *options)
    run("cars.csv", *options, target="km")
    failed = run("cars.csv", *options, "--min-rows", "999", status=3)
    Path("cars.csv").write_text("")
    run("cars.csv", *options, status=2)
    gate, error = hook.notices
    assert "cars" in gate["title"] and "--min-rows 999" in gate["message"]
    assert str(Path(failed.result["report"]).absolute()) in gate["message"]
    assert "empty" in error["message"]
    assert not [path for path in Path("reports").rglob("*") if path.is_file() and b"SEKRET" in path.read_bytes()]


def test_a_reports_folder_that_cannot_be_made_is_announced(run, hook):
    run(write(cars()), "--notify", hook.address, "--reports", "cars.csv/reports", status=2)
    assert "Cannot write" in hook.notices[0]["message"]


@pytest.mark.parametrize("bad", ["{}/SEKRET?method=DELETE", "nonsense://SEKRET", "SEKRET", "{}/SEKRET/${{NOT_SET}}"])
def test_a_notice_that_cannot_be_sent_stops_nothing_and_shows_no_token(hook, bad, capsys, caplog, monkeypatch):
    monkeypatch.setenv("HOOK", hook.address)
    notify(Settings(notify=[bad.format(hook.address), "${HOOK}"]), "sales", "Too few rows.")
    said = capsys.readouterr().err
    assert "address 1 was not sent" in said and "address 2" not in said and "SEKRET" not in said + caplog.text
    assert hook.notices[-1]["message"] == "Too few rows."
